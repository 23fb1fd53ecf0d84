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
from manyref.quality.gold import final_part, is_gold
from manyref.quality.recommended import JUNK, Sensible
from manyref.runtime.errors import InputError
from manyref.scoring.families import ALIKENESS
from manyref.scoring.recipe import Builder, Recipe
from manyref.scoring.scorer import Scorer
from manyref.scoring.settings import Settings
from manyref.stats.types import Floats
from manyref.text.language import STOP_WORDS
from manyref.text.words import words_of

_OPEN_TASK = 6  # so many different references show that there are more right answers than they list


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
        self._cannot_check_facts = quality.cls is Sensible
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
        qualities = found.per_output(found.metrics[0]).arrays()
        if self._weight == 0:
            return [
                Earnings(g.outputs, q, q, np.nan) for g, q in zip(groups, qualities, strict=True)
            ]
        labels, modes = found.per_output(found.metrics[1]).arrays(), found.values(found.metrics[1])
        return [
            Earnings(
                groups[n].outputs, quality, self._rewards(scored, quality, labels[n]), modes[n]
            )
            for n, (scored, quality) in enumerate(zip(found.run.systems[0], qualities, strict=True))
        ]

    def _rewards(self, group: Example, quality: Floats, labels: Floats) -> Floats:
        """The reward of each output. Outputs with equal `labels` give the same answer."""
        if np.isnan(quality).any():
            return np.full(len(quality), np.nan)
        answers = _gold_answers(group.references)
        rewards = quality
        if answers != 1:  # where one answer is right, a new one is no better for being new
            rewards = quality * (1 - self._weight + self._weight * _shares(quality, labels))
        if 0 < answers < _OPEN_TASK and self._cannot_check_facts:
            rewards = (rewards + _correctness(group)) / 2
        return rewards

    def close(self) -> None:
        """Let go of the models."""
        self._scorer.close()


def places_by_key(keys: Iterable[Hashable]) -> list[list[int]]:
    """For each distinct key, in order of first appearance, the positions at which it stands."""
    places: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return list(places.values())


def _shares(quality: Floats, labels: Floats) -> Floats:
    """For each output, 1 over the number of outputs that give its answer.

    Junk gets 0, so it earns less than an answer, however often that answer is repeated.
    """
    shares, is_answer = np.zeros(len(quality)), quality >= JUNK
    _, modes, sizes = np.unique(labels[is_answer], return_inverse=True, return_counts=True)
    shares[is_answer] = 1 / sizes[modes]
    return shares


def _gold_answers(references: Sequence[str]) -> int:
    """The number of different short answers among some references, or 0 if any is a longer text.

    References that share a word, as "Obama" and "Barack Obama" do, are names of one answer.
    """
    answers = list(map(final_part, references))
    if not all(map(is_gold, answers)):
        return 0
    words = [set(words_of(answer)) - STOP_WORDS or {answer} for answer in sorted(answers, key=len)]
    return sum(1 for n, own in enumerate(words) if all(map(own.isdisjoint, words[:n])))


def _correctness(group: Example) -> Floats:
    """The value of `correct` for each output."""
    from manyref.answers.question import Question  # slow to import

    question = Question(group.references, group.source or "", pattern=None)
    return np.array([1.0 if question.judge(text).correct else 0.0 for text in group.outputs])
