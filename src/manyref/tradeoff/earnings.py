"""What each output earns among those for its prompt. Rewards and preference pairs both use it."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np

from manyref.data.example import Example
from manyref.metrics.base import Metric
from manyref.metrics.modes import Modes
from manyref.metrics.qualities import UnitMean
from manyref.quality.column import column_values
from manyref.quality.recommended import JUNK
from manyref.runtime.errors import InputError
from manyref.scoring.families import ALIKENESS
from manyref.scoring.recipe import Builder, Recipe
from manyref.scoring.scorer import Scorer
from manyref.scoring.settings import Settings
from manyref.stats.types import Floats


class Earnings(NamedTuple):
    """What one prompt's outputs earn. Each array is (outputs,), with NaN where there is no value."""

    outputs: tuple[str, ...]
    quality: Floats  # from 0 to 1
    rewards: Floats
    modes: float  # the number of different answers; NaN if diversity has no weight


class Earner:
    """Scores groups of outputs by one quality and one alikeness, and holds their models."""

    def __init__(
        self, quality: Recipe, weight: float, encoder: str | None, **settings: Unpack[Settings]
    ) -> None:
        if not 0 <= weight <= 1:
            raise InputError(f"the weight of diversity must be from 0 to 1, and is {weight}.")
        recipes = [Recipe(UnitMean, {"name": "quality", "label": "quality", "quality": quality})]
        if weight > 0:
            alikeness = ALIKENESS.with_options({"encoder": str(encoder)} if encoder else {})
            fields = {"name": "modes", "label": "modes", "quality": quality, "sameness": alikeness}
            recipes.append(Recipe(Modes, fields))
        self._weight, self._scorer = weight, Scorer.for_one_call(recipes, **settings)
        self.rating: Metric = Builder().metric(recipes[0])  # says what the quality needs and reads
        self.doubt: str | None = None  # once it has scored: why the quality cannot be trusted
        self.notes: list[str] = []  # on the latest groups

    def pooled(self, examples: Sequence[Example]) -> Example:
        """One example with the outputs of several that have the same prompt."""
        columns = {
            name: [value for example in examples for value in column_values(example, name)]
            for name in self.rating.columns
        }
        outputs = tuple(text for example in examples for text in example.outputs)
        return replace(examples[0], outputs=outputs, columns=columns)

    def earnings(self, groups: Sequence[Example]) -> list[Earnings]:
        """What the outputs of each group earn."""
        found = self._scorer.measure([groups])
        self.doubt, self.notes = found.metrics[0].doubt, found.run.notes
        each = [found.per_output(metric).arrays() for metric in found.metrics]
        counts, earned = found.values(found.metrics[-1]), []
        for n, quality in enumerate(each[0]):
            rewards, modes = quality, np.nan
            if self._weight > 0:
                rewards, modes = _rewards(quality, each[1][n], self._weight), float(counts[n])
            earned.append(Earnings(groups[n].outputs, quality, rewards, modes))
        return earned

    def close(self) -> None:
        """Let go of the models."""
        self._scorer.close()


def places_by_key(keys: Iterable[Hashable]) -> list[list[int]]:
    """For each distinct key, in order of first appearance, the positions at which it stands."""
    places: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return list(places.values())


def _rewards(quality: Floats, labels: Floats, weight: float) -> Floats:
    """Each output keeps 1 - weight of its quality, and shares the rest with its answer's repeats.

    Both arrays are (outputs,), and outputs with one label are one answer. Junk has no share, so it
    earns less than an answer however often that is repeated. If any output has no quality, the
    group has no labels and so no rewards.
    """
    if np.isnan(quality).any():
        return np.full(len(quality), np.nan)
    shares, is_answer = np.zeros(len(quality)), quality >= JUNK
    _, modes, sizes = np.unique(labels[is_answer], return_inverse=True, return_counts=True)
    shares[is_answer] = 1 / sizes[modes]
    return quality * (1 - weight + weight * shares)
