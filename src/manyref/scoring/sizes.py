"""Bringing systems' sets of outputs to a common size, so that their number decides nothing."""

import hashlib
from collections import Counter

import numpy as np

from manyref.chunks.rows import Row
from manyref.stats.types import Ints

_USUAL = 0.9  # a system's usual size is this quantile of its sizes


def common_sizes(sizes: Ints) -> Ints:
    """The size at which to compare each example's sets, (examples,), given theirs, (systems, examples).

    This is the smallest size among the systems, with two exceptions. A set that is smaller than is
    usual for its system counts at the usual size, and a system of single outputs does not count.
    """
    usual = np.quantile(sizes, _USUAL, axis=1, method="higher")
    largest: Ints = sizes.max(axis=0)
    if not (usual > 1).any():
        return largest
    expected = np.maximum(sizes, usual[:, None])[usual > 1]
    common: Ints = np.minimum(expected.min(axis=0), largest)
    return common


def padded(row: Row, size: int) -> Row:
    """Fill a short set up to `size`: a single output with copies of itself, and others with blanks."""
    missing = size - len(row.outputs)
    if missing <= 0 or row.human:
        return row
    if len(row.outputs) == 1:
        columns = {name: values * size for name, values in row.columns.items()}
        return row._replace(outputs=row.outputs * size, columns=columns, missing=0)
    columns = {name: values + (0.0,) * missing for name, values in row.columns.items()}
    return row._replace(outputs=row.outputs + ("",) * missing, columns=columns, missing=0)


def cut(row: Row, size: int, seed: int) -> Row:
    """Cut a long set to `size` at random, whatever its order. A short set records how many it lacks."""
    if len(row.outputs) == size or row.human:
        return row
    if len(row.outputs) < size:
        return row._replace(missing=size - len(row.outputs))
    salt = hashlib.blake2b(repr((seed, sorted(row.outputs))).encode()).digest()
    seen: Counter[str] = Counter()
    ranks = []
    for text in row.outputs:
        seen[text] += 1
        ranks.append(hashlib.blake2b(f"{seen[text]}:{text}".encode(), key=salt).digest())
    kept = sorted(range(len(ranks)), key=ranks.__getitem__)[:size]
    columns = {name: tuple(values[n] for n in kept) for name, values in row.columns.items()}
    return row._replace(outputs=tuple(row.outputs[n] for n in kept), columns=columns)
