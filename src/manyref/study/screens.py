"""What a rater sees for one criterion of one task, and what their form means."""

import random
from collections.abc import Mapping
from dataclasses import dataclass

from manyref.data.cells import as_number
from manyref.runtime.errors import InputError
from manyref.study.store import Task
from manyref.study.wording import Wording

LOWEST, HIGHEST = 0.001, 1_000_000


@dataclass
class Screen:
    """Texts only: no score, distance or id of a group. `cards` are in the order shown."""

    source: str | None
    earlier: list[str]
    standard: str
    cards: list[str]
    _order: list[int]
    _expected: int | None  # what an attention check asks for; it is the last option

    @classmethod
    def of(cls, task: Task, wording: Wording) -> "Screen":
        """The same every time for one task and criterion."""
        if group := task.group:
            texts, source, earlier = (
                [option.text for option in group.options],
                group.source,
                group.earlier,
            )
            standard = group.references[min(wording.standard_reference, len(group.references)) - 1]
        else:
            practice = wording.practice
            texts, source, earlier, standard = (
                list(practice["options"]),
                practice["source"],
                [practice["fixed"]],
                practice["standard"],
            )
        rng, expected = random.Random(task.seed), None
        order = rng.sample(range(len(texts)), len(texts))
        if task.checked and task.criterion == rng.choice(list(wording.criteria)):
            expected = rng.choice([n for n in range(11, 90) if n % 5])
            order.insert(rng.randint(0, len(texts)), len(texts))
            texts.append(f"To show that you are reading, type {expected} for this one.")
        return cls(source, earlier, standard, [texts[n] for n in order], order, expected)

    def read(self, form: Mapping[str, str]) -> tuple[list[float], bool | None]:
        """The ratings in the options' own order, and whether an attention check was passed."""
        ratings = [0.0] * len(self.cards)
        for place, option in enumerate(self._order, 1):
            try:
                ratings[option] = as_number(form.get(f"rating-{place}"))
            except InputError:
                ratings[option] = 0
            if not LOWEST <= ratings[option] <= HIGHEST:
                raise InputError(
                    f"Answer {place} needs a positive number, such as 80 or 150, up to {HIGHEST}."
                )
        return (
            (ratings, None)
            if self._expected is None
            else (ratings[:-1], ratings[-1] == self._expected)
        )
