"""The compiled steps before and after an 8-bit product. Each row's result depends on it alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyref.runtime.compiled import kernel

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]

ZERO = 128  # the byte that stands for 0
LARGEST = 127  # the most steps by which a byte may differ from `ZERO`
LEAST_TOP = 1e-30  # keeps a row of zeros from being divided by 0
_HIGHEST_POWER = 30  # of e; beyond it, a weight or a gate is as good as 0
_CACHED_FEATURES = 512  # the weights of so many inputs stay in a core's own cache
_ALL_BUT_SIGN = 0x7FFFFFFF  # of a float's bits


@kernel
def rounded(rows: Floats, centre: Floats, factors: Floats, in_pairs: bool) -> tuple[Bytes, Floats]:
    """Rotate each row of `(rows - centre) * factors`, and round it to bytes.

    It gives the bytes, (rows, width), and the size of one step in each row, (rows,). With
    `in_pairs`, the sum of each pair of neighbours fits a byte too. The width is a multiple of 4.
    """
    integers, steps = np.empty(rows.shape, np.uint8), np.empty(len(rows), np.float32)
    row, spare = np.empty_like(centre), np.empty_like(centre)
    for m in range(len(rows)):
        for n in range(len(row)):
            spare[n] = (rows[m, n] - centre[n]) * factors[n]
        # Three rounds spread each feature over 64.
        _mix(spare, row)
        _mix(row, spare)
        _mix(spare, row)
        top = max(_top(row), np.float32(LEAST_TOP))
        if in_pairs:
            sums = spare[: len(row) // 2]
            for n in range(len(sums)):
                sums[n] = row[2 * n] + row[2 * n + 1]
            top = max(top, _top(sums))
        steps[m], scale = top / np.float32(LARGEST), np.float32(LARGEST) / top
        for n in range(len(row)):
            # The cast rounds down, so the half makes it round to the nearest.
            integers[m, n] = np.int32(row[n] * scale + np.float32(ZERO + 0.5))
    return integers, steps


@kernel
def restore(products: Floats, offsets: Floats, steps: Floats, bias: Floats, gelu: bool) -> None:
    """Turn products of bytes, (rows, out), into the layer's outputs in place, with a GELU if asked."""
    for m in range(len(products)):
        row, step = products[m], steps[m]
        for n in range(len(row)):
            row[n] = (row[n] - offsets[n]) * step + bias[n]
        if gelu:
            for n in range(len(row)):
                row[n] = _gelu(row[n])


@kernel
def sparse_product(rows: Floats, weights: NDArray[np.int8], steps: Floats, bias: Floats) -> Floats:
    """Multiply rows that are mostly 0, (rows, in), by weights, (in, out), that have a step per output."""
    outputs = np.zeros((len(rows), len(bias)), np.float32)
    for first in range(0, len(weights), _CACHED_FEATURES):
        some = weights[first : first + _CACHED_FEATURES]
        for m in range(len(rows)):
            row, output = rows[m, first : first + _CACHED_FEATURES], outputs[m]
            for feature in range(len(row)):
                value = row[feature]
                if value != 0:
                    for n in range(len(output)):
                        output[n] += value * np.float32(some[feature, n])
    for m in range(len(rows)):
        for n in range(len(bias)):
            outputs[m, n] = outputs[m, n] * steps[n] + bias[n]
    return outputs


@kernel
def exponential(power: Any) -> Any:
    """e to a power of at most 30, to about five digits, for a float32 or for `Lanes`.

    Unlike `math.exp`, it vectorises. It sums a short series for e ** (power / 64), and squares
    that six times.
    """
    small = max(power, np.float32(-_HIGHEST_POWER)) * np.float32(1 / 64)
    result = small * np.float32(1 / 24) + np.float32(1 / 6)
    result = result * small + np.float32(1 / 2)
    result = result * small + np.float32(1)
    result = result * small + np.float32(1)
    for _ in range(6):
        result = result * result
    return result


@kernel
def _gelu(value: np.float32) -> Any:
    """GELU by its usual approximation, which is far closer to the exact one than int8 can tell."""
    power = -value * (np.float32(1.5957691) + np.float32(0.0713548) * value * value)
    return value / (np.float32(1) + exponential(min(power, np.float32(_HIGHEST_POWER))))


@kernel
def _mix(row: Floats, mixed: Floats) -> None:
    """Rotate each four features that lie a quarter of the row apart, and put them side by side."""
    size, half = len(row) // 4, np.float32(0.5)
    first, second, third, fourth = row, row[size:], row[2 * size :], row[3 * size :]
    for n in range(size):
        a, b = half * (first[n] + second[n]), half * (first[n] - second[n])
        c, d = half * (third[n] + fourth[n]), half * (third[n] - fourth[n])
        mixed[4 * n], mixed[4 * n + 1] = a + c, b + d
        mixed[4 * n + 2], mixed[4 * n + 3] = a - c, b - d


@kernel
def _top(row: Floats) -> np.float32:
    """The largest magnitude. Without their signs floats sort as integers do, which vectorises."""
    bits, top = row.view(np.int32), np.int32(0)
    for n in range(len(bits)):
        top = max(top, np.int32(bits[n] & np.int32(_ALL_BUT_SIGN)))
    return np.int32(top).view(np.float32)
