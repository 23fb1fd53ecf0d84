"""The recommended `diversity`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.alikeness.content import ContentAlikeness
from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured, Metric
from manyref.similarity.evidence import content_hashes
from manyref.stats.types import Ints

PARTNERS = 3  # in a set too large for all pairs, each distinct output is paired with so many
_ENTAILMENT_IN_DIVERSITY = 0.2


@dataclass(kw_only=True, eq=False)
class Diversity(Metric):
    """How much the outputs differ in content, from 0 when they all say the same to 1."""

    axis = "diversity"
    per_output = "scores"

    alikeness: ContentAlikeness

    def settings(self) -> dict[str, Any]:
        """Names the sample of pairs."""
        return super().settings() | {"pairs": f"{PARTNERS}-an-output"}

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Encode every output and source."""
        self.alikeness.prefetch(groups, pairs.texts)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """The mean difference over pairs of outputs. A repeat or a blank differs by 0."""
        texts, (rows, count), size = pairs.texts, group.outputs.shape, group.size
        if count < 2:
            value = 0.0 if size > 1 else np.nan
            return Measured(np.full(rows, value), np.full((rows, size), value))
        evidence = self.alikeness.evidence
        order = content_hashes(texts, group.outputs).argsort(axis=1)
        ids, repeats = (
            np.take_along_axis(side, order, 1) for side in (group.outputs, group.repeats)
        )
        left, right = _sampled_pairs(count)
        alike = np.array(
            [
                evidence.content(texts, ids[n], group.source[n]).between(left, right)
                for n in range(rows)
            ]
        )
        if evidence.entailment:  # the longer text is the premise
            lengths = np.array([len(texts[n]) for n in ids.ravel().tolist()]).reshape(ids.shape)
            swap = lengths[:, left] < lengths[:, right]
            premises, claims = (
                np.where(swap, ids[:, right], ids[:, left]),
                np.where(swap, ids[:, left], ids[:, right]),
            )
            entailed = evidence.relations(texts, premises.ravel(), claims.ravel())[:, 0]
            alike += _ENTAILMENT_IN_DIVERSITY * (np.sqrt(entailed).reshape(rows, -1) - alike)
        difference = np.average(1 - alike, axis=1, weights=repeats[:, left] * repeats[:, right])
        unlike_pairs = repeats.sum(axis=1) ** 2 - (repeats**2).sum(axis=1)
        each = np.empty(ids.shape)
        for n in range(count):
            partners = np.where(left == n, right, left)
            weights = repeats[:, partners] * ((left == n) | (right == n))
            mean = np.average(1 - alike, axis=1, weights=weights)
            each[np.arange(rows), order[:, n]] = mean * (repeats.sum(axis=1) - repeats[:, n])
        return Measured(
            (difference * unlike_pairs / (size * (size - 1))).clip(0, 1),
            group.per_output(each / (size - 1), 0.0).clip(0, 1),
        )


def _sampled_pairs(count: int) -> tuple[Ints, Ints]:
    """Every pair of a small set; in a large one, each member with the next few round a ring."""
    if count <= 2 * PARTNERS + 1:
        left, right = np.triu_indices(count, 1)
        return left, right
    left = np.repeat(np.arange(count), PARTNERS)
    return left, (left + np.tile(np.arange(1, PARTNERS + 1), count)) % count
