"""An answer's value, however it is written: words, a number, a formula, or a list of those."""

import functools
import re
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal

import regex

from manyref.answers import formulas
from manyref.answers.markup import plain
from manyref.answers.numbers import Number, read_number

LONGEST = 2000  # characters. A longer answer is compared as words
_MOST_ITEMS = 50

_ARTICLE = re.compile(r"(?<![\w'.-])(?:a|an|the) (?=\S)")
_NAMED = re.compile(r"([a-zA-Z](?:_\{?\w\}?)?) ?(?:=|\\approx|≈) ?(.+)")
_WORKED_OUT = re.compile(r"(?:[^a-zA-Z=≈<>!,]|\\[a-z]++|,\d{3})*+(?:=|≈)(.+)")
_LABELLED = re.compile(r"[A-Za-z]{3,}(?: [A-Za-z]+){0,4} ?=[^.]*(?:\.\d[^.]*)*$")
_SEPARATOR = re.compile(r"[(\[{]|[)\]}]|(?:[,;] ?(?:and |or )?| and | or )")
_DECIMAL_COMMA = re.compile(r"([^,]*\d),(\d\d?(?![\d.])[^,]*)")
_EMOJI = regex.compile(r"[\p{Emoji_Presentation}\ufe0f]")
_COMMAND = re.compile(rf"\\(?:begin|end)\{{\w+\}}|\\[a-zA-Z]+|{formulas.FUNCTIONS}")
# Signs that a text is no formula: a word, a code such as B12 or AC/DC, a date, a time, a range,
# a version, or C++.
_NO_FORMULA = re.compile(
    r"[^\W\d_]{3}|[\u3040-\ud7af]|[A-Z]{2}|[A-Z]\d|\d(?:st|nd|rd|th)|[a-z]'[a-z]|[A-Z]: |\d \(|"
    r"(?<![a-z])(?i:or|to|i[stnf]|o[fn]|[sn]o|[hw]e|[ap]m)(?![a-z])|"
    r"^\d+(?:[-:]\d+)+$|^\d+(?:[./]\d+){2,}$|\d \d|[-+*/^]$|\?"
)
_MATHEMATICAL = re.compile(rf"[\d\\+*/^=<>√π∞≤≥]|\w ?- ?\w|^-\w|{formulas.FUNCTIONS}")


@dataclass(frozen=True)
class Value:
    """An answer that is ready to be compared. One with no number, formula or items is plain words."""

    key: str  # equal keys are equal answers
    number: Number | None = None
    formula: str | None = None
    items: tuple["Value", ...] = ()  # of a list such as "1, 2 and 3"
    name: str | None = None  # the x of "x = 5"
    words: str = field(default="", compare=False)  # a number's key as words: "12 angry men"

    @property
    def is_mathematical(self) -> bool:
        """Whether it is a number, a formula, or a list of those."""
        return self.formula is not None or any(item.is_mathematical for item in self.items)


@functools.lru_cache(maxsize=1 << 12)
def value_of(answer: str) -> Value:
    """Read an answer that holds nothing else. This never starts math-verify."""
    if len(answer) > LONGEST:
        return Value(words_key(answer))
    text = plain(answer)
    if number := _number(text):
        return number
    parts = _split(text)
    if 1 < len(parts) <= _MOST_ITEMS:
        items = tuple(map(value_of, parts))
        if all(item.is_mathematical or len(item.key) == 1 for item in items):
            key = ",".join(item.key for item in items)
            return Value(key, _with_decimal_comma(text), items=items)
    if _is_formula(text):
        return Value(text.replace(" ", "").lower(), formula=text)
    return Value(words_key(text))


def same_value(reference: Value, answer: Value, ordered: bool = False) -> bool:
    """Whether two answers are equal. The items of a list may come in any order, unless `ordered`."""
    if reference.name and answer.name and reference.name != answer.name:
        return False
    if reference.key == answer.key:
        return bool(answer.key)
    if _is_title(reference, answer) or _is_title(answer, reference):
        return True
    if reference.number and answer.number:
        return reference.number.equals(answer.number)
    if reference.items and answer.items:
        return _same_items(reference.items, answer.items, ordered)
    if (reference.number and answer.items) or (reference.items and answer.number):
        return False
    left, right = _as_formula(reference), _as_formula(answer)
    return left is not None and right is not None and formulas.equal(left, right)


def words_key(text: str) -> str:
    """Words without case, articles, punctuation, emoji or spaces. Separate numbers stay apart."""
    text = _ARTICLE.sub("", text.casefold().replace("&", " and "))
    kept = "".join(" " if _is_punctuation(mark) else mark for mark in _EMOJI.sub(" ", text))
    return "".join(re.sub(r"(?<=\d)\s+(?=\d)", ":", kept).split()) or "".join(text.split())


def _is_title(words: Value, number: Value) -> bool:
    """Whether a title, such as "12 Angry Men", equals a text that was read as a number and a unit."""
    return not words.is_mathematical and bool(number.words) and words.key == number.words


def _is_punctuation(character: str) -> bool:
    """Whether a character is punctuation. "#" is not, since it is a part of names such as C#."""
    return character != "#" and unicodedata.category(character).startswith(("P", "Cf"))


def _number(text: str) -> Value | None:
    """The number that a text is, or that it works out to, as in "x = 5" or "36 - 5 = 31"."""
    name = None
    if named := _NAMED.fullmatch(text):
        name, text = named[1], named[2]
    elif _is_labelled(text):
        text = text.rpartition("=")[2].strip()
    while worked_out := _WORKED_OUT.fullmatch(text):
        text = worked_out[1].strip()
    if number := read_number(text):
        key = " ".join([str(number.amount), *sorted(number.unit)])
        top, bottom = number.amount.as_integer_ratio()
        # math-verify allows for rounding only in a decimal.
        formula = f"{Decimal(top) / bottom:f}" if "." in text else str(number.amount)
        return Value(key, number, formula, name=name, words=words_key(text))
    return None


def _is_labelled(text: str) -> bool:
    """Whether a text is one calculation with words on its left side, such as "Total = 9 * 2 = 18"."""
    return bool(_LABELLED.match(_COMMAND.sub("§", text))) and len(_split(text)) == 1


def _with_decimal_comma(text: str) -> Number | None:
    """The number that a text is if its comma is a decimal point, as "3,5" is in many languages."""
    found = _DECIMAL_COMMA.fullmatch(text)
    return read_number(f"{found[1]}.{found[2]}") if found else None


def _split(text: str) -> list[str]:
    """The parts between the commas, "and" and "or" that stand outside all brackets."""
    parts, start, depth = [], 0, 0
    for found in _SEPARATOR.finditer(text):
        if found[0] in "([{":
            depth += 1
        elif found[0] in ")]}":
            depth -= 1
        elif depth == 0 and not re.match(r"\d,\d{3}(?!\d)", text[max(found.start() - 1, 0) :]):
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def _is_formula(text: str) -> bool:
    return bool(_MATHEMATICAL.search(text)) and not _NO_FORMULA.search(_COMMAND.sub("§", text))


def _as_formula(value: Value) -> str | None:
    parts = [item.formula for item in value.items or [value]]
    return None if None in parts else ", ".join(filter(None, parts))


def _same_items(wanted: tuple[Value, ...], given: tuple[Value, ...], ordered: bool) -> bool:
    if len(wanted) != len(given):
        return False
    if ordered:
        return all(map(same_value, wanted, given))
    left = list(given)
    for item in wanted:
        match = next((other for other in left if same_value(item, other)), None)
        if match is None:
            return False
        left.remove(match)
    return True
