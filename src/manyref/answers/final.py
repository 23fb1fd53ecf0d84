"""Finding an output's final answer, without a look at the right one."""

import re
from collections.abc import Sequence

from manyref.answers import hedges
from manyref.answers.marks import Span, after_retraction, find_marks, own_part, without_exclamation
from manyref.answers.markup import plain
from manyref.answers.mentions import Kind, mentions
from manyref.answers.phrases import phrases
from manyref.answers.prose import conclusion
from manyref.answers.values import LONGEST, same_value, value_of

_NEARBY = 120  # characters on each side of a marked answer, in which another may be offered
_MOST_COMPARED = 6  # answers in a hedge that might all be one value, spelled in several ways
_FIRST_WORDS = re.compile(r"[^\n.]*\w")


def readings(text: str, kind: Kind, source: str = "") -> list[str]:
    """Ways to read the answer that a text settles on, from the whole statement down to its core.

    "It is Paris." gives "It is Paris" and then "Paris". The list is empty if the text has no answer
    of this kind. A text that hedges gives all its answers as one, "17, 18", which equals neither.
    """
    text = own_part(text)
    if (rest := after_retraction(text)) and (found := _readings(rest, kind, source)):
        return found
    return _readings(text, kind, source)


def _readings(text: str, kind: Kind, source: str) -> list[str]:
    marked = [(mark, _read(mark.text, kind, source, stated=True)) for mark in find_marks(text)]
    marked = [(mark, found) for mark, found in marked if found and not hedges.is_denied(text, mark)]
    if not marked:
        # A long text states its answer in words at its start, and a result at its end.
        part = text[-LONGEST:] if kind == "math" else text[:LONGEST]
        return _read(without_exclamation(part.strip()), kind, source, stated=False)
    answers = [mark._replace(text=found[-1]) for mark, found in marked]
    together = hedges.chain(text, answers, len(answers) - 1, _side_by_side)
    before = _offered_before(text, together[0], kind)
    after = _offered_after(text, answers[-1], kind)
    offered = _distinct([*before, *together, *after])
    return marked[-1][1] if len(offered) == 1 else [", ".join(offered)]


def _read(text: str, kind: Kind, source: str, stated: bool) -> list[str]:
    """The readings of a text without marks. `stated` says that a mark holds or introduces the text."""
    if kind == "words":
        return [text, *phrases(text, source)] if text else []
    value = value_of(text)
    if kind == "math" and value.formula:
        return _exact_and_rounded(text)
    if kind == "choice" and re.fullmatch("[a-j]", value.key):
        return [value.key.upper()]
    if text.startswith(r"\text"):  # a sentence in a box
        text = plain(text)
    found = _distinct(conclusion(text, kind, source, stated))
    if kind == "math" and value.items and value.is_mathematical:
        return [text, *found] if len(found) == 1 and " or " in text else [text]
    return _exact_and_rounded(", ".join(found)) if found else []


def _exact_and_rounded(answer: str) -> list[str]:
    """Split "2/3 ≈ 0.67" into two readings of one answer. "17 ≈ 18" is no rounding, and stays whole."""
    if len(sides := re.split(r"≈|\\approx", plain(answer))) == 2:
        exact, rounded = (value_of(side).number for side in sides)
        if exact and rounded and exact.amount.denominator > 1 and rounded.is_near(exact):
            return sides[::-1]
    return [answer]


def _side_by_side(text: str, first: Span, second: Span) -> bool:
    return hedges.offers(text, first, second) or hedges.lists(text, first, second)


def _offered_before(text: str, answer: Span, kind: Kind) -> list[Span]:
    r"""An alternative that is offered before a marked answer, such as the 17 in "17 or \boxed{18}"."""
    before = text[max(answer.start - _NEARBY, 0) : answer.start]
    if kind == "words":
        found = re.search(r"(\w+),? or [\s$*\\(]*$", before)
        return [Span(*found.span(), found[1])] if found else []
    here = Span(len(before), len(before), answer.text)
    return [span for span in mentions(before, kind)[-1:] if hedges.offers(before, span, here)]


def _offered_after(text: str, answer: Span, kind: Kind) -> list[Span]:
    r"""An alternative that is offered after a marked answer, as in "\boxed{18}, or maybe 19"."""
    after = text[answer.end : answer.end + _NEARBY].lstrip("$")
    if kind == "words":
        offer = hedges.OFFER.match(after)
        found = _FIRST_WORDS.match(after, offer.end()) if offer else None
        return [Span(*found.span(), found[0])] if found else []
    here = Span(0, 0, answer.text)
    return [span for span in mentions(after, kind)[:1] if hedges.offers(after, here, span)]


def _distinct(answers: Sequence[Span]) -> list[str]:
    """The distinct texts of some answers. If all have one value, as in "3/4, or 0.75", just one."""
    texts = list(dict.fromkeys(answer.text for answer in answers))
    if 1 < len(texts) <= _MOST_COMPARED:
        first, *others = map(value_of, texts)
        if all(same_value(first, other) for other in others):
            return texts[:1]
    return texts
