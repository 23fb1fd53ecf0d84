"""Simulated raters: what they like, and the numbers that they type."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from manyref.stats.types import Floats
from manyref.study.folder import Kind
from manyref.study.groups import Group
from manyref.study.ratings import Item
from manyref.study.records import Rating
from manyref.study.tradeoff.analysis import geometry_of
from manyref.study.wording import Wording
from manyref.study.workload import Workload

_SHIFT = 1.5  # how fast the weight of accuracy rises with |d|


def items_of(groups: Sequence[Group]) -> list[Item]:
    """List every option of every group."""
    return [(group, option) for group in groups for option in range(len(group.options))]


def turning_taste(items: Sequence[Item], boundary: float) -> Floats:
    """Return how much each item is liked by raters whose preference turns at the distance `boundary`.

    They favour diversity in options that lie nearer to the plane than that, and otherwise accuracy.
    """
    accuracy, diversity, far = geometry_of(items)
    share = 0.5 + _SHIFT * (far - boundary)
    return np.asarray(share * accuracy + (1 - share) * diversity)


def simulated_ratings(
    groups: Sequence[Group], wording: Wording, tastes: Mapping[str, Floats], noise: float, seed: int
) -> Iterator[Rating]:
    """Yield the ratings of as many simulated raters as the study needs, one rater after another.

    For each criterion to be rated, `tastes` says how much every option is truly liked, (items,).
    `noise` is the error in a rating, as a multiple of the standard deviation of those values.
    """
    rng = np.random.default_rng(seed)
    ends = np.cumsum([len(group.options) for group in groups])
    likings = {
        criterion: np.split((taste - taste.mean()) / (taste.std() or 1), ends[:-1])
        for criterion, taste in tastes.items()
    }
    queue = rng.permutation(len(groups)).tolist() * wording.raters_per_group
    each = Workload.of(groups, wording).groups_each
    for rater, start in enumerate(range(0, len(queue), each), 1):
        # Raters differ in how generous they are, and in how much of the scale they use.
        level, spread = rng.normal(0, 0.3), rng.uniform(0.2, 0.5)
        for n in queue[start : start + each]:
            for criterion, liking in likings.items():
                felt = level + spread * rng.normal(liking[n], noise)
                for option, value in enumerate(_on_the_scale(felt, wording).tolist()):
                    yield Rating(rater, groups[n], option, criterion, value, excluded=False)


def _on_the_scale(felt: Floats, wording: Wording) -> Floats:
    """Turn impressions around 0 into the numbers that this kind of study asks raters to type."""
    if wording.kind is Kind.COMPARISON:
        return np.asarray(100 / (1 + np.exp(-felt)))
    return np.asarray(wording.standard * np.exp(felt))
