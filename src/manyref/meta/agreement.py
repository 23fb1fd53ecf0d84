"""A statistic of agreement at one level, on the data and on resamples of its sources."""

from collections.abc import Callable
from itertools import combinations, pairwise

import numpy as np
from scipy.special import ndtr

from manyref.meta.protocols import Level
from manyref.meta.rated import Rated
from manyref.stats import ranks
from manyref.stats.correlation import pearson
from manyref.stats.intervals import holm, resamples
from manyref.stats.types import Floats

Statistic = Callable[[Floats, Floats, Floats], Floats]

STATISTICS: dict[str, Statistic] = {
    "pearson": pearson,
    "spearman": ranks.spearman,
    "kendall": ranks.kendall,
    "accuracy": ranks.pairwise_accuracy,
    "wmt-tau": ranks.wmt_tau,
}
PAIR_STATISTICS = ("accuracy", "wmt-tau")
DRAWS = 1000


def agreement(
    rated: Rated, scores: Floats, human: Floats, statistic: str, level: Level, seed: int
) -> Floats:
    """The statistic, then its value on each resample. `scores` is (rows, examples per row).

    Whole sources are resampled, since the rows of one are not independent. A row without a score
    or a rating is left out.
    """
    kept = ~np.isnan(scores).any(axis=1) & ~np.isnan(human)
    if not kept.any():
        return np.full(DRAWS + 1, np.nan)
    count, sources = int(rated.sources.max()) + 1, rated.sources[kept]
    x, y, function = scores[kept, 0], human[kept], STATISTICS[statistic]
    spans = list(pairwise(np.searchsorted(sources, np.arange(count + 1))))

    if rated.paired:
        wins = (x > scores[kept, 1]).astype(float)
        totals = np.bincount(
            sources, wins if statistic == "accuracy" else 2 * wins - 1, count
        ).astype(float)
        sizes = np.bincount(sources, minlength=count).astype(float)
        compute = (
            _mean(totals, sizes)
            if level == "all"
            else _mean(totals / sizes.clip(1), sizes.clip(0, 1))
        )
    elif level == "source":
        each = np.array(
            [
                function(x[a:b], y[a:b], np.ones((1, b - a)))[0] if b - a > 1 else np.nan
                for a, b in spans
            ]
        )
        compute = _mean(np.nan_to_num(each), 1.0 - np.isnan(each))
    elif level == "system":
        systems = np.unique([row[0].system for row in rated.rows], return_inverse=True)[1][kept]
        sums = np.zeros((3, count, systems.max() + 1))
        for total, values in zip(sums, (x, y, np.ones(len(x))), strict=True):
            np.add.at(total, (sources, systems), values)

        def compute(weights: Floats) -> Floats:
            values = []
            for xs, ys, rows in zip(*(weights @ sums), strict=True):
                present = rows > 0
                means = (xs[present] / rows[present], ys[present] / rows[present])
                values.append(
                    function(*means, np.ones((1, present.sum())))[0] if present.any() else np.nan
                )
            return np.array(values)

    else:

        def compute(weights: Floats) -> Floats:
            parts = np.array_split(weights, 1 + len(weights) * len(x) // (1 << 21))
            return np.concatenate([function(x, y, part[:, sources]) for part in parts if len(part)])

    return np.concatenate(
        [compute(w) for w in (np.ones((1, count)), *resamples(count, seed, DRAWS))]
    )


def _mean(totals: Floats, sizes: Floats) -> Callable[[Floats], Floats]:
    return lambda weights: (
        (weights @ totals) / np.where(weights @ sizes > 0, weights @ sizes, np.nan)
    )


def paired_tests(draws: dict[str, Floats]) -> dict[tuple[str, str], float]:
    """For each pair of metrics, the corrected p-value that they agree with people equally well."""
    pairs = [(a, b) for a, b in combinations(draws, 2) if not np.isnan(draws[a][0] + draws[b][0])]
    p_values = []
    for a, b in pairs:
        difference, resampled = draws[a][0] - draws[b][0], (draws[a] - draws[b])[1:]
        error = max(np.nanstd(resampled), 1e-12)
        p_values.append(2 * ndtr(-abs(difference) / error) if abs(difference) > 1e-9 else 1.0)
    return dict(zip(pairs, holm(np.array(p_values)).tolist(), strict=True))
