"""An encoder's attention in compiled code, for networks that run in int8.

Beside int8 products, torch's attention would take a fifth of the time on short texts, and it needs
a call for each length. This takes a whole packed row, and gives a sequence the same bits in any
batch. It works on blocks of `LANES` tokens, with one token in each lane.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from manyref.models.acceleration.attention import Bias
from manyref.models.acceleration.lanes import LANES, load, store, zeros
from manyref.models.acceleration.rounding import Floats, exponential
from manyref.runtime.compiled import kernel
from manyref.stats.types import Ints

_ABSENT = np.empty((0, 0, 0), np.float32)  # stands for a kind of bias that the network lacks


class CompiledAttention:
    """Lets each token of a packed row attend to all the tokens of its own sequence."""

    def __init__(self, lengths: Sequence[int], bias: Bias | None) -> None:
        self._ends, self._bias = np.cumsum(lengths), bias

    def __call__(
        self,
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float,
        dropout: float,
        window: int | None,
    ) -> Tensor:
        """From (1, heads, tokens, width) each to (1, tokens, heads, width). It has no dropout."""
        by_place, for_queries, for_keys = _ABSENT, _ABSENT, _ABSENT
        if isinstance(self._bias, Tensor):
            by_place = _array(self._bias)
        elif self._bias:
            for_queries, for_keys = map(_array, self._bias(layer))
        queries, keys, values = (_array(part[0].transpose(0, 1)) for part in (query, key, value))
        attended = _attend_all(
            queries, keys, values, self._ends, np.float32(scale), by_place, for_queries, for_keys
        )
        return torch.from_numpy(attended)[None]


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()


@kernel
def _attend_all(
    queries: Floats,
    keys: Floats,
    values: Floats,
    ends: Ints,
    scale: np.float32,
    by_place: Floats,
    for_queries: Floats,
    for_keys: Floats,
) -> Floats:
    """Each head's attention in each sequence. The inputs and the result are (tokens, heads, width)."""
    attended, start = np.empty_like(values), 0
    for end in ends:
        size = end - start
        by_distance = np.zeros((size, size), np.float32)
        for head in range(queries.shape[1]):
            query, key = queries[start:end, head], keys[start:end, head]
            bias = by_place[head] if len(by_place) else by_distance
            if len(for_queries):
                by_distance[:] = 0
                _add_by_distance(query, for_queries[head], by_distance)
                _add_by_distance(key, for_keys[head], by_distance.T)
            _attend(query, key, values[start:end, head], scale, bias, attended[start:end, head])
        start = end
    return attended


@kernel
def _attend(
    query: Floats, key: Floats, value: Floats, scale: np.float32, bias: Floats, attended: Floats
) -> None:
    """One head's attention in one sequence. `bias` is (queries, keys), and the rest (tokens, width)."""
    size, width = query.shape
    block, scores = np.empty((width, LANES), np.float32), np.empty((size, LANES), np.float32)
    totals = np.empty((1, LANES), np.float32)
    for first in range(0, size, LANES):
        used = _fill_lanes(block, query, first)
        _multiply(key, block, scores)
        for lane in range(used):
            for j in range(size):
                scores[j, lane] = scores[j, lane] * scale + bias[first + lane, j]
        top, total = load(scores, 0), zeros()
        for j in range(size):
            top = max(top, load(scores, j))
        for j in range(size):
            weights = exponential(load(scores, j) - top)
            store(scores, j, weights)
            total = total + weights
        store(totals, 0, total)
        _multiply(value.T, scores, block)
        for lane in range(used):
            share = np.float32(1) / totals[0, lane]
            for n in range(width):
                attended[first + lane, n] = block[n, lane] * share


@kernel
def _add_by_distance(tokens: Floats, table: Floats, bias: Floats) -> None:
    """Add to `bias[i, j]` the product of token i and the row that lies j - i past the table's middle."""
    size, width = tokens.shape
    block = np.empty((width, LANES), np.float32)
    products = np.empty((size + LANES, LANES), np.float32)
    for first in range(0, size, LANES):
        used = _fill_lanes(block, tokens, first)
        lowest = len(table) // 2 - (first + used - 1)  # the row for the last token and j = 0
        _multiply(table[lowest : lowest + size + used - 1], block, products)
        for lane in range(used):
            own = products[used - 1 - lane :]
            for j in range(size):
                bias[first + lane, j] += own[j, lane]


@kernel
def _fill_lanes(block: Floats, tokens: Floats, first: int) -> int:
    """Copy the tokens from `first` on into the columns of a block, and say how many it took."""
    used = min(LANES, len(tokens) - first)
    if used < LANES:
        block[:] = 0
    for lane in range(used):
        for n in range(len(block)):
            block[n, lane] = tokens[first + lane, n]
    return used


@kernel
def _multiply(left: Floats, block: Floats, products: Floats) -> None:
    """Write (rows, inner) times (inner, LANES) into `products`. Four rows share each load."""
    last = len(left) - 1
    for a in range(0, len(left), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        sum_a = sum_b = sum_c = sum_d = zeros()
        for n in range(left.shape[1]):
            lanes = load(block, n)
            sum_a = sum_a + lanes * left[a, n]
            sum_b = sum_b + lanes * left[b, n]
            sum_c = sum_c + lanes * left[c, n]
            sum_d = sum_d + lanes * left[d, n]
        store(products, a, sum_a)
        store(products, b, sum_b)
        store(products, c, sum_c)
        store(products, d, sum_d)
