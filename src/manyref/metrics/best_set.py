"""Choosing the k outputs that make the best set."""

from dataclasses import dataclass

import numpy as np

from manyref.alikeness.grouping import Chances, bareness, kernel_of
from manyref.chunks.chunk import NO_TEXT, Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured
from manyref.metrics.overall import MAX_CAP, USUAL_WEIGHT, OnSet, best_of_copies
from manyref.runtime.options import option
from manyref.stats.diversity import overall_score, useful_diversity
from manyref.stats.types import Floats

_SHORTLIST = 60  # candidates beyond k
_MOST_SWAPPED = 5  # the largest k at which each member is reconsidered


@dataclass(kw_only=True, eq=False)
class BestSet(OnSet):
    """The number of outputs kept, and for each kept one its rank from 0. Copies share a rank."""

    per_output = "scores"

    k: int = option(1, "the number of outputs to keep")
    weight: float = option(USUAL_WEIGHT, "the weight of diversity", 0, 1)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Choose among each row's distinct, scored outputs. Of equal ones, the shorter comes first."""
        ranks = np.full(group.outputs.shape, np.nan)
        if ranks.size:
            scores = self.quality.unit_scores(group, pairs)
            quality = best_of_copies(group, scores)
            for n, ids in enumerate(group.outputs):
                rated = set(group.slots[n, ~np.isnan(scores[n])].tolist()) - {NO_TEXT}
                if not rated:
                    continue
                order = np.array(sorted(rated, key=lambda at: bareness(pairs.texts[ids[at]])))
                chances = self.alikeness.chances(pairs.texts, ids[order], int(group.source[n]))
                chosen = _best_set(chances, quality[n, order], min(self.k, len(order)), self.weight)
                ranks[n, order[chosen]] = np.arange(len(chosen))
        kept = np.isfinite(ranks).sum(axis=1).astype(np.float64)
        return Measured(kept, group.per_output(ranks, np.nan))


def _best_set(chances: Chances, quality: Floats, k: int, weight: float) -> list[int]:
    """Add the output that helps most until there are k; then try replacing each of a few once.

    The outputs come with the barest first, which is the order that their groups are formed in.
    """
    shortlist = np.argsort(-quality, kind="stable")[: k + _SHORTLIST].tolist()
    table, quality = chances(shortlist, shortlist), quality[shortlist]
    cap = float(min(k, MAX_CAP))

    def value(members: list[int]) -> float:
        """The `overall` of these outputs, whose groups must not depend on those left out."""
        members = sorted(members, key=shortlist.__getitem__)
        among = table[members][:, members]
        kernel = kernel_of(lambda a, b: among[list(a)][:, list(b)], len(members))
        useful = useful_diversity(kernel, range(len(members)), quality[members], cap)
        return float(overall_score(quality[members].sum() / k, np.array(useful), weight))

    def best_addition(members: list[int]) -> int:
        free = [n for n in range(len(shortlist)) if n not in members]
        return free[0] if len(members) >= MAX_CAP else max(free, key=lambda n: value([*members, n]))

    chosen: list[int] = []
    for _ in range(k):
        chosen.append(best_addition(chosen))
    if k <= _MOST_SWAPPED:
        for _ in range(k):
            chosen = [*chosen[1:], best_addition(chosen[1:])]
    return [shortlist[n] for n in sorted(chosen)]
