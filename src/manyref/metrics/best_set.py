"""Choosing the k outputs that make the best set."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.alikeness.grouping import SAME, bareness
from manyref.chunks.chunk import NO_TEXT, Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured
from manyref.metrics.overall import MAX_CAP, USUAL_WEIGHT, OnSet, best_of_copies
from manyref.runtime.options import option
from manyref.similarity.base import Texts
from manyref.stats.diversity import overall_score, useful_diversity
from manyref.stats.types import Floats, Ints

_SHORTLIST = 60  # candidates beyond k
_MOST_SWAPPED = 5  # the largest k at which each member is reconsidered
_DIGITS = 9  # sets whose scores agree to this many decimals are equally good


@dataclass(kw_only=True, eq=False)
class BestSet(OnSet):
    """The number of outputs kept, and for each kept one its rank from 0. Copies share a rank."""

    per_output = "scores"

    k: int = option(1, "the number of outputs to keep")
    weight: float = option(USUAL_WEIGHT, "the weight of diversity", 0, 1)

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Rate every output, and encode those of the pools that are small enough to be used whole."""
        self.quality.prefetch(groups, pairs)
        if self._seeks_diversity:
            small = [group for group in groups if group.outputs.shape[1] <= self.k + _SHORTLIST]
            self.alikeness.prefetch(small, pairs.texts)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Choose among each row's distinct, scored outputs. Of equal ones, the shorter comes first."""
        ranks = np.full(group.outputs.shape, np.nan)
        if ranks.size:
            scores = self.quality.unit_scores(group, pairs)
            quality = best_of_copies(group, scores)
            for n, ids in enumerate(group.outputs):
                rated = set(group.slots[n, ~np.isnan(scores[n])].tolist()) - {NO_TEXT}
                if places := sorted(rated, key=lambda at: bareness(pairs.texts[ids[at]])):
                    source = int(group.source[n])
                    chosen = self._choose(pairs.texts, ids[places], quality[n, places], source)
                    ranks[n, np.array(places)[chosen]] = np.arange(len(chosen))
        kept = np.isfinite(ranks).sum(axis=1).astype(np.float64)
        return Measured(kept, group.per_output(ranks, np.nan))

    @property
    def _seeks_diversity(self) -> bool:
        return self.k > 1 and self.weight > 0

    def _choose(self, texts: Texts, ids: Ints, quality: Floats, source: int) -> Ints:
        """The positions of the outputs to keep, best first. The `ids` come with the barest first."""
        best_first = np.argsort(-quality, kind="stable")
        if not self._seeks_diversity or len(ids) <= self.k:
            return best_first[: self.k]
        shortlist = np.sort(best_first[: self.k + _SHORTLIST])
        everyone = range(len(shortlist))
        table = self.alikeness.chances(texts, ids[shortlist], source)(everyone, everyone)
        return shortlist[_best_set(table, quality[shortlist], self.k, self.weight)]


def _best_set(table: Floats, quality: Floats, k: int, weight: float) -> list[int]:
    """Add the output that helps most until there are k, and then try replacing each one once.

    `table` has the alikeness of every pair, (n, n), in the order that groups are formed in. The
    result has the positions of the chosen outputs, with the highest quality first.
    """
    best_first: list[int] = np.argsort(-quality, kind="stable").tolist()

    def best_addition(members: list[int]) -> int:
        free = [n for n in best_first if n not in members]
        if len(members) >= MAX_CAP:  # more diversity earns nothing
            return free[0]
        sets = np.sort([[*members, n] for n in free], axis=1)
        useful = _useful_diversities(table, quality, sets) / min(k, MAX_CAP)
        values = overall_score(quality[sets].sum(axis=1) / k, useful, weight)
        return free[int(values.round(_DIGITS).argmax())]

    chosen: list[int] = []
    for _ in range(k):
        chosen.append(best_addition(chosen))
    if k <= _MOST_SWAPPED:
        for _ in range(k):
            chosen = [*chosen[1:], best_addition(chosen[1:])]
    return [n for n in best_first if n in chosen]


def _useful_diversities(table: Floats, quality: Floats, sets: Ints) -> Floats:
    """The useful diversity of many sets at once, (sets,), before it is divided by the cap.

    `table` has the alikeness of all outputs, and `sets`, (sets, size), the members of each in
    ascending order. Where every answer gets a positive weight, as nearly always, the maximum
    diversity is the sum of the entries of the kernel's inverse. One Cholesky factor gives that sum
    for the best output, the best two, and so on. Any other set is solved by itself.
    """
    size = sets.shape[1]
    by_quality = np.argsort(-quality[sets], axis=1, kind="stable")
    bars = np.take_along_axis(quality[sets], by_quality, axis=1)
    leaders = np.take_along_axis(_leaders(table, sets), by_quality, axis=1)
    kernels = table[leaders[:, :, None], leaders[:, None, :]] ** 2  # (sets, size, size)
    is_new = ~np.tril(leaders[:, :, None] == leaders[:, None, :], -1).any(axis=2)
    without_repeats = np.where(is_new[:, :, None] & is_new[:, None, :], kernels, 0)
    without_repeats[:, range(size), range(size)] = 1

    useful = np.full(len(sets), np.nan)
    with contextlib.suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(np.linalg.cholesky(without_repeats))
        steps = inverse @ is_new[:, :, None]  # (sets, size, 1); each square is a gain in diversity
        is_solved = ((inverse * steps).cumsum(axis=1) >= 0).all(axis=(1, 2))
        useful[is_solved] = (bars * steps[:, :, 0] ** 2).sum(axis=1)[is_solved]
    for n in np.flatnonzero(np.isnan(useful)):
        kernel = functools.partial(_block, kernels[n])
        useful[n] = size * useful_diversity(kernel, range(size), bars[n], size)
    return useful


def _leaders(table: Floats, sets: Ints) -> Ints:
    """For each member of each set, (sets, size), the output that leads its group in that set.

    This is `leaders_of` for many sets at once. Outputs outside a set play no part in its groups.
    """
    leaders, rows = sets.copy(), np.arange(len(sets))
    for place in range(1, sets.shape[1]):
        alike = table[sets[:, place, None], leaders[:, :place]]
        closest = alike.argmax(axis=1)
        joins = alike[rows, closest] > SAME
        leaders[joins, place] = leaders[rows, closest][joins]
    return leaders


def _block(matrix: Floats, rows: Sequence[int], columns: Sequence[int]) -> Floats:
    return matrix[np.ix_(rows, columns)]
