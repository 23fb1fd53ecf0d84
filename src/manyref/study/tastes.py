"""Simulated raters: what they like, and the numbers that they type."""

from collections.abc import Sequence

import numpy as np

from manyref.stats.types import Floats
from manyref.study.folder import Kind
from manyref.study.groups import Group
from manyref.study.ratings import Item
from manyref.study.tradeoff.analysis import geometry_of
from manyref.study.wording import Wording

_SHIFT = 1.5  # how fast the weight of accuracy rises with |d|


def items_of(groups: Sequence[Group]) -> list[Item]:
    """Every option of every group."""
    return [(group, option) for group in groups for option in range(len(group.options))]


def turning_taste(items: Sequence[Item], boundary: float) -> Floats:
    """How much each option is liked by raters who turn from diversity to accuracy at this |d|."""
    accuracy, diversity, far = geometry_of(items)
    share = 0.5 + _SHIFT * (far - boundary)
    return np.asarray(share * accuracy + (1 - share) * diversity)


def by_group(groups: Sequence[Group], taste: Floats) -> dict[str, Floats]:
    """A value per item as z-scores, split by the id of the group."""
    scores = (taste - taste.mean()) / (taste.std() or 1)
    ends = np.cumsum([len(group.options) for group in groups])
    return dict(zip((group.id for group in groups), np.split(scores, ends[:-1]), strict=True))


class SimulatedRater:
    """A rater with a level and a spread of their own. `noise` is relative to a taste's spread."""

    def __init__(self, wording: Wording, noise: float, rng: np.random.Generator) -> None:
        self._wording, self._noise, self._rng = wording, noise, rng
        self._level, self._spread = rng.normal(0, 0.3), rng.uniform(0.2, 0.5)

    def rate(self, liking: Floats) -> list[float]:
        """The numbers for one screen, given how much each option is liked."""
        felt = self._level + self._spread * (liking + self._rng.normal(0, self._noise, len(liking)))
        if self._wording.kind is Kind.COMPARISON:
            return list(map(float, 100 / (1 + np.exp(-felt))))
        return list(map(float, self._wording.standard * np.exp(felt)))
