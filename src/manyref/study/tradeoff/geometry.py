"""Where outputs lie between two references, and which of them trade accuracy for diversity."""

from bisect import bisect_left

import numpy as np

from manyref.stats.types import Floats, Ints

MOST_OPTIONS = 6
_GRAIN = 1e-3  # cosines closer than this count as equal


def signed_distances(points: Floats, first: Floats, second: Floats) -> Floats:
    """How far each of `points`, (points, dimensions), is from the plane midway between two others.

    A point that is nearer to `second` has a positive distance.
    """
    squares = [((points - reference) ** 2).sum(axis=1) for reference in (first, second)]
    return np.asarray((squares[0] - squares[1]) / (2 * np.linalg.norm(first - second)))


def bands(distances: Floats, tolerance: float) -> list[Ints]:
    """Split outputs into the fewest bands, each within `tolerance` of a common distance."""
    order = np.argsort(distances, kind="stable")
    ordered, found, start = distances[order], [], 0
    while start < len(order):
        stop = int(np.searchsorted(ordered, ordered[start] + 2 * tolerance, side="right"))
        found.append(order[start:stop])
        start = stop
    return found


def trading_off(accuracy: Floats, diversity: Floats) -> Ints:
    """The longest chain of outputs of which none wins on both, from most to least diverse."""
    up, down = (np.round(values / _GRAIN).tolist() for values in (accuracy, diversity))
    ends: list[float] = []  # by length: the least accuracy that ends a chain
    chains: list[tuple[int, ...]] = []  # by length: the chain that has that end
    for n in sorted(range(len(up)), key=lambda n: (-down[n], -up[n])):
        length = bisect_left(ends, up[n])
        ends[length : length + 1] = [up[n]]
        chains[length : length + 1] = [(*(chains[length - 1] if length else ()), n)]
    return np.array(chains[-1], dtype=np.int64)


def thinned(chain: Ints) -> Ints:
    """At most MOST_OPTIONS outputs, spread evenly over a chain."""
    spread = np.linspace(0, len(chain) - 1, min(len(chain), MOST_OPTIONS))
    return np.asarray(chain[spread.round().astype(int)])
