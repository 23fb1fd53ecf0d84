"""Pearson's correlation, for many resamples at once."""

import numpy as np

from manyref.stats.types import Floats

_CONSTANT = 1e-24  # a variance under this share of the largest square is only rounding


def pearson(x: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    """Pearson's r, (resamples,), with NaN where either side is constant.

    `x` and `y` are (items,) or (resamples, items). `weights`, (resamples, items), says how often
    each item counts in each resample.
    """
    weights = np.ones((1, x.shape[-1])) if weights is None else weights
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = weights / weights.sum(axis=1, keepdims=True)
        dx, dy = (v - (shares * v).sum(axis=1, keepdims=True) for v in (x, y))
        spreads = [(shares * d * d).sum(axis=1) for d in (dx, dy)]
        varies = (spreads[0] > _CONSTANT * (x * x).max()) & (spreads[1] > _CONSTANT * (y * y).max())
        r = (shares * dx * dy).sum(axis=1) / np.sqrt(spreads[0] * spreads[1])
    return np.where(varies, r.clip(-1, 1), np.nan)
