"""Outputs that name a gold answer only as one of several guesses: "maybe Perth or Canberra".

In a real answer "or" mostly joins two names for one thing, so it does not show a guess by itself.
"""

import re
from collections.abc import Sequence

from manyref.quality.gold import held, is_name
from manyref.text.sentences import split_sentences
from manyref.text.words import words_of

_OR = re.compile(r"\b(?:or|oder|ou|oppure|или)\b|或者|还是", re.IGNORECASE)
_DOUBT = re.compile(
    r"\b(?:(?:could|might|may) (?:be|have been)|maybe|perhaps|possibly|probably|either|whether|"
    r"if it(?:'s| is| was)|one of|guess|vielleicht|entweder|peut-être)\b|可能|也许",
    re.IGNORECASE,
)
_RESOLUTION = re.compile(r"\b(?:but|however|though|although|aber|mais)\b|但", re.IGNORECASE)
_COMMA = re.compile(r"[,;?、，\n](?!\d{3}\b)")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+", re.MULTILINE)
_LEAST_LISTED = 4  # names in a list without "or"; "Austin, Texas, USA" is one answer
_LEAST_LINES = 3  # the same, if each name has a line to itself
_NAMES = 0.5  # the share of a gold answer from which a stretch of text names it
_ASKS_FOR_ONE = re.compile(
    r"\b(?:(?:who|what|which|when)(?:'s| is| was)|when did|in (?:what|which)|how many)\b", re.I
)


def committed_share(output: str, source: str, golds: Sequence[str]) -> float:
    """The share of an output's guesses that are right, or 1 if it does not guess.

    One clause that gives a gold answer outright is enough, whatever the others consider.
    """
    if any(_OR.search(gold) for gold in golds):
        return 1.0
    if guesses := _bare_guesses(output, source):
        return _share_right(guesses, golds)
    clauses = (part for text in split_sentences(output) for part in _RESOLUTION.split(text))
    shares = [_share_of_clause(clause, golds) for clause in clauses if _names_one(clause, golds)]
    return max(shares, default=1.0)


def _bare_guesses(output: str, source: str) -> list[str]:
    """Return the names in an output that only lists names, although one name was asked for."""
    unlabelled = output.rpartition(": ")[2]  # without an opening such as "Answer: "
    items = _items(_BULLET.sub("", unlabelled))
    is_long = len(items) >= _LEAST_LISTED or len(output.strip().splitlines()) >= _LEAST_LINES
    is_choice = _OR.search(unlabelled) or output.count("?") > 1
    is_bare = all(map(is_name, items)) and "not" not in words_of(output)
    return items if is_bare and (is_choice or (is_long and _ASKS_FOR_ONE.search(source))) else []


def _share_of_clause(clause: str, golds: Sequence[str]) -> float:
    """Return the share of a clause's guesses that are right.

    A clause guesses if a word of doubt, such as "maybe", is followed by alternatives with "or".
    """
    doubt = _DOUBT.search(clause)
    if not doubt or _names_one(clause[: doubt.start()], golds):
        return 1.0
    *others, last = _OR.split(clause[doubt.end() :])
    if not others:
        return 1.0
    return _share_right(_items(",".join(others)) + _items(last)[:1], golds)


def _share_right(guesses: list[str], golds: Sequence[str]) -> float:
    """Return the share of right guesses. If none is right, they are about something else."""
    right = [guess for guess in guesses if _names_one(guess, golds)]
    return len(right) / len(guesses) if right else 1.0


def _names_one(text: str, golds: Sequence[str]) -> bool:
    return any(held(text, "", gold).words >= _NAMES for gold in golds)


def _items(text: str) -> list[str]:
    return [item.strip(" .") for item in _COMMA.split(_OR.sub(",", text)) if words_of(item)]
