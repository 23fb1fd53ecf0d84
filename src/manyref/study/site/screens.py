"""The screen that a rater sees for one criterion of one task, and reading the numbers typed on it."""

import hashlib
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from manyref.data.cells import as_number
from manyref.runtime.errors import InputError
from manyref.study.folder import Kind
from manyref.study.groups import Group, OptionGroup, SetGroup
from manyref.study.store import Answer, Task
from manyref.study.wording import Wording

_HEADINGS = {
    "system": "Instructions that the answers had to follow",
    "assistant": "Earlier reply",
    "tool": "Result of a tool",
}
_CHECK_NUMBERS = [n for n in range(11, 90) if n % 5]  # nobody types these out of habit


class Scale(NamedTuple):
    """The range of numbers that a rater may type, and the message for a number outside it."""

    lowest: float
    highest: float
    remedy: str


SCALES = {
    Kind.TRADEOFF: Scale(0.001, 1_000_000, "needs a number above 0, such as 80 or 150."),
    Kind.COMPARISON: Scale(0, 100, "needs a number from 0 to 100."),
}


class Content(NamedTuple):
    """The texts of a screen. They never include a system's name, a score or the id of a group."""

    context: list[tuple[str, str]]  # the texts that the options answer, each with its heading
    references: list[str]  # in a trade-off study, only the standard
    options: list[list[str]]  # each option's texts, in the group's order


@dataclass
class Screen:
    """One page of ratings. `cards` are the options in the order shown, with any attention check among them."""

    content: Content
    cards: list[list[str]]
    key: str  # a hash that tells this screen from every other
    _scale: Scale
    _order: list[int]  # each card's option. The attention check comes after the last option
    _expected: int | None  # the number that the attention check asks for

    @classmethod
    def of(cls, task: Task, wording: Wording) -> "Screen":
        """Make the screen of a task.

        The task's seed fixes the order and the check, so a reload changes nothing.
        """
        content = _content(task.group, wording) if task.group else _practice(wording)
        options, rng, expected = list(content.options), random.Random(task.seed), None
        order = rng.sample(range(len(options)), len(options))
        if task.checked and task.criterion == rng.choice(list(wording.criteria)):
            expected = rng.choice(_CHECK_NUMBERS)
            order.insert(rng.randint(0, len(options)), len(options))
            options.append([f"To show that you are reading, type {expected} for this one."])
        cards = [options[n] for n in order]
        key = hashlib.sha256(ascii((task.seed, task.criterion, cards)).encode()).hexdigest()[:16]
        return cls(content, cards, key, SCALES[wording.kind], order, expected)

    def faults(self, form: Mapping[str, str]) -> dict[int, str]:
        """Return a message for each card whose number is not valid, by the card's place from 1."""
        return {
            place: self._scale.remedy
            for place, number in enumerate(self._numbers(form), 1)
            if not self._scale.lowest <= number <= self._scale.highest
        }

    def read(self, form: Mapping[str, str]) -> Answer:
        """Read the answer from a form that has no faults."""
        by_option = sorted(zip(self._order, self._numbers(form), strict=True))
        ratings = [rating for _, rating in by_option]
        if self._expected is None:
            return Answer(ratings)
        return Answer(ratings[:-1], ratings[-1] == self._expected)

    def _numbers(self, form: Mapping[str, str]) -> list[float]:
        """Return the number that was typed for each card, or NaN where the text is no number."""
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
        options = [option.text for option in group.options]
        return _tradeoff_content(group.source, group.earlier, standard, options)
    references = group.shown_references if wording.show_references else []
    return Content(_request(group), references, [each.outputs for each in group.options])


def _request(group: SetGroup) -> list[tuple[str, str]]:
    """Return each message of the chat under a heading that says who wrote it, or else the source."""
    if group.messages:
        return [(_HEADINGS.get(role, "Request"), text) for role, text in group.messages]
    return [("Request", group.source)] if group.source else []


def _practice(wording: Wording) -> Content:
    practice = wording.practice
    if wording.kind is Kind.COMPARISON:
        return Content([("Request", practice["source"])], [], practice["options"])
    source, earlier = practice["source"], [practice["fixed"]]
    return _tradeoff_content(source, earlier, practice["standard"], practice["options"])


def _tradeoff_content(
    source: str | None, earlier: list[str], standard: str, options: list[str]
) -> Content:
    context = [("Context", source)] if source else []
    context += [("Earlier answer", text) for text in earlier]
    return Content(context, [standard], [[text] for text in options])
