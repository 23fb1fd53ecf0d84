"""Dates as people write them, and the date that a reply in prose gives as its answer."""

import re
from itertools import pairwise
from typing import NamedTuple

from manyref.answers.marks import Span
from manyref.answers.replies import Reply, topic_words

_MONTHS = "january february march april may june july august september october november december"
_SHORT_MONTHS = [month[:3] for month in _MONTHS.split()]
_MONTH = "(?:{}|sept)\\b\\.?".format("|".join(_MONTHS.split() + _SHORT_MONTHS))
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
# A footnote's number may be stuck to the year at the end of a sentence.
_YEAR = r"(?:1\d|20)\d\d(?=(?:\d{1,2}\.(?!\d))|\b)(?![.,]\d| BC)"
_DATE = re.compile(
    rf"(?<![\d$.,:])(?:(?P<year>{_YEAR})-(?P<iso>\d\d-\d\d)\b"
    rf"|(?:\b{_DAY} (?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY})(?:,? (?:of )?{_YEAR})?"
    rf"|{_MONTH},? (?:of )?{_YEAR}|{_YEAR})",
    re.IGNORECASE,
)
_ASKS_WHEN = re.compile(
    r"\bwhen (?:is|was|were|did|do|does)\b|\b(?:what|which) year\b|\bdate\b", re.I
)
_CALCULATES = re.compile(r"\d\D+\d{4}|\d{4}\D+\d+ years")  # "born in 1950, and 30 years later"
# What stands between two dates of a range or a list.
_LINK = re.compile(
    r"(?: \([^()]*\))? ?(?:[-–/,;| ]|,? (?:to|and|or|through)|\s*\n[\s*•-]*) ?(?:in |on )?"
)


class Date(NamedTuple):
    """A date, of which any part may be unknown."""

    year: int | None
    month: int | None
    day: int | None

    def cut_to(self, other: "Date") -> "Date":
        """This date without the parts that another date lacks."""
        return Date(*(own if theirs else None for own, theirs in zip(self, other, strict=True)))


def wanted_date(reference: str, source: str) -> Date | None:
    """The date that a reference is. A bare year counts only if the source asks to recall one."""
    found = _DATE.fullmatch(re.sub(r"(?i)\A(?:in|on) ", "", reference))
    asks_year = _ASKS_WHEN.search(source) and not _CALCULATES.search(source)
    if found and (asks_year or not found[0].isdigit()):
        return _date(found[0])
    return None


def given_date(reply: Reply) -> Date | None:
    """The date that a reply puts forward, unless it is part of a range or a list."""
    spans = [Span(*found.span(), found[0]) for found in _DATE.finditer(reply.text)]
    new = [span for span in spans if reply.is_new(span.text)]
    if not new or (given := reply.answer_among(new[_most_apt(reply, new) :])) is None:
        return None
    neighbours = (pair for pair in pairwise(spans) if given in pair)
    if any(_LINK.fullmatch(reply.text, one.end, other.start) for one, other in neighbours):
        return None
    return _date(given.text)


def _most_apt(reply: Reply, dates: list[Span]) -> int:
    """The position of the date in the first dated sentence that most words of the question lead up to.

    That is the second in "Built in 1961, the Berlin Wall fell in 1989".
    """
    sentence, asked = reply.sentence(dates[0]), topic_words(reply.source)
    ends = [sentence.start, *(date.end for date in dates if date.end <= sentence.end)]
    shared = [len(asked & topic_words(reply.text[start:end])) for start, end in pairwise(ends)]
    return shared.index(max(shared))


def _date(text: str) -> Date:
    if iso := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)", text):
        return Date(*map(int, iso.groups()))
    year, day = re.search(r"\d{4}", text), re.search(r"(?<!\d)\d\d?(?!\d)", text)
    month = re.search(_MONTH, text, re.IGNORECASE)
    return Date(
        int(year[0]) if year else None,
        _SHORT_MONTHS.index(month[0][:3].lower()) + 1 if month else None,
        int(day[0]) if day else None,
    )
