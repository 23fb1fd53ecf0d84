"""An answer as sentences of words. Its Markdown is taken out, and kept as marks on the words."""

import enum
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from manyref.alikeness.numbers import with_digits
from manyref.text.sentences import split_sentences

_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"""(?:(?<![\p{{Latin}}\d)])[-−])? \d++ (?:[.,:/]\d++)*+ (?!\p{{Latin}})  # a number
    | (?=\p{{L}}) [{_UNSPACED}] \p{{M}}*  # one character of a script without spaces
    | (?: (?![{_UNSPACED}]) [\p{{L}}\p{{N}}] \p{{M}}* )+
    | (?![$|`]) [\p{{S}}\#%&*@] \p{{M}}*  # a symbol or an emoji
    """,
    regex.VERBOSE,
)
_LINE_START = regex.compile(
    r"[\s>]*(?:(?P<heading>#{1,6}\s+)|(?P<item>(?:[-*+•]|\d{1,3}[.)])\s+))?"
)
_BOLD = regex.compile(r"\*\*(?=\S)(.{1,400}?)\*\*|__(?=\S)(.{1,400}?)__|\\boxed\{(.{1,400})\}")
_ITALIC_OR_CODE = regex.compile(
    r"(?<![\w*])\*(?=[^\s*])([^*]{1,200})(?<=\S)\*(?![\w*])|`([^`]{1,200})`"
)
_QUOTED = regex.compile(r'"([^"]{1,200})"|[“„«「《]([^”“»」》]{1,200})[”“»」》]')
_PIECE = regex.compile(r".{1,300}(?:\s|$)|.{1,300}")  # a sentence without an end is cut up
_GROUPED_DIGITS = regex.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_ZERO_DECIMALS = regex.compile(r"(?<=^-?\d+)\.0{1,2}$")


class Mark(enum.Flag):
    """How a word stands out from plain text."""

    PLAIN = 0
    BOLD = enum.auto()
    QUOTED = enum.auto()  # or in italics, or as code
    HEADING = enum.auto()
    LIST_ITEM = enum.auto()


class Sentence(NamedTuple):
    """A sentence with at least one word."""

    text: str
    spans: list[tuple[int, int]]  # where each word lies in the text
    marks: list[Mark]  # one per word
    alone: bool  # whether it has a line to itself

    @property
    def words(self) -> list[str]:
        """The sentence's words as they are written."""
        return [self.text[start:stop] for start, stop in self.spans]


def sentences_of(text: str, language: str) -> list[Sentence]:
    """The sentences of a text that is not blank. A text of punctuation alone is one word."""
    lines = unicodedata.normalize("NFC", text).splitlines()
    sentences = [sentence for line in lines for sentence in _line_sentences(line, language)]
    whole = text.strip()
    return sentences or [Sentence(whole, [(0, len(whole))], [Mark.PLAIN], alone=True)]


def key_of(word: str) -> str:
    """Normalise a word: drop its case and a plural "s", and write a number in one way."""
    word = unicodedata.normalize("NFKC", word).casefold().replace("−", "-")
    if _GROUPED_DIGITS.fullmatch(word):
        word = word.replace(",", "")
    if word[-1] == "0":
        return str(_ZERO_DECIMALS.sub("", word))
    return word.removesuffix("s") if len(word) > 3 else word


def _line_sentences(line: str, language: str) -> Iterator[Sentence]:
    start = _LINE_START.match(line)
    mark = Mark.PLAIN
    if start.end() < len(line):  # a line such as "7. " is a number, and no empty item
        mark = Mark.HEADING if start["heading"] else Mark.LIST_ITEM if start["item"] else mark
        line = line[start.end() :]
    line = with_digits(line, language)
    marks = [mark] * len(line)
    for pattern, mark in (
        (_BOLD, Mark.BOLD),
        (_ITALIC_OR_CODE, Mark.QUOTED),
        (_QUOTED, Mark.QUOTED),
    ):
        line, marks = _unwrapped(line, marks, pattern, mark)
    pieces = [piece.strip() for whole in split_sentences(line) for piece in _PIECE.findall(whole)]
    at = 0
    for piece in pieces:
        at = line.index(piece, at)
        if spans := [word.span() for word in _WORD.finditer(piece)]:
            yield Sentence(piece, spans, [marks[at + n] for n, _ in spans], len(pieces) == 1)
        at += len(piece)


def _unwrapped(
    line: str, marks: list[Mark], pattern: regex.Pattern[str], mark: Mark
) -> tuple[str, list[Mark]]:
    """Replace each match in a line by its inside, and add a mark to those characters."""
    kept: list[str] = []
    kept_marks: list[Mark] = []
    at = 0
    for found in pattern.finditer(line):
        start, stop = found.span(found.lastindex)
        kept += [line[at : found.start()], line[start:stop]]
        kept_marks += marks[at : found.start()] + [old | mark for old in marks[start:stop]]
        at = found.end()
    return "".join(kept) + line[at:], kept_marks + marks[at:]
