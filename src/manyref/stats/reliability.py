"""Agreement between raters. A unit is the list of ratings that one item got."""

from collections.abc import Iterable, Sequence

import numpy as np

from manyref.stats.types import Floats


def _sums(units: Iterable[Sequence[float]]) -> tuple[Floats, Floats, float]:
    """The sizes of the units that were rated twice or more, and their sums of squared deviations.

    The second result has that sum within each unit, and the third has it over all their ratings.
    """
    rated = [np.asarray(unit, dtype=float) for unit in units if len(unit) > 1]
    if len(rated) < 2:
        return np.ones(1), np.zeros(1), 0.0
    sizes = np.array([len(unit) for unit in rated], dtype=float)
    every = np.concatenate(rated)
    return sizes, sizes * [unit.var() for unit in rated], float(every.var() * len(every))


def icc(units: Iterable[Sequence[float]]) -> float:
    """ICC(1,k), the reliability of a unit's mean rating. NaN if the units' means do not vary."""
    sizes, within, total = _sums(units)
    if (between := total - within.sum()) <= 1e-12:
        return np.nan
    return float(1 - (within.sum() / (sizes - 1).sum()) / (between / (len(sizes) - 1)))


def krippendorff_alpha(units: Iterable[Sequence[float]]) -> float:
    """Krippendorff's alpha for interval data. NaN if the ratings do not vary."""
    sizes, within, total = _sums(units)
    if total <= 1e-12:
        return np.nan
    observed = (within * sizes / (sizes - 1)).sum() / sizes.sum()
    return float(1 - observed / (total / (sizes.sum() - 1)))
