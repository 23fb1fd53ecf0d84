"""How far a metric's scores agree with ratings, on the data and on resamples of its sources."""

from collections.abc import Callable
from itertools import chain, combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from manyref.meta.protocols import Level
from manyref.meta.rated import Rated
from manyref.stats import ranks
from manyref.stats.correlation import pearson
from manyref.stats.intervals import BLOCK, holm, resamples
from manyref.stats.types import Floats, Ints

Statistic = Callable[[Floats, Floats, Floats], Floats]
# Takes how often each source counts in each resample, (resamples, sources). Gives a value per resample.
Resampled = Callable[[Floats], Floats]

STATISTICS: dict[str, Statistic] = {
    "pearson": pearson,
    "spearman": ranks.spearman,
    "kendall": ranks.kendall,
    "accuracy": ranks.pairwise_accuracy,
    "wmt-tau": ranks.wmt_tau,
}
PAIR_STATISTICS = ("accuracy", "wmt-tau")
DRAWS = 1000


class _Rows(NamedTuple):
    """The rows that have both a score and a rating, in the order of their sources."""

    scores: Floats  # (rows,)
    human: Floats  # (rows,)
    sources: Ints  # (rows,)
    source_count: int  # with the sources that have no such row


def agreement(
    rated: Rated,
    scores: Floats,
    human: Floats,
    statistic: str,
    level: Level,
    seed: int = 0,
    draws: int = DRAWS,
) -> Floats:
    """The statistic, and then its value on each resample, (1 + draws,).

    `scores` is (rows, examples per row), and `human` is (rows,). Whole sources are resampled, since
    the rows of one are not independent. A row without a score or a rating is left out.
    """
    kept = ~np.isnan(scores).any(axis=1) & ~np.isnan(human)
    if not kept.any():
        return np.full(1 + draws, np.nan)
    rows = _Rows(scores[kept, 0], human[kept], rated.sources[kept], rated.source_count)
    if rated.paired:
        compute = _on_ranked_pairs(rows, scores[kept, 1], statistic, level)
    elif level == "source":
        compute = _within_sources(rows, STATISTICS[statistic])
    elif level == "system":
        systems = np.unique([row[0].system for row in rated.rows], return_inverse=True)[1]
        compute = _over_systems(rows, systems[kept], STATISTICS[statistic])
    else:
        compute = _over_rows(rows, STATISTICS[statistic])
    blocks = chain([np.ones((1, rated.source_count))], resamples(rated.source_count, seed, draws))
    return np.concatenate([compute(weights) for weights in blocks])


def _on_ranked_pairs(better: _Rows, worse: Floats, statistic: str, level: Level) -> Resampled:
    """How often the better output of a pair has the higher score. A tie is a miss."""
    miss = 0.0 if statistic == "accuracy" else -1.0
    outcomes = np.where(better.scores > worse, 1.0, miss)
    totals = np.bincount(better.sources, outcomes, better.source_count).astype(float)
    sizes = np.bincount(better.sources, minlength=better.source_count).astype(float)
    if level == "all":
        return _weighted_mean(totals, sizes)
    return _weighted_mean(totals / sizes.clip(min=1), sizes.clip(max=1))


def _within_sources(rows: _Rows, statistic: Statistic) -> Resampled:
    """The mean of each source's own statistic, over the sources where that is defined."""
    values = np.full(rows.source_count, np.nan)
    starts = np.searchsorted(rows.sources, np.arange(rows.source_count + 1))
    for source, (start, end) in enumerate(pairwise(starts)):
        if end - start > 1:
            values[source] = _once_each(statistic, rows.scores[start:end], rows.human[start:end])
    return _weighted_mean(np.nan_to_num(values), np.where(np.isnan(values), 0.0, 1.0))


def _over_systems(rows: _Rows, systems: Ints, statistic: Statistic) -> Resampled:
    """The statistic between the systems' mean scores and their mean ratings."""
    sums = np.zeros((3, rows.source_count, systems.max() + 1))
    for total, values in zip(sums, (rows.scores, rows.human, np.ones(len(systems))), strict=True):
        np.add.at(total, (rows.sources, systems), values)

    def on_one_resample(scores: Floats, human: Floats, counts: Floats) -> float:
        present = counts > 0
        if not present.any():
            return np.nan
        counts = counts[present]
        return _once_each(statistic, scores[present] / counts, human[present] / counts)

    return lambda weights: np.array(list(map(on_one_resample, *(weights @ sums))))


def _over_rows(rows: _Rows, statistic: Statistic) -> Resampled:
    """The statistic over all the rows at once."""

    def compute(weights: Floats) -> Floats:
        step = max(1, BLOCK // len(rows.scores))
        parts = (weights[start : start + step] for start in range(0, len(weights), step))
        return np.concatenate(
            [statistic(rows.scores, rows.human, w[:, rows.sources]) for w in parts]
        )

    return compute


def _once_each(statistic: Statistic, scores: Floats, human: Floats) -> float:
    return float(statistic(scores, human, np.ones((1, len(scores))))[0])


def _weighted_mean(totals: Floats, sizes: Floats) -> Resampled:
    """A mean from each source's total and its number of values, both (sources,)."""

    def compute(weights: Floats) -> Floats:
        counts = weights @ sizes
        return weights @ totals / np.where(counts > 0, counts, np.nan)

    return compute


def paired_tests(draws: dict[str, Floats]) -> dict[tuple[str, str], float]:
    """For each pair of metrics, the corrected p-value that they agree with people equally well.

    `draws` has the result of `agreement` for each metric.
    """
    pairs = [(a, b) for a, b in combinations(draws, 2) if not np.isnan(draws[a][0] + draws[b][0])]
    p_values = []
    for a, b in pairs:
        difference, resampled = draws[a][0] - draws[b][0], (draws[a] - draws[b])[1:]
        error = max(np.nanstd(resampled), 1e-12)
        p_values.append(2 * ndtr(-abs(difference) / error) if abs(difference) > 1e-9 else 1.0)
    return dict(zip(pairs, holm(np.array(p_values)).tolist(), strict=True))
