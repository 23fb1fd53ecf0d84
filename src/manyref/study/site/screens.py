"""What a rater sees for one criterion of one task, and what their form means."""

import hashlib
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from manyref.data.cells import as_number
from manyref.runtime.errors import InputError
from manyref.study.folder import Kind
from manyref.study.groups import Group, OptionGroup
from manyref.study.store import Answer, Task
from manyref.study.wording import Wording


class Scale(NamedTuple):
    """The numbers that a rater may type, and what to say about any other."""

    lowest: float
    highest: float
    remedy: str


SCALES = {
    Kind.TRADEOFF: Scale(0.001, 1_000_000, "needs a number above 0, such as 80 or 150."),
    Kind.COMPARISON: Scale(0, 100, "needs a number from 0 to 100."),
}


class Content(NamedTuple):
    """Texts only: no system, score, distance or id of a group."""

    source: str | None
    earlier: list[str]  # the fixed outputs
    references: list[str]  # in a trade-off study, only the standard
    options: list[list[str]]  # each option's texts, in the group's order
    rules: tuple[str, ...] = ()  # the chat's system messages


@dataclass
class Screen:
    """One page of ratings. `cards` are the options in the order shown, with any attention check."""

    content: Content
    cards: list[list[str]]
    key: str  # differs for any other screen
    _scale: Scale
    _order: list[int]  # each card's option; the check counts as one after the last
    _expected: int | None  # what the check asks for

    @classmethod
    def of(cls, task: Task, wording: Wording) -> "Screen":
        """The same every time for one task and criterion."""
        content = _content(task.group, wording) if task.group else _practice(wording)
        options, rng, expected = list(content.options), random.Random(task.seed), None
        order = rng.sample(range(len(options)), len(options))
        if task.checked and task.criterion == rng.choice(list(wording.criteria)):
            expected = rng.choice([n for n in range(11, 90) if n % 5])
            order.insert(rng.randint(0, len(options)), len(options))
            options.append([f"To show that you are reading, type {expected} for this one."])
        cards = [options[n] for n in order]
        key = hashlib.sha256(ascii((task.seed, task.criterion, cards)).encode()).hexdigest()[:16]
        return cls(content, cards, key, SCALES[wording.kind], order, expected)

    def faults(self, form: Mapping[str, str]) -> dict[int, str]:
        """What is wrong with each card's number, by the card's place from 1."""
        return {
            place: self._scale.remedy
            for place, number in enumerate(self._numbers(form), 1)
            if not self._scale.lowest <= number <= self._scale.highest
        }

    def read(self, form: Mapping[str, str]) -> Answer:
        """The answer in a form that has no faults."""
        ratings = [
            rating for _, rating in sorted(zip(self._order, self._numbers(form), strict=True))
        ]
        if self._expected is None:
            return Answer(ratings)
        return Answer(ratings[:-1], ratings[-1] == self._expected)

    def _numbers(self, form: Mapping[str, str]) -> list[float]:
        """The number typed for each card, or NaN."""
        numbers = []
        for place in range(1, len(self.cards) + 1):
            try:
                numbers.append(as_number(form.get(f"rating-{place}")))
            except InputError:
                numbers.append(math.nan)
        return numbers


def _content(group: Group, wording: Wording) -> Content:
    if isinstance(group, OptionGroup):
        standard = group.references[min(wording.standard_reference, len(group.references)) - 1]
        options = [[option.text] for option in group.options]
        return Content(group.source, group.earlier, [standard], options)
    references = group.shown_references if wording.show_references else []
    rules = tuple(message.content for message in group.messages or () if message.role == "system")
    return Content(group.source, [], references, [each.outputs for each in group.options], rules)


def _practice(wording: Wording) -> Content:
    practice = wording.practice
    if wording.kind is Kind.COMPARISON:
        return Content(practice["source"], [], [], practice["options"])
    options = [[text] for text in practice["options"]]
    return Content(practice["source"], [practice["fixed"]], [practice["standard"]], options)
