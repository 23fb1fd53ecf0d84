"""Deciding what an output's final answer to a question is, and whether that answer is right."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

from manyref.answers.dates import Date, given_date, wanted_date
from manyref.answers.final import readings
from manyref.answers.marks import enclosed_answers, find_marks
from manyref.answers.markup import plain
from manyref.answers.mentions import YES_OR_NO, Kind
from manyref.answers.naming import Naming
from manyref.answers.replies import Reply
from manyref.answers.values import LONGEST, Value, same_value, value_of
from manyref.runtime.errors import InputError

_PATTERN_SECONDS = 10  # for one output
_LONGEST_NAME = 200  # characters of an answer that is looked for in prose
_LONGEST_CORE = 3  # words. A longer part of a sentence holds more than the answer
_LONGEST_BARE = 6  # words of an output that is only an answer
_OPTION = re.compile(r"(?:^|(?<=\s))\(?([A-J])[.):] +(.+?)(?=,?\s+\(?[A-J][.):] |\s*$)", re.M)
_LETTER = re.compile(r"(?:[Oo]ption )?\(?([A-Ja-d])[.)]?|\(?([A-J])\) .+")
_ORDER_MATTERS = re.compile(
    r"\b(?:sort|arrange|rank|(?<!any )order\b(?! to)|ascending|descending|respectively)", re.I
)


class Verdict(NamedTuple):
    """An output's final answer, which is None if it gives none, and whether it is right."""

    answer: Value | None
    correct: bool
    wording: str = ""  # the answer as the output spells it, if it is words
    naming: Naming | None = None  # the names in the output, if it was read as prose


class Question:
    """A question and its right answers. The references show what kind of answer to look for."""

    def __init__(self, references: Sequence[str], source: str, pattern: str | None) -> None:
        self._source, self._pattern = source[-LONGEST:], pattern
        self._option_texts = _options(self._source)
        self._options = {letter: value_of(text) for letter, text in self._option_texts.items()}
        self._ordered = bool(_ORDER_MATTERS.search(self._source))
        if self._options:  # an answer that repeats an option does not just repeat the question
            self._source = _OPTION.sub("", self._source)
        self._right: dict[Kind, list[Value]] = {}
        self._dates: list[Date] = []
        self._names: list[str] = []  # the right answers that are words, as they are spelled
        for reference in map(self._bare, sorted(references)):
            spelled = plain(reference[:LONGEST])
            if not pattern and not self._options and (date := wanted_date(spelled, self._source)):
                self._dates.append(date)
                continue
            kind, value = self._reference(reference)
            self._right.setdefault(kind, []).append(value)
            if kind == "words" and len(spelled) <= _LONGEST_NAME:
                self._names.append(spelled)

    @property
    def wants_words(self) -> bool:
        """Whether a right answer is a name, a term or a date, and not just a number or an option."""
        return bool(self._names or self._dates)

    def judge(self, output: str) -> Verdict:
        """Find an output's final answer, and hold it against the references."""
        verdicts = [self._judge_date(output)] if self._dates else []
        for kind, right in self._right.items():
            if kind == "words" and not self._pattern:
                verdicts.append(self._judge_words(output, right))
            elif found := [value for value in self._values(output, kind) if value.key]:
                verdicts.append(Verdict(found[-1], self._any_same(right, found)))
        answered = [verdict for verdict in verdicts if verdict.answer]
        return max(answered, key=lambda verdict: verdict.correct, default=Verdict(None, False))

    def agree(self, first: Verdict, second: Verdict) -> bool:
        """Whether the second output would be correct if the first one's answer were the reference.

        Both must have an answer.
        """
        assert first.answer and second.answer
        if not (first.naming and second.naming):
            return self.same(first.answer, second.answer)
        return first.answer.key == second.answer.key or (
            second.naming.may_give(first.wording) and second.naming.gives([first.wording])
        )

    def _judge_words(self, output: str, right: list[Value]) -> Verdict:
        """Judge an answer in words, by the core of the answering sentence and by the names it gives."""
        found = [text for text in readings(output, "words", self._source) if value_of(text).key]
        if not found:
            return Verdict(None, False)
        naming = Naming(Reply(found[0], self._source))
        equal = [text for text in found if self._any_same(right, [value_of(text)])]
        if equal and naming.disowns(plain(equal[0])):  # then only the whole text stands for it
            equal, found = [], found[:1]
        is_right = bool(equal) or naming.gives(self._names)
        core = plain(found[-1])
        if len(core.split()) > _LONGEST_CORE:
            core = naming.answer or core
        return Verdict(value_of(core), is_right, core[:_LONGEST_NAME], naming)

    def _judge_date(self, output: str) -> Verdict:
        """Judge a date. It needs every part of a right one, so "July 1969" is right for 1969."""
        if (date := given_date(self._reply(output))) is None:
            return Verdict(None, False)
        is_right = any(date.cut_to(right) == right for right in self._dates)
        vaguest = max(self._dates, key=lambda right: right.count(None))
        return Verdict(Value(str(date.cut_to(vaguest))), is_right)

    def _reply(self, output: str) -> Reply:
        """An output's last marked statement, or else its opening, to be read as prose."""
        return Reply(next(iter(readings(output, "words", self._source)), ""), self._source)

    def _any_same(self, right: list[Value], found: list[Value]) -> bool:
        return any(self.same(wanted, value) for value in found for wanted in right)

    def same(self, reference: Value, answer: Value) -> bool:
        """Whether two answers to this question are equal."""
        return same_value(reference, answer, self._ordered)

    def _bare(self, reference: str) -> str:
        """A reference as it stands, or only its answer if it is a worked solution that marks one."""
        if self._pattern and (whole := compiled(self._pattern).fullmatch(reference.strip())):
            reference = _captured(whole)
        elif boxes := enclosed_answers(reference):
            reference = boxes[-1].text
        elif marks := find_marks(reference):
            reference = marks[-1].text
        return reference

    def _reference(self, reference: str) -> tuple[Kind, Value]:
        """The kind and the value of a bare reference."""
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
        """The values that an output's final answer may have. An option's text becomes its letter."""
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
            if wordy and values and not any(map(self._option, values)):
                values = self._option_in_prose(output) or values
        return [v if v.key in self._options else self._option(v) or v for v in values]

    def _option_in_prose(self, output: str) -> list[Value]:
        """The letter of the one option whose text a reply puts forward, if there is such."""
        naming = Naming(self._reply(output))
        letters = [letter for letter, text in self._option_texts.items() if naming.gives([text])]
        return [value_of(letters[0])] if len(letters) == 1 else []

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


def is_free_prose(output: str, references: Sequence[str]) -> bool:
    """Whether an answer in words must be found in sentences that do not mark it."""
    if len(output.split()) <= _LONGEST_BARE or find_marks(output):
        return False
    return Question(references, "", None).wants_words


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


def _options(source: str) -> dict[str, str]:
    """The texts of a multiple-choice question's options, by letter. Only the last list counts."""
    options: dict[str, str] = {}
    for letter, text in _OPTION.findall(source):
        if letter == "A":
            options = {}
        if ord(letter) - ord("A") == len(options):
            options[letter.lower()] = text
    return options if len(options) > 1 else {}
