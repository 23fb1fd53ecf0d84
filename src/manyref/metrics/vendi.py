"""The Vendi score (Friedman and Dieng 2023): the effective number of distinct outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.grid import Grid, among_outputs
from manyref.chunks.pairs import Pairs
from manyref.data.example import Example
from manyref.data.table import Table
from manyref.metrics.base import Measured
from manyref.metrics.reductions import Reduction
from manyref.runtime.errors import InputError
from manyref.stats.types import Floats

MAX_MATRIX = 6000  # the most distinct outputs, for a similarity without embeddings


@dataclass(kw_only=True, eq=False)
class Vendi(Reduction):
    """The number of different outputs, where similar ones count only in part (the Vendi score)."""

    axis = "diversity"
    grows_with_outputs = True

    def __post_init__(self) -> None:
        if not self.similarity.bounded:
            raise InputError(
                "vendi needs a bounded similarity, and this one is not. Use its self- form."
            )

    def check(self, examples: Sequence[Example]) -> None:
        """Refuse a matrix too large to decompose."""
        if self.similarity.embeds:
            return
        table = Table.holding(examples)
        for example in table.take(np.flatnonzero(table.outputs.sizes > MAX_MATRIX)):
            if len(set(example.outputs)) > MAX_MATRIX:
                raise InputError(
                    f"{example.label}: {self.name} takes at most {MAX_MATRIX:,} distinct outputs "
                    "per example. vendi-sbert has no such limit."
                )

    def grid(self, group: Group) -> Grid:
        """Each distinct output against each of the others."""
        return among_outputs(group)._replace(repeats=np.ones_like(group.repeats))

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """The exponential of the entropy of the kernel's eigenvalues."""
        count = group.outputs.shape[1]
        if count < 2:
            return Measured(np.full(len(group.at), 1.0 if group.size > 1 else np.nan))
        if self.similarity.embeds:
            vectors = pairs.vectors(self.similarity, group.outputs)
            closeness = np.einsum(
                "gnd,gd->gn", vectors, np.einsum("gn,gnd->gd", group.repeats, vectors)
            )
            vectors *= _root_shares(group, closeness, pairs)[:, :, None]
            flipped = vectors.transpose(0, 2, 1)  # either product has the same eigenvalues
            kernel = vectors @ flipped if count <= vectors.shape[2] else flipped @ vectors
        else:
            kernel = pairs.matrix(self.similarity, self.grid(group))
            kernel = (kernel + kernel.transpose(0, 2, 1)) / (2 * self.similarity.ceiling)
            np.einsum("gii->gi", kernel)[:] = 1
            roots = _root_shares(group, np.einsum("gnm,gm->gn", kernel, group.repeats), pairs)
            kernel *= roots[:, :, None]
            kernel *= roots[:, None, :]
        shares = np.linalg.eigvalsh(kernel).clip(1e-300)
        shares /= shares.sum(axis=1, keepdims=True)
        return Measured(np.exp(-(shares * np.log(shares)).sum(axis=1)))


def _root_shares(group: Group, closeness: Floats, pairs: Pairs) -> Floats:
    """The square root of each output's share of its row, (rows, n). Blanks copy the most typical one."""
    repeats, blanks = group.repeats.copy(), group.blanks
    for row in np.flatnonzero(blanks):
        typical = np.flatnonzero(closeness[row] >= closeness[row].max() - 1e-6)
        repeats[row, min(typical, key=lambda n: pairs.texts[group.outputs[row, n]])] += blanks[row]
    roots: Floats = np.sqrt(repeats / group.size)
    return roots
