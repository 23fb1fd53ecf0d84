"""Least squares with a bootstrap that resamples whole clusters of rows, such as one rater's."""

import numpy as np

from manyref.stats.intervals import resamples
from manyref.stats.types import Floats, Ints


def centred(values: Floats, owners: Ints) -> Floats:
    """Each row of `values`, (rows, ...), minus the mean of the rows that have the same owner."""
    sums = np.zeros((owners.max() + 1, *values.shape[1:]))
    np.add.at(sums, owners, values)
    return np.asarray(values - (sums[owners].T / np.bincount(owners)[owners]).T)


def clustered_fits(x: Floats, y: Floats, clusters: Ints, weights: Floats) -> Floats:
    """The coefficients, (fits, terms), that predict `y`, (rows,), from `x`, (rows, terms).

    `weights`, (fits, clusters), says how often each cluster counts in each fit.
    """
    grams = np.zeros((weights.shape[1], x.shape[1], x.shape[1]))
    moments = np.zeros(grams.shape[:2])
    np.add.at(grams, clusters, x[:, :, None] * x[:, None, :])
    np.add.at(moments, clusters, x * y[:, None])
    inverses = np.linalg.pinv(np.tensordot(weights, grams, 1), rcond=1e-10, hermitian=True)
    return np.asarray(np.einsum("bij,bj->bi", inverses, weights @ moments))


def bootstrap_fits(x: Floats, y: Floats, clusters: Ints, seed: int) -> Floats:
    """The coefficients on the data and then on each resample, (1 + resamples, terms)."""
    count = int(clusters.max()) + 1
    return clustered_fits(x, y, clusters, np.vstack([np.ones(count), *resamples(count, seed)]))
