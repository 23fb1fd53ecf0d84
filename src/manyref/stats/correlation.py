"""Correlations, for many resamples at once: each row of `weights` says how often an item counts."""

import numpy as np

from manyref.stats.types import Floats


def pearson(x: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    """Pearson's r for each row of weights. NaN where either side is constant."""
    weights = np.ones((1, x.shape[-1])) if weights is None else weights
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = weights / weights.sum(axis=1, keepdims=True)
        dx, dy = (v - (shares * v).sum(axis=1, keepdims=True) for v in (x, y))
        spreads = [(shares * d * d).sum(axis=1) for d in (dx, dy)]
        varies = (spreads[0] > 1e-24 * (x * x).max()) & (spreads[1] > 1e-24 * (y * y).max())
        r = (shares * dx * dy).sum(axis=1) / np.sqrt(spreads[0] * spreads[1])
    return np.where(varies, r.clip(-1, 1), np.nan)
