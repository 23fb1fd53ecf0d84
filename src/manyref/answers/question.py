"""A question with its right answers, which says what an output answers and whether that is right."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from manyref.answers.final import readings
from manyref.answers.marks import enclosed_answers, find_marks
from manyref.answers.markup import plain
from manyref.answers.mentions import YES_OR_NO, Kind
from manyref.answers.values import LONGEST, Value, same_value, value_of
from manyref.runtime.errors import InputError

_PATTERN_SECONDS = 10  # for one output
_OPTION = re.compile(r"(?:^|(?<=\s))\(?([A-J])[.):] +(.+?)(?=,?\s+\(?[A-J][.):] |\s*$)", re.M)
_LETTER = re.compile(r"(?:[Oo]ption )?\(?([A-Ja-d])[.)]?|\(?([A-J])\) .+")
_ORDER_MATTERS = re.compile(
    r"\b(?:sort|arrange|rank|(?<!any )order\b(?! to)|ascending|descending|respectively)", re.I
)


class Verdict(NamedTuple):
    """An output's final answer, which is None if it gives none, and whether it is right."""

    answer: Value | None
    correct: bool


class Question:
    """A question and its right answers.

    The references show what kind of answer to look for, but never where an output has it.
    """

    def __init__(self, references: Sequence[str], source: str, pattern: str | None) -> None:
        self._source, self._pattern = source[-LONGEST:], pattern
        self._options = _options(self._source)
        self._ordered = bool(_ORDER_MATTERS.search(self._source))
        if self._options:  # an answer that repeats an option does not just repeat the question
            self._source = _OPTION.sub("", self._source)
        self._right: dict[Kind, list[Value]] = {}
        for reference in sorted(references):
            kind, value = self._reference(reference)
            self._right.setdefault(kind, []).append(value)

    def judge(self, output: str) -> Verdict:
        """Find an output's final answer, and hold it against the references."""
        answer = None
        for kind, right in self._right.items():
            found = [value for value in self._values(output, kind) if value.key]
            if any(self.same(wanted, value) for value in found for wanted in right):
                return Verdict(found[-1], correct=True)
            if found and answer is None:
                answer = found[-1]
        return Verdict(answer, correct=False)

    def same(self, reference: Value, answer: Value) -> bool:
        """Whether two answers to this question are equal."""
        return same_value(reference, answer, self._ordered)

    def _reference(self, reference: str) -> tuple[Kind, Value]:
        """The kind and value of a reference: a bare answer, or a worked solution that marks one."""
        if self._pattern and (whole := compiled(self._pattern).fullmatch(reference.strip())):
            reference = _captured(whole)
        elif boxes := enclosed_answers(reference):
            reference = boxes[-1].text
        elif marks := find_marks(reference):
            reference = marks[-1].text
        if letter := _LETTER.fullmatch(plain(reference[:LONGEST])):
            return "choice", value_of(letter[1] or letter[2])
        value = value_of(reference)
        if option := self._option(value):
            return "choice", option
        if value.items and not value.is_mathematical:
            return "choice", value
        if value.key in YES_OR_NO:
            return "yes-no", value_of(YES_OR_NO[value.key])
        is_time_or_range = re.fullmatch(r"\d+[-:]\d+", plain(reference[:LONGEST]))
        return "math" if value.is_mathematical or is_time_or_range else "words", value

    def _values(self, output: str, kind: Kind) -> list[Value]:
        """The readings of an output's final answer. An option's text becomes its letter."""
        if kind == "choice" and not self._pattern and (option := self._named_option(output)):
            return [option]
        if self._pattern:
            values = [value_of(answer) for answer in _matches(self._pattern, output)[-1:]]
        else:
            values = list(map(value_of, readings(output, kind, self._source)))
        if kind == "yes-no":
            return [value_of(YES_OR_NO[v.key]) if v.key in YES_OR_NO else v for v in values]
        if kind != "choice" or not self._options:
            return values
        if not values and not self._pattern:  # it may give an option's text, and not its letter
            wordy = not all(option.is_mathematical for option in self._options.values())
            values = self._values(output, "words" if wordy else "math")
        return [v if v.key in self._options else self._option(v) or v for v in values]

    def _named_option(self, output: str) -> Value | None:
        """The option whose text is the whole output, or the marked answer that ends it.

        That outweighs any letters in the output, which may be variables or part of that text.
        """
        marks = find_marks(output) if self._options else []
        if len(marks) == 1 and marks[0].end >= len(output.rstrip("$.*\\])\n ")):
            is_offered = re.search(r"\bor\W*$", output[: marks[0].start])
            output = output if is_offered else marks[0].text
        value = value_of(output)
        return None if value.key in self._options else self._option(value)

    def _option(self, value: Value) -> Value | None:
        """The letter of the one option that says this, if the source lists options."""
        letters = [letter for letter, text in self._options.items() if self.same(text, value)]
        return value_of(letters[0]) if len(letters) == 1 else None


@functools.lru_cache(maxsize=64)
def compiled(pattern: str) -> "regex.Pattern[str]":
    """Compile a user's own pattern, and refuse one that is not valid."""
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise InputError(f"pattern={pattern} is not a valid regular expression: {error}.") from None


def _matches(pattern: str, output: str) -> list[str]:
    try:
        found = compiled(pattern).finditer(output, timeout=_PATTERN_SECONDS)
        return [_captured(match) for match in found if match[0]]
    except TimeoutError:
        raise InputError(
            f"pattern={pattern} took over {_PATTERN_SECONDS} s on the output {output!r:.60}. "
            "Write it without a repeat inside a repeat."
        ) from None


def _captured(match: "regex.Match[str]") -> str:
    """The first group that took part, or the whole match if there is none."""
    return str(next((group for group in match.groups() if group is not None), match[0]))


def _options(source: str) -> dict[str, Value]:
    """The options of a multiple-choice question by their letters. Of several lists, the last."""
    options: dict[str, Value] = {}
    for letter, text in _OPTION.findall(source):
        if letter == "A":
            options = {}
        if ord(letter) - ord("A") == len(options):
            options[letter.lower()] = value_of(text)
    return options if len(options) > 1 else {}
