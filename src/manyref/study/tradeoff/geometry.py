"""Where outputs lie between two references, and which of them trade accuracy for diversity."""

from bisect import bisect_left

import numpy as np

from manyref.stats.types import Floats, Ints

MOST_OPTIONS = 6
_GRAIN = 1e-3  # cosines closer than this count as equal


def signed_distances(points: Floats, first: Floats, second: Floats) -> Floats:
    """Return how far each point is from the plane midway between `first` and `second`.

    `points` is (points, dimensions). The distance is positive for a point that is nearer to
    `second`.
    """
    squares = [((points - reference) ** 2).sum(axis=1) for reference in (first, second)]
    return np.asarray((squares[0] - squares[1]) / (2 * np.linalg.norm(first - second)))


def bands(distances: Floats, tolerance: float) -> list[Ints]:
    """Split positions into the fewest bands whose distances lie within `tolerance` of a common value."""
    order = np.argsort(distances, kind="stable")
    ordered, found, start = distances[order], [], 0
    while start < len(order):
        stop = int(np.searchsorted(ordered, ordered[start] + 2 * tolerance, side="right"))
        found.append(order[start:stop])
        start = stop
    return found


def trading_off(accuracy: Floats, diversity: Floats) -> Ints:
    """Return the positions of the most outputs of which none beats another on both measures.

    They are in order from the most diverse to the least, and so from the least accurate to the
    most.
    """
    up, down = (np.round(values / _GRAIN).tolist() for values in (accuracy, diversity))
    # This finds the longest run of rising accuracy, in order of falling diversity. For each length
    # so far, it keeps the chain that ends in the lowest accuracy, and that accuracy.
    chains: list[tuple[int, ...]] = []
    ends: list[float] = []
    for n in sorted(range(len(up)), key=lambda n: (-down[n], -up[n])):
        length = bisect_left(ends, up[n])
        before = chains[length - 1] if length else ()
        ends[length : length + 1] = [up[n]]
        chains[length : length + 1] = [(*before, n)]
    return np.array(chains[-1], dtype=np.int64)


def thinned(chain: Ints) -> Ints:
    """Choose at most MOST_OPTIONS outputs, spread evenly over a chain."""
    spread = np.linspace(0, len(chain) - 1, min(len(chain), MOST_OPTIONS))
    return np.asarray(chain[spread.round().astype(int)])
