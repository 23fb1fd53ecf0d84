"""Intervals for means over examples, and paired tests between them."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from manyref.stats.types import Floats

LEVEL = 0.95
RESAMPLES = 2000
NORMAL_ABOVE = 2000  # examples; the bootstrap then only adds noise to the t interval


def resamples(count: int, seed: int, draws: int = RESAMPLES) -> Iterator[Floats]:
    """Blocks of bootstrap resamples, each row the number of times that each item was drawn."""
    rng = np.random.default_rng(seed)
    step = max(1, min(draws, (1 << 21) // count))
    for start in range(0, draws, step):
        rows = min(step, draws - start)
        drawn = rng.integers(count, size=(rows, count)) + np.arange(rows)[:, None] * count
        yield np.bincount(drawn.ravel(), minlength=rows * count).reshape(rows, count).astype(float)


def percentile_interval(draws: Floats, count: int) -> tuple[float, float]:
    """Hesterberg's expanded percentile interval, which makes up for a sample of few items."""
    draws = draws[~np.isnan(draws)]
    if count < 2 or not len(draws):
        return np.nan, np.nan
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, (1 - LEVEL) / 2))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return float(low), float(high)


def mean_intervals(values: Floats | Sequence[Floats], seed: int) -> Floats:
    """An interval (low, high) for the mean of each row, passing over NaN. Columns are resampled."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if len(values[0]) > NORMAL_ABOVE:
            return np.array([_t_interval(row) for row in values])
        defined = ~np.isnan(values)
        filled = np.where(defined, values, 0)
        draws = np.vstack(
            [(w @ filled.T) / (w @ defined.T) for w in resamples(filled.shape[1], seed)]
        )
    return np.array(
        [percentile_interval(d, n) for d, n in zip(draws.T, defined.sum(axis=1), strict=True)]
    )


def _t_interval(values: Floats) -> tuple[float, float]:
    (mean,), (error,) = _mean_and_error(values[None])
    half = error * stdtrit((~np.isnan(values)).sum() - 1, (1 + LEVEL) / 2)
    return mean - half, mean + half


def paired_p_values(differences: Floats) -> Floats:
    """For each row of differences, the two-sided t-test's p-value that their mean is 0."""
    counts = (~np.isnan(differences)).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, error = _mean_and_error(differences)
        p_values = 2 * stdtr(counts - 1, -np.abs(mean / error))
    return np.where((np.abs(mean) < 1e-7) | (counts < 2), 1.0, p_values)


def holm(p_values: Floats, family: int | None = None) -> Floats:
    """Holm's correction, for these tests out of a family that may hold more."""
    order = np.argsort(p_values)
    factors = (family or len(p_values)) - np.arange(len(p_values))
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * factors).clip(max=1)
    return adjusted


def _mean_and_error(values: Floats) -> tuple[Floats, Floats]:
    counts = (~np.isnan(values)).sum(axis=1)
    mean = np.nansum(values, axis=1) / counts
    return mean, np.sqrt(np.nansum((values - mean[:, None]) ** 2, axis=1) / (counts - 1) / counts)
