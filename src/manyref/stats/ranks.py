"""Statistics of order, for many resamples at once.

`x` and `y` are (items,). `weights`, (resamples, items), says how often each item counts in each
resample. Each statistic gives one value per resample.
"""

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.stats.correlation import pearson
from manyref.stats.types import Floats, Ints


def spearman(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Spearman's rho. NaN where either side is constant."""
    return pearson(_midranks(x, weights), _midranks(y, weights), weights)


def kendall(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Kendall's tau-b. NaN where either side is constant."""
    agree, disagree, ordered_by_y = _pair_counts(x, y, weights)
    return _share(agree - disagree, np.sqrt(_ordered_pairs(_totals(x, weights)[0]) * ordered_by_y))


def pairwise_accuracy(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Of the pairs that `y` orders, the share that `x` orders alike. A tie in `x` is wrong."""
    agree, _, ordered_by_y = _pair_counts(x, y, weights)
    return _share(agree, ordered_by_y)


def wmt_tau(x: Floats, y: Floats, weights: Floats) -> Floats:
    """WMT's (agreeing - disagreeing) / pairs, where a tie in `x` disagrees."""
    return 2 * pairwise_accuracy(x, y, weights) - 1


def _share(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)


def _totals(values: Floats, weights: Floats) -> tuple[Floats, Ints]:
    """The weight of each distinct value, in rising order, and each item's place in that order."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    order = np.argsort(places, kind="stable")
    return np.add.reduceat(weights[:, order], np.cumsum(counts) - counts, axis=1), places


def _midranks(values: Floats, weights: Floats) -> Floats:
    totals, places = _totals(values, weights)
    ranks: Floats = (totals.cumsum(axis=1) - totals / 2)[:, places]
    return ranks


def _ordered_pairs(totals: Floats) -> Floats:
    """The number of pairs that are not tied, from the weight of each distinct value."""
    pairs: Floats = (totals.sum(axis=1) ** 2 - (totals**2).sum(axis=1)) / 2
    return pairs


def _pair_counts(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Count the pairs that `x` and `y` order alike, those they order oppositely, and all `y` orders."""
    totals, places = _totals(y, weights)
    order = np.argsort(x)
    counts = _concordance(x[order], places[order], np.ascontiguousarray(weights[:, order]))
    return counts[:, 0], counts[:, 1], _ordered_pairs(totals)


@kernel
def _concordance(x: Floats, places: Ints, weights: Floats) -> Floats:
    """Count the agreeing and the disagreeing pairs, (resamples, 2), of items that are sorted by x.

    `places` has each item's rank by y. A Fenwick tree sums the weight of the lower ranks.
    """
    counts = np.zeros((len(weights), 2))
    for row in range(len(weights)):
        tree, level = np.zeros(places.max() + 2), np.zeros(places.max() + 1)
        entered, total = 0, 0.0
        for n in range(len(x)):
            while x[entered] < x[n]:
                weight, node = weights[row, entered], places[entered] + 1
                level[node - 1] += weight
                while node < len(tree):
                    tree[node] += weight
                    node += node & -node
                entered, total = entered + 1, total + weight
            below, node = 0.0, places[n]
            while node:
                below += tree[node]
                node -= node & -node
            counts[row, 0] += weights[row, n] * below
            counts[row, 1] += weights[row, n] * (total - below - level[places[n]])
    return counts
