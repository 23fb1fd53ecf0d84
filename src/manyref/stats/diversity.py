"""Maximum diversity (Leinster and Meckes 2016), and the overall score built on it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress

import numpy as np

from manyref.stats.types import Floats

# Gives the similarity of each item of one list to each of another. Its matrix over any items must be
# non-negative and positive semi-definite, with 1 on the diagonal.
Kernel = Callable[[Sequence[int], Sequence[int]], Floats]

_SLACK = 1e-9


def _weighting(similarities: Floats) -> Floats:
    """The weights w >= 0 that minimise w'Zw / 2 - sum(w), where Z is the matrix of similarities.

    Their sum is the maximum diversity, which is 1 over the least p'Zp of any distribution p.
    """
    from scipy.optimize import nnls  # slow to import

    values, vectors = np.linalg.eigh(similarities)
    system = np.vstack([(vectors * np.sqrt(values.clip(0))).T, np.ones(len(values))])
    solution = nnls(system, np.append(np.zeros(len(values)), 1), maxiter=30 * len(values))[0]
    return np.asarray(solution / (1 - solution.sum()))


def growing_diversity(kernel: Kernel, items: Sequence[int]) -> Iterator[float]:
    """Yield the maximum diversity of the first item, of the first two, and so on.

    Only the items that carry weight enter each solution, so many similar items cost little.
    """
    support, weights = [items[0]], np.ones(1)
    yield 1.0
    for count in range(1, len(items)):
        candidates = items[count : count + 1]
        # An item adds diversity only if it is less than fully explained by those with weight.
        while (explained := kernel(candidates, support) @ weights).min() < 1 - _SLACK:
            grown = [*support, candidates[int(explained.argmin())]]
            solved = _weighting(kernel(grown, grown))
            if solved.sum() <= weights.sum():  # the gain was only rounding
                break
            support, weights = list(compress(grown, solved > 0)), solved[solved > 0]
            candidates = items[: count + 1]
        yield float(weights.sum())


def maximum_diversity(kernel: Kernel, items: Sequence[int], cap: float = np.inf) -> float:
    """The effective number of different items, from 1 to their number, or `cap` if that is less."""
    for diversity in growing_diversity(kernel, items):
        if diversity >= cap:
            return cap
    return diversity


def useful_diversity(kernel: Kernel, items: Sequence[int], quality: Floats, cap: float) -> float:
    """How diverse the good items are, from 0 to 1. `quality` has one value per item.

    For each threshold from 0 to 1, take the maximum diversity of the items whose quality reaches
    it, as a share of `cap`. The result is the mean of that share over all thresholds.
    """
    order = [n for n in np.argsort(-quality).tolist() if quality[n] > 0]
    if not order:
        return 0.0
    total = reached = 0.0
    diversities = growing_diversity(kernel, [items[n] for n in order])
    for n, diversity in zip(order, diversities, strict=True):
        total += quality[n] * (min(diversity, cap) - reached)
        if (reached := diversity) >= cap:
            break
    return total / cap


def overall_score(mean_quality: Floats, useful: Floats, weight: float | Floats) -> Floats:
    """The weighted mean of mean quality and useful diversity, with `weight` on the second."""
    return (1 - weight) * mean_quality + weight * useful
