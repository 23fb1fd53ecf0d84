"""Answers that are offered side by side, and answers that are named only to be denied."""

import re
from collections.abc import Callable, Sequence

from manyref.answers.marks import CORRECTION, Span

# The punctuation, Markdown and LaTeX spacing that may stand between two answers.
_GAP = r"(?:[\s,;:.!?()*_$~\"'—•-]|\\[()\[\], ]|\\q?quad|\\text\{|\})"
# Words that offer another possibility.
_DOUBT = (
    r"(?:or|maybe|perhaps|possibly|alternatively|otherwise|unless|could|might|may|"
    r"oder|vielleicht|ou|peut-être|o|quizás?|oppure|talvez|или|либо|或者?|还是|または|か|또는)"
)
# Words that add nothing to such an offer.
_FILLER = (
    r"(?:it|it's|that|is|be|also|even|else|but|and|though|although|however|then|well|just|as|"
    r"easily|the|an?|other|another|possible|final|answer|option|choice|probably|about|I|think)"
)
# "or", "but it could also be", ". Alternatively, the answer is"
_OFFER = rf"(?:{_GAP}|{_FILLER}\b)*?{_DOUBT}(?![a-z])(?:{_GAP}|(?:{_FILLER}|{_DOUBT})\b)*"
# What stands between the numbers of "17 if she eats, and 18 if not".
_CONDITION = rf" if [^.\n]+?(?:[,;]|\b(?:and|or|but|otherwise|else)){_GAP}*"
OFFER = re.compile(_OFFER, re.IGNORECASE)
_OFFER_AFTER_UNIT = re.compile(rf"(?: [a-z]++){{0,3}}?(?:{_OFFER}|{_CONDITION})", re.IGNORECASE)
# What stands between the items of a list.
_LISTING = re.compile(rf"(?:{_GAP}|[/&]|(?:and|to|the|final|also|\d[.)])(?!\w))*", re.IGNORECASE)
_CORRECTION = re.compile(CORRECTION, re.IGNORECASE)
_REMARK = re.compile(r" \([^()]*\)")
_LONGEST_LINK = 80  # characters

_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n['’]t|\bnever|\bcannot|\bneither|\bnor|\b(?:more|less|fewer|greater|rather|other) "
    r"than|\binstead of|\bunlike|\bexcept|\brule out|\beliminate|\bwhether|≠|\\neq?|"
    r"\bI doubt|\bavoid|\bnicht|\bkeine?|\bpas|\b(?:no|não|non) (?:es|son|é|è)|\bне|不是|不等于)"
    r"(?: (?:be|equal|to|exactly|think|say|choose|pick|s?he|has|have|it['’]s|it|is|the|answer|option|choice))*"
    r"[\s*_$(\\]*$",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[\s*_$)\\]*(?:(?:is|are|was|would be) (?:wrong|incorrect|false|not (?:it|right|correct|the))"
    r"|isn['’]t|(?:can ?not|can['’]t) be|or (?:more|less|fewer|so)\b|\? No\b)",
    re.IGNORECASE,
)

Link = Callable[[str, Span, Span], bool]


def offers(text: str, first: Span, second: Span) -> bool:
    """Whether the second answer is offered as another possibility: "17, or maybe 18"."""
    return _joined_by(_OFFER_AFTER_UNIT, text, first, second)


def lists(text: str, first: Span, second: Span) -> bool:
    """Whether nothing of substance stands between two answers: "17, 18 and 19"."""
    corrects = _CORRECTION.match(text, second.start)
    return not corrects and _joined_by(_LISTING, text, first, second)


def is_denied(text: str, answer: Span) -> bool:
    """Whether the words around an answer deny it: "not 18", or "18 is wrong"."""
    before = text[max(answer.start - _LONGEST_LINK, 0) : answer.start]
    return bool(_DENIED_BEFORE.search(before) or _DENIED_AFTER.match(text, answer.end))


def chain(text: str, answers: Sequence[Span], chosen: int, link: Link) -> list[Span]:
    """The answer at position `chosen`, with the unbroken run of neighbours that `link` joins to it."""
    first = last = chosen
    while first > 0 and link(text, answers[first - 1], answers[first]):
        first -= 1
    while last + 1 < len(answers) and link(text, answers[last], answers[last + 1]):
        last += 1
    return list(answers[first : last + 1])


def _joined_by(pattern: re.Pattern[str], text: str, first: Span, second: Span) -> bool:
    if second.start - first.end > _LONGEST_LINK:
        return False
    between = text[first.end : second.start]
    return any(pattern.fullmatch(link) for link in (between, _REMARK.sub("", between)))
