"""Least squares within raters, with a bootstrap over clusters."""

import numpy as np

from manyref.stats.intervals import resamples
from manyref.stats.types import Floats, Ints


def centred(values: Floats, owners: Ints) -> Floats:
    """Each row minus the mean of its owner's rows."""
    sums = np.zeros((owners.max() + 1, *values.shape[1:]))
    np.add.at(sums, owners, values)
    return np.asarray(values - (sums[owners].T / np.bincount(owners)[owners]).T)


def clustered_fits(x: Floats, y: Floats, clusters: Ints, weights: Floats) -> Floats:
    """Coefficients for each row of `weights`, which says how often each cluster counts."""
    grams = np.zeros((weights.shape[1], x.shape[1], x.shape[1]))
    moments = np.zeros(grams.shape[:2])
    np.add.at(grams, clusters, x[:, :, None] * x[:, None, :])
    np.add.at(moments, clusters, x * y[:, None])
    inverses = np.linalg.pinv(np.tensordot(weights, grams, 1), rcond=1e-10, hermitian=True)
    return np.asarray(np.einsum("bij,bj->bi", inverses, weights @ moments))


def bootstrap_fits(x: Floats, y: Floats, clusters: Ints, seed: int) -> Floats:
    """The coefficients, then a row for each resample of the clusters."""
    count = int(clusters.max()) + 1
    return clustered_fits(x, y, clusters, np.vstack([np.ones(count), *resamples(count, seed)]))
