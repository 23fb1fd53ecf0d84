"""The earth mover's distance between two sets of weighted vectors, solved by POT."""

from typing import Any

import numpy as np
import scipy  # it loads `sparse` when that is first used
from numpy.typing import NDArray

from manyref.stats.types import Floats, Ints

_MOST_CELLS = 1 << 22  # in one table of distances. The solver needs about 40 bytes for each
_ROUTES_PER_ROW = 32  # the most that one round may add
_SLACK = 1e-6  # a route must be cheaper than its price by this much to be worth adding
_NO_LIMIT = 10**9  # on the solver's steps


def distance(left: Floats, right: Floats, supply: Floats, demand: Floats) -> float:
    """The least cost of moving `supply` from the rows of `left` to meet `demand` at `right`'s.

    A problem too large for one table is solved on a few of its routes. The solution puts a price
    on each vector, which shows the routes that could lower the cost. They are added, until there
    are none.
    """
    import ot

    if len(left) * len(right) <= _MOST_CELLS:
        return float(ot.emd2(supply, demand, _distances(left, right), numItermax=_NO_LIMIT))
    routes = _routes_in_order(supply, demand)  # each is a cell of the table, counted row by row
    bargains = _bargains(left, right, (np.zeros(len(left)), np.zeros(len(right))), np.inf)
    while True:
        routes = np.union1d(routes, bargains)
        rows, columns = np.divmod(routes, len(right))
        by_row = np.split(columns, np.flatnonzero(np.diff(rows)) + 1)
        costs = [_distances(left[n : n + 1], right[own])[0] for n, own in enumerate(by_row)]
        table = scipy.sparse.coo_array(
            (np.concatenate(costs), (rows, columns)), (len(left), len(right))
        )
        cost, found = ot.emd2(supply, demand, table, numItermax=_NO_LIMIT, log=True)
        bargains = np.setdiff1d(_bargains(left, right, (found["u"], found["v"]), -_SLACK), routes)
        if not len(bargains):
            return float(cost)


def _distances(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """The Euclidean distances, (left, right)."""
    table: NDArray[Any] = (-2 * left) @ right.T
    table += np.einsum("ij,ij->i", left, left)[:, None]
    table += np.einsum("ij,ij->i", right, right)
    np.sqrt(table.clip(0, out=table), out=table)
    return table


def _routes_in_order(supply: Floats, demand: Floats) -> Ints:
    """Routes that are sure to allow a solution: each row fills the columns that are next in turn."""
    given, needed = np.cumsum(supply)[:-1], np.cumsum(demand)[:-1]
    row_is_spent = np.argsort(np.r_[given, needed]) < len(given)
    return np.cumsum(np.r_[0, np.where(row_is_spent, len(demand), 1)])


def _bargains(left: Floats, right: Floats, prices: tuple[Floats, Floats], below: float) -> Ints:
    """The routes whose distance minus their two prices is under `below`, a few per row and column."""
    # Single precision is twice as fast, and enough to choose routes once the prices are centred.
    level = prices[0].mean()
    givers, takers, of_rows, of_columns = (
        values.astype(np.float32) for values in (left, right, prices[0] - level, prices[1] + level)
    )
    step, count = max(1, _MOST_CELLS // 4 // len(right)), min(_ROUTES_PER_ROW, len(right))
    found, lowest, lowest_rows = [], np.full(len(right), below), np.zeros(len(right), np.int64)
    for start in range(0, len(left), step):
        net = _distances(givers[start : start + step], takers)
        net -= of_rows[start : start + step, None] + of_columns
        columns = net.argpartition(count - 1, axis=1)[:, :count]
        rows, ranks = np.nonzero(np.take_along_axis(net, columns, axis=1) < below)
        found.append((start + rows) * len(right) + columns[rows, ranks])
        lower = net.min(axis=0) < lowest
        lowest[lower], lowest_rows[lower] = net[:, lower].min(0), start + net[:, lower].argmin(0)
    columns = np.flatnonzero(lowest < below)
    return np.concatenate([*found, lowest_rows[columns] * len(right) + columns])
