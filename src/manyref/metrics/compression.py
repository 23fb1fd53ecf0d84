"""Diversity as a compression ratio (Shaib et al. 2024): text that repeats itself compresses well."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.data.example import is_blank
from manyref.metrics.base import Measured, Metric

CEILING = 1032.0  # gzip spends at least 2 bits on 258 bytes
_TRIED = 20  # the longest outputs, each of which is tried as the one that the blanks repeat


@dataclass(kw_only=True, eq=False)
class Compression(Metric):
    """How many times smaller gzip makes the outputs. Repeats shrink well, so lower is more diverse."""

    axis = "diversity"
    higher_is_better = False
    grows_with_outputs = True  # a longer text compresses better

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Compress each row's outputs together."""
        return Measured(np.array([_with_blanks(row.outputs) for row in group.rows]))


def _with_blanks(outputs: Sequence[str]) -> float:
    """The ratio when blanks count as copies of the output that raises it most."""
    texts = [text for text in outputs if not is_blank(text)]
    if not texts:
        return CEILING
    ratios = [_ratio(texts)]
    if blanks := len(outputs) - len(texts):
        longest = sorted(set(texts), key=lambda text: (-len(text), text))[:_TRIED]
        ratios += [_ratio(texts + [text] * blanks) for text in longest]
    return max(ratios)


def _ratio(texts: list[str]) -> float:
    """The compression ratio. Sorting makes the order irrelevant, and puts copies side by side."""
    joined = " ".join(sorted(texts)).encode()
    return len(joined) / len(gzip.compress(joined))
