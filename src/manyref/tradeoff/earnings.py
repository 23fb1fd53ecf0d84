"""What each output earns among those for its prompt. Rewards and preference pairs both use it."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np

from manyref.data.example import Example
from manyref.metrics.base import Metric
from manyref.metrics.modes import Modes
from manyref.metrics.one_answer import OneAnswer
from manyref.metrics.qualities import UnitMean
from manyref.quality.column import column_values
from manyref.quality.gold import final_part, is_gold
from manyref.quality.recommended import JUNK, Sensible
from manyref.runtime.errors import InputError
from manyref.scoring.engine import measure
from manyref.scoring.families import ALIKENESS
from manyref.scoring.measurement import Measurement
from manyref.scoring.recipe import Builder, Recipe
from manyref.scoring.scorer import Scorer
from manyref.scoring.settings import Settings
from manyref.stats.types import Floats, Ints
from manyref.text.language import STOP_WORDS
from manyref.text.words import words_of
from manyref.tradeoff.readability import check_readable

_OPEN_TASK = 6  # so many different references show that there are more right answers than they list


class Earnings(NamedTuple):
    """What one prompt's outputs earn. Each array is (outputs,), and has NaN for a missing value."""

    quality: Floats  # from 0 to 1
    rewards: Floats
    modes: float  # the number of different answers; NaN where that plays no part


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
            recipes.append(Recipe(OneAnswer, {"name": "one answer", "quality": quality}))
        self._weight, self._scorer = weight, Scorer.for_one_call(recipes, **settings)
        self.rating: Metric = Builder().metric(recipes[0])  # says what the quality needs and reads
        self._has_started = False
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
        """What the outputs of each group earn. An output without a quality earns NaN."""
        sees_references = "references" in self.rating.uses
        shown = groups if sees_references else [replace(group, references=()) for group in groups]
        run, metrics = self._scorer.start([shown])
        if not self._has_started:  # one odd batch must not end a long training run
            check_readable(metrics[0], groups)
        self._has_started, self.doubt, self.notes = True, metrics[0].doubt, run.notes

        if self._weight == 0:
            return list(self._earned(measure(metrics, run)))
        quality, modes, one_answer = metrics

        def measured(some: Sequence[Metric], places: Ints) -> Measurement:
            return measure(some, replace(run, systems=[run.systems[0].take(places)]))

        # Where one answer is right, a new answer is no better for being new.
        golds = np.array([_gold_answers(group.references) for group in groups])
        is_closed = golds == 1
        if len(unsure := np.flatnonzero(~is_closed)):
            is_closed[unsure] = measured([one_answer], unsure).values(one_answer) == 1
        earned: dict[int, Earnings] = {}
        for is_included, needed in ((~is_closed, [quality, modes]), (is_closed, [quality])):
            if len(places := np.flatnonzero(is_included)):
                found = measured(needed, places)
                earned.update(zip(places.tolist(), self._earned(found), strict=True))
        if isinstance(screen := quality.parts["quality"], Sensible):  # it cannot check facts
            # However many gold answers a closed prompt has, they are all names of one.
            lists_every_answer = is_closed & (golds > 0)
            if not screen.reading.finds_one_answer:
                lists_every_answer |= (golds > 0) & (golds < _OPEN_TASK)
            for n in np.flatnonzero(lists_every_answer).tolist():
                right = _correctness(run.systems[0][n], groups[n].references)
                earned[n] = earned[n]._replace(rewards=(earned[n].rewards + right) / 2)
        return [earned[n] for n in range(len(groups))]

    def _earned(self, found: Measurement) -> Iterator[Earnings]:
        """Each measured group's earnings. If `modes` was measured, a repeated answer earns less."""
        qualities = found.per_output(found.metrics[0]).arrays()
        if len(found.metrics) == 1:
            yield from (Earnings(quality, quality, np.nan) for quality in qualities)
            return
        labels, counts = found.per_output(found.metrics[1]).arrays(), found.values(found.metrics[1])
        for quality, own, count in zip(qualities, labels, counts.tolist(), strict=True):
            kept = 1 - self._weight + self._weight * _shares(quality, own)
            yield Earnings(quality, quality * kept, count)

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
    if np.isnan(quality).any():  # then the group has no labels
        return np.full(len(quality), np.nan)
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


def _correctness(group: Example, references: Sequence[str]) -> Floats:
    """The value of `correct` for each output."""
    from manyref.answers.question import Question  # slow to import

    question = Question(references, group.source or "", pattern=None)
    return np.array([1.0 if question.judge(text).correct else 0.0 for text in group.outputs])
