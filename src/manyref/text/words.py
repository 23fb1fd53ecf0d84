"""A text's words in a standard spelling, so that different ways to write one answer match."""

import re
import unicodedata

import regex

from manyref.text.language import STOP_WORDS

_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?:(?<![\w)])-)?\d+(?:\.\d+)?|(?=\p{{L}})[{_UNSPACED}]\p{{M}}*"
    rf"|(?:(?![{_UNSPACED}])\p{{L}}\p{{M}}*)+(?:\+\+|#)?|\p{{So}}"
)
_UNSPACED_CHARACTER = regex.compile(f"[{_UNSPACED}]")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")  # as in "isIdaho", where markup was stripped
_AROUND_NUMBERS = re.compile(r"(?<=\d),(?=\d{3}\b)|(?<=\d)(?:st|nd|rd|th)\b|(?<=\d)\.0+\b(?!\.\d)")
_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_NUMBERS = (
    {word: n for n, word in enumerate(_CARDINALS.split())}
    | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
    | {word: n for n, word in enumerate(_ORDINALS.split(), 1)}
)
_TENS_AND_UNITS = re.compile(
    rf"\b({_TENS.replace(' ', '|')})[- ]({'|'.join(_CARDINALS.split()[1:10])})\b"
)
_STEM = 5  # the number of letters that stand for a word


def words_of(text: str) -> list[str]:
    """Words and numbers, without case, accents or punctuation. English numbers to 99 become digits.

    In a script without spaces, each character is a word.
    """
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", _GLUED.sub(" ", text)))
    plain = unicodedata.normalize("NFC", plain).casefold().replace("−", "-")
    plain = _TENS_AND_UNITS.sub(lambda m: str(_NUMBERS[m[1]] + _NUMBERS[m[2]]), plain)
    return [str(_NUMBERS.get(word, word)) for word in _WORD.findall(_AROUND_NUMBERS.sub("", plain))]


def is_number(word: str) -> bool:
    """Whether a word from `words_of` is a number."""
    return word[-1].isdigit()


def content_stems(text: str) -> set[str]:
    """The first few letters of each of a text's words, apart from English stop words."""
    return {word[:_STEM] for word in words_of(text) if word not in STOP_WORDS}


def is_unspaced(word: str) -> bool:
    """Whether a word from `words_of` is a character of a script without spaces."""
    return bool(_UNSPACED_CHARACTER.match(word))
