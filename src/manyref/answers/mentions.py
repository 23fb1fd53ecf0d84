"""Every place where a text names something that could be its answer, for each kind of answer."""

import re
from typing import Literal

from manyref.answers.formulas import FUNCTIONS
from manyref.answers.marks import Span
from manyref.answers.numbers import MEASURE, SPELLED, SPELLED_FRACTION

Kind = Literal["words", "math", "choice", "yes-no"]

# Each word that answers a closed question, with what it means. Those that are not English count
# only where they open a reply.
YES_OR_NO = {
    **dict.fromkeys("yes true ja oui sí sì sim да 是 是的 はい".split(), "yes"),
    **dict.fromkeys("no false nein non não нет 否 不是 いいえ".split(), "no"),
}

# A formula between LaTeX's delimiters.
_DELIMITED = (
    r"\$\$(?s:.{1,500}?)\$\$|\\\[(?s:.{1,500}?)\\\]|\\\(.{1,500}?\\\)"
    # Between two prices stand words, and a digit follows the second sign.
    r"|(?<!\\)\$(?![^$\n]{0,300}?(?<![\\{a-z]) [a-z]{3,} )(?:\\\$|[^$\n]){1,300}+\$(?!\d)"
)
_BRACED = r"\{(?:[^{}]|\{[^{}]{0,99}+\}){0,99}+\}"
_DIGITS = (
    r"(?<!\d,)\d++(?:\.\d{3})?,\d\d?(?!,?\d)"  # with a decimal comma
    r"|(?:\d{1,3}(?:(?:,|\{,\})\d{3})+(?!\d)|\d++)(?:[.:]\d++)*+|\.\d++"
)
_LETTER = r"(?<![A-Za-z'’])[a-z](?![A-Za-z'’])"
# A formula in plain text is terms joined by operators, and a term is pieces with no space between.
_PIECE = (
    rf"(?:{_DIGITS}|(?:\\?\$|[€£¥₹])(?=[-\d.])|\\[a-zA-Z]++|{_BRACED}|{FUNCTIONS}|{_LETTER}"
    r"|[π√∞²³¼-¾°%^]|\\%|(?<! )\([-+*/^\w., ]{1,60}\)|\([-+*/^\d.,a-z ]{1,60}\)(?<![a-z]{2}\)))"
)
_TERM = rf"[-−]?{_PIECE}{{1,40}}+"
_OPERATOR = r"(?: ?(?:[-+−–*/×÷·=≈<>≤≥±]|\*\*|<=|>=) ?| x (?=[\d$])| (?=\d+/\d|\\[a-z]|pi\b)|(?<=times) |(?<=cdot) )"
_MATH = re.compile(
    rf"{_DELIMITED}|(?<![A-Za-z\d_.])(?<![A-Za-z]-){_TERM}(?:{_OPERATOR}{_TERM}){{0,40}}+"
    rf"(?: ?{MEASURE}){{0,2}}"
)
_HAS_VALUE = re.compile(r"[\d\\π√∞¼-¾+^=]|pi")
# A number in words, but not the "one" of "no one" or of "one of them".
_SPELLED = re.compile(
    rf"(?<!no )(?<!this )(?<!the )(?<!which )\b(?:minus |negative )?"
    rf"(?:{SPELLED_FRACTION}|{SPELLED}(?! of\b|-))"
    rf"(?: {MEASURE})?",
    re.IGNORECASE,
)
_FIRST_ITEM = re.compile(r"(?m)^[ #*]{0,8}1[.)]\** +\S")
_ITEM_NUMBER = re.compile(r"(?m)^[ #*]{0,8}\d{1,2}[.)](?=\** +\S)")
# The numbers of steps, a footnote, a note for GSM8K's calculator, LaTeX's \end, and the day in a date.
_NOT_AN_ANSWER = re.compile(
    r"(?i:\bstep) \d+|(?<=[a-z.])\[\d+\]|<<[^<>\n]{0,100}>>|\\end\{(?:align|equation)\*?\}"
    r"|(?<=[a-z] )\d\d?(?:st|nd|rd|th)?(?=, (?:1\d|20)\d\d\b)"
)

_LETTER_OF_A_WORD = r"(?:[^\W\u3040-\ud7af]|['’-])"  # Chinese, Japanese and Korean need no space
# An option's letter. "A" and "I" are words too, unless what follows shows that they are not.
# The C of "20 °C", "angle C" or "C = 15" is no option.
_CHOICE = re.compile(
    rf"(?<!{_LETTER_OF_A_WORD})(?<!°)(?<![Ll]et )(?<![Vv]itamin )(?<![Aa]ngle )(?<![Pp]oint )"
    r"(?:\(([A-Ja-j])\)|(?i:option|choice|letter) \(?([A-J])\b\)?|([B-HJ])\b\)?"
    r"|([AI])\b(?! (?!is\b|or\b|and\b|because\b)[a-z\d])\)?|^([a-j])[).](?= |$))"
    rf"(?!{_LETTER_OF_A_WORD}|\.\w| ?=)"
)
_SAYS_YES_OR_NO = re.compile(
    r"\b(yes|true|false|no(?=[*_\"]*(?:[^\w\s-]|\s*$|\s*\n| -| (?:or|and|it|because)\b)))\b"
    rf"|\A[\W_]*({'|'.join(YES_OR_NO)})(?=[*_]*(?:[,.!，。！]|\Z))",
    re.IGNORECASE,
)


def mentions(text: str, kind: Kind) -> list[Span]:
    """The numbers and formulas, letters of options, or yeses and noes of a text, in order."""
    if kind == "math":
        return _mathematical(text)
    if kind == "words":  # any word could be the answer
        return []
    pattern = _CHOICE if kind == "choice" else _SAYS_YES_OR_NO
    return [Span(*found.span(), "".join(found.groups(""))) for found in pattern.finditer(text)]


def _mathematical(text: str) -> list[Span]:
    """A text's numbers and formulas. Spelled numbers count only if there is nothing else."""
    text = _NOT_AN_ANSWER.sub(_blanked, text)
    if _FIRST_ITEM.search(text):
        text = _ITEM_NUMBER.sub(_blanked, text)
    written = [found for found in _MATH.finditer(text) if _HAS_VALUE.search(found[0])]
    return [Span(*found.span(), found[0]) for found in written or _SPELLED.finditer(text)]


def _blanked(found: re.Match[str]) -> str:
    """Spaces in place of a match, so that every other position stays the same."""
    return " " * len(found[0])
