"""Consensus: how far an output agrees with the other samples for its source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.alikeness.base import Alikeness
from manyref.alikeness.grouping import Chances
from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.quality.base import Quality
from manyref.stats.types import Floats, Ints

_REFERENCES = 3  # how many unseen references the samples stand in for
_VOTERS = 500  # the most samples that each one is compared with


@dataclass(kw_only=True, eq=False)
class Consensus(Quality):
    """An output's quality, times its expected alikeness to the best of three other samples."""

    screen: Quality
    alikeness: Alikeness

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Rate and encode every output."""
        self.screen.prefetch(groups, pairs)
        self.alikeness.prefetch(groups, pairs.texts)

    def scores(self, group: Group, pairs: Pairs) -> Floats:
        """Each output's consensus, (rows, size). Its own copies count among the other samples."""
        agreement = np.empty(group.outputs.shape)
        for n, ids in enumerate(group.outputs):
            order = np.array(sorted(range(len(ids)), key=lambda at: pairs.texts[ids[at]]))
            chances = self.alikeness.chances(pairs.texts, ids[order], int(group.source[n]))
            agreement[n, order] = _expected_best(chances, group.repeats[n, order])
        return group.per_output(agreement, 0.0) * self.screen.unit_scores(group, pairs)


def _expected_best(chances: Chances, repeats: Ints) -> Floats:
    """For each item, (n,), its expected alikeness to the closest of a few others drawn at random."""
    count = len(repeats)
    voters = np.sort(np.random.default_rng(0).permutation(count)[:_VOTERS])
    expected = []
    for part in np.array_split(np.arange(count), 1 + count // _VOTERS):
        alike = chances(part.tolist(), voters.tolist())  # (part, voters)
        votes = np.where(part[:, None] == voters, repeats[voters] - 1, repeats[voters])
        order = alike.argsort(axis=1)
        below = np.take_along_axis(votes, order, axis=1).cumsum(axis=1)
        as_best = np.diff((below / below[:, -1:].clip(1)) ** _REFERENCES, axis=1, prepend=0)
        expected.append((as_best * np.take_along_axis(alike, order, axis=1)).sum(axis=1))
    return np.concatenate(expected)
