"""How many raters a study needs, and how long each takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import NamedTuple

from manyref.runtime.errors import plural
from manyref.study.groups import Group, OptionGroup
from manyref.study.wording import Wording

_BYTES_PER_MINUTE = 1200  # of UTF-8, which is about 200 English words or 400 Chinese characters
_MINUTES_PER_NUMBER = 0.08
_MINUTES_TO_START = 2  # for the consent, the instructions and the practice
_LONG_VISIT = 60  # minutes
_PROLIFIC_SHORT_STUDY = 5  # minutes. In a shorter study, one failed check allows a rejection


def reading_minutes(texts: Sequence[str]) -> float:
    """Estimate how many minutes it takes to read these texts once."""
    return sum(len(text.encode()) for text in texts) / _BYTES_PER_MINUTE


def group_minutes(groups: Sequence[Group], criteria: int) -> float:
    """Estimate how many minutes a rater needs for the average group, with this many criteria."""
    minutes = []
    for group in groups:
        texts = [group.source or ""]
        if isinstance(group, OptionGroup):
            texts += [*group.earlier, *(option.text for option in group.options)]
        else:
            texts += group.shown_references
            texts += [text for option in group.options for text in option.outputs]
        minutes.append(reading_minutes(texts) + _MINUTES_PER_NUMBER * len(group.options) * criteria)
    return mean(minutes) if minutes else 0


class Workload(NamedTuple):
    """How many raters must finish a study, and how much work each of them has."""

    raters: int
    groups_each: int
    minutes_each: int

    @classmethod
    def of(cls, groups: Sequence[Group], wording: Wording) -> "Workload":
        """Work out what these groups need under the quotas in study.toml."""
        each = min(wording.groups_per_rater, len(groups))
        raters = math.ceil(len(groups) * wording.raters_per_group / each) if groups else 0
        minutes = _MINUTES_TO_START + each * group_minutes(groups, len(wording.criteria))
        return cls(raters, each, math.ceil(minutes))

    def __str__(self) -> str:
        return (
            f"The study needs {plural(self.raters, 'rater')}. Each rates up to "
            f"{plural(self.groups_each, 'group')}, in about {self.minutes_each} minutes."
        )


@dataclass
class Plan:
    """What a researcher is told about a new study.

    `lines` say what the study needs and could detect, and `warnings` why it may give no answer.
    """

    lines: list[str]
    warnings: list[str]
    notes: list[str] = field(default_factory=list)  # on what was left out of the study

    @classmethod
    def of(cls, groups: Sequence[Group], wording: Wording) -> "Plan":
        """Start a plan with the workload, which both kinds of study report in the same way."""
        workload = Workload.of(groups, wording)
        return cls([str(workload)], list(workload_warnings(workload, wording)))


def workload_warnings(workload: Workload, wording: Wording) -> Iterator[str]:
    """Yield a warning for each problem with the quotas in study.toml."""
    if workload.minutes_each > _LONG_VISIT:
        yield (
            f"A visit of {workload.minutes_each} minutes is too long for people to read with care. "
            "Show fewer or shorter outputs, or lower groups_per_rater in study.toml."
        )
    if wording.check_every:
        checks = math.ceil(workload.groups_each / wording.check_every)
        if 0 < checks <= wording.max_failed_checks:
            yield (
                f"A rater sees only {plural(checks, 'attention check')} and is allowed to fail "
                f"{wording.max_failed_checks}, so no careless rater can be caught. Lower check_every in study.toml."
            )
        is_long = workload.minutes_each >= _PROLIFIC_SHORT_STUDY
        if wording.completion_code and not wording.max_failed_checks and is_long:
            yield (
                "Prolific allows a rejection only after two failed checks in a study of five "
                "minutes or more. Set max_failed_checks to 1 in study.toml."
            )
