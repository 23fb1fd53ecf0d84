"""Intervals for means over examples, and paired tests of their differences.

Examples with the same source are not independent, so a source is the unit that is resampled.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from manyref.stats.types import Floats, Ints

LEVEL = 0.95
ALPHA = 1 - LEVEL  # a p-value under this is significant
MIN_SOURCES = 20  # with fewer, intervals miss too often, so there are no intervals or tests
RESAMPLES = 2000
NORMAL_ABOVE = 2000  # with more sources, the bootstrap only adds noise to Student's interval
_MOST_STRETCH = 2.5  # how many times as wide as Student's either side of an interval may be
POWER = 0.8  # a plan for more data aims at this chance of finding a real difference
_NO_DIFFERENCE = 1e-7
BLOCK = 1 << 21  # the most numbers that a block of resamples holds


class BySource(NamedTuple):
    """The examples' values, summed and counted by source. A source with no value is left out."""

    totals: Floats  # (sources,)
    counts: Floats  # (sources,)

    @classmethod
    def of(cls, values: Floats, sources: Ints) -> "BySource":
        """Add up the examples' values by the number of each one's source, and skip NaN."""
        defined = ~np.isnan(values)
        counts = np.bincount(sources[defined]).astype(np.float64)
        totals = np.bincount(sources[defined], values[defined]).astype(np.float64)
        return cls(totals[counts > 0], counts[counts > 0])

    @property
    def sources(self) -> int:
        """The number of sources."""
        return len(self.totals)

    @property
    def mean(self) -> float:
        """The mean over the examples."""
        return float(self.totals.sum() / self.counts.sum()) if self.sources else np.nan

    @property
    def error(self) -> float:
        """The mean's standard error, with each source as one draw. It needs two sources."""
        squares = ((self.totals - self.mean * self.counts) ** 2).sum()
        return float(np.sqrt(squares * self.sources / (self.sources - 1)) / self.counts.sum())

    def t_interval(self) -> tuple[float, float]:
        """Student's interval for the mean."""
        half = self.error * float(stdtrit(self.sources - 1, 1 - ALPHA / 2))
        return self.mean - half, self.mean + half


def resamples(count: int, seed: int, draws: int = RESAMPLES) -> Iterator[Floats]:
    """Yield blocks of bootstrap resamples, (resamples, count), of how often each item was drawn."""
    rng = np.random.default_rng(seed)
    step = max(1, min(draws, BLOCK // count))
    for start in range(0, draws, step):
        rows = min(step, draws - start)
        drawn = rng.integers(count, size=(rows, count)) + np.arange(rows)[:, None] * count
        yield np.bincount(drawn.ravel(), minlength=rows * count).reshape(rows, count).astype(float)


def percentile_interval(draws: Floats, count: int) -> tuple[float, float]:
    """Hesterberg's expanded percentile interval, which makes up for a sample of few items."""
    draws = draws[~np.isnan(draws)]
    if count < 2 or not len(draws):
        return np.nan, np.nan
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, ALPHA / 2))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return float(low), float(high)


def mean_intervals(samples: Sequence[BySource], seed: int) -> Floats:
    """An interval for each sample's mean, (samples, 2). NaN where it has too few sources."""
    intervals = np.full((len(samples), 2), np.nan)
    by_size: dict[int, list[int]] = {}
    for n, sample in enumerate(samples):
        by_size.setdefault(sample.sources, []).append(n)
    for size, members in by_size.items():
        if size > NORMAL_ABOVE:
            intervals[members] = [samples[n].t_interval() for n in members]
        elif size >= MIN_SOURCES:
            intervals[members] = _bootstrap_t([samples[n] for n in members], seed)
    return intervals


def _bootstrap_t(samples: Sequence[BySource], seed: int) -> Floats:
    """Studentised bootstrap intervals, (samples, 2), for samples with equally many sources.

    They follow the skew of scores such as BLEU. Each contains Student's interval, because a small
    sample can show a skew that is not real. Each is at most a few times as wide as Student's,
    because one outlier among equal values would otherwise make it endless. No end passes the
    lowest or the highest source's mean, so an interval stays within its metric's range.
    """
    # Resampling sorted values makes an interval independent of the order of the rows.
    orders = [np.lexsort((sample.counts, sample.totals.round(9))) for sample in samples]
    totals, counts = np.stack(
        [np.array(sample)[:, order] for sample, order in zip(samples, orders, strict=True)], axis=2
    )  # each (sources, samples)
    size, mean = len(totals), totals.sum(axis=0) / counts.sum(axis=0)
    residuals = totals - mean * counts
    terms = np.hstack([residuals, counts, residuals**2, residuals * counts, counts**2])
    pivots = []  # each resample's t statistic: the shift of its mean, over its own error
    for weights in resamples(size, seed):
        # Each is a sum over the resample's sources, (resamples, samples).
        off, count, squares, products, count_squares = np.hsplit(weights @ terms, 5)
        shift = off / count  # how far the resample's mean lies from the sample's
        spread = squares - 2 * shift * products + shift**2 * count_squares
        pivots.append(off / np.sqrt(spread.clip(1e-30)))
    error = np.sqrt((residuals**2).sum(axis=0)) / counts.sum(axis=0)
    tails = [1 - ALPHA / 2, ALPHA / 2]
    ends = mean - error * np.quantile(np.vstack(pivots), tails, axis=0)
    plain = np.array([sample.t_interval() for sample in samples]).T
    widest = mean + _MOST_STRETCH * (plain - mean)
    ends = ends.clip([widest[0], plain[1]], [plain[0], widest[1]])
    each = totals / counts
    intervals: Floats = ends.clip(each.min(axis=0), each.max(axis=0)).T
    return intervals


def paired_p_value(differences: BySource) -> float:
    """The p-value of a two-sided t-test that the mean difference is 0, or NaN with too few sources.

    It is never below what a sign test would give if all the sources that differ agreed.
    """
    if differences.sources < MIN_SOURCES:
        return np.nan
    if abs(differences.mean) < _NO_DIFFERENCE:
        return 1.0
    t = abs(differences.mean) / max(differences.error, 1e-300)
    differing = int((np.abs(differences.totals) >= _NO_DIFFERENCE).sum())
    floor = max(2.0 ** (1 - differing), np.finfo(float).tiny)
    return float(min(1.0, max(2 * stdtr(differences.sources - 1, -t), floor)))


def sources_needed(differences: BySource, tests: int = 1) -> float:
    """Estimate how many sources would make this difference significant, in one of `tests` tests."""
    if abs(differences.mean) < _NO_DIFFERENCE:
        return np.inf
    z = ndtri(1 - ALPHA / (2 * tests)) + ndtri(POWER)
    return float(differences.sources * (z * differences.error / differences.mean) ** 2)


def holm(p_values: Floats, family: int | None = None) -> Floats:
    """Holm's corrected p-values. `family` is the number of tests, if there were more than these."""
    order = np.argsort(p_values)
    factors = (family or len(p_values)) - np.arange(len(p_values))
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * factors).clip(max=1)
    return adjusted
