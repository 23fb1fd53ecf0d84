"""Whether a reply in prose gives a certain name or term as its answer.

Mentioning it is not enough. It must come before every *rival*, which is any other name that could
be the answer. It must also be whole, and no item of a list.
"""

import functools
import re
from itertools import islice

from manyref.answers.marks import Span
from manyref.answers.names import (
    ASKS_WHO,
    INTRODUCES,
    LOCATES,
    NAME,
    NO_NAME,
    could_answer,
    names_in,
)
from manyref.answers.replies import MOST_NAMED, WORD, Reply, folded, restates, topic_words
from manyref.text.language import STOP_WORDS

_MOST_MENTIONS = 4  # of one phrase that are looked at
_SMALL_OPENING = re.compile(r"\A(?:(?:in|on|at|to|from|with|about|around|[Tt]he|[Aa]n?) )+(?=\S)")
_NEXT_WORD = re.compile(r" ([^\W_]+)")
_COMPOUND = re.compile(r"-\w|['’]s \w")  # after a name, as in "Paris-born" or "Paris's rival"
_ASKS_FOR_ACTOR = re.compile(r"\b(?:play|voic|act|portray)")

# Each of these matches what stands between two names.
_CONTAINS_PLACE = re.compile(r"(?:, | in )(?:[A-Z][\w ]+, )?")  # "Canton, Ohio"
_DESCRIBES = re.compile(r" |(?: [a-z-]+){1,5},? ")  # "Dutch painter Vermeer"
_PLAYED_BY = re.compile(r"\b(?:played|portrayed|voiced) by (?:[\w-]+ ){0,4}$")
_OPENS_ASIDE = re.compile(r", (?:who|which)\b|\band \w+ by\b|\bas\b|\(")

_LIST_LINK = (
    r"\W{0,2}(?:,? (?:and|or|vs\.?|&|as well as) (?:the )?|[,/;|] ?|\s*\n[\s\d.)*•-]*)[\"“]?"
)
_NEXT_ITEM = re.compile(
    rf"(?: \([^()]*\)|: [^\n]*(?=\n[*•-] ))?(?P<link>{_LIST_LINK})(?P<word>[^\W_]+)"
)
_ENDS_LIST = re.compile(r"[^\W_][\"”')]{0,2}(?: (?:and|or) (?:the )?|/ ?)[\"“]?$")
_LAST_ITEM = re.compile(r",? (?:and|or) [A-Z]")

_FINISHED_PART = re.compile(r".*(?=[,;] | (?:with|while|whereas|and) )")
_PART_END = re.compile(r"[.;] | and ")
_REFERS_BACK = re.compile(r"\b(?:it|its|they|them|their|this|these|which)\b|^(?:is|are) ", re.I)


class Naming:
    """A reply with its names, which says whether it gives some phrase as its answer."""

    def __init__(self, reply: Reply) -> None:
        self._reply, self._text, self._lowered = reply, reply.text, reply.text.lower()

    @property
    def answer(self) -> str | None:
        """The name that the reply puts forward, found without a look at the right one."""
        found = self._reply.answer_among(self._candidates)
        return found.text if found and not self._is_listed(found, []) else None

    def disowns(self, phrase: str) -> bool:
        """Whether the reply first names a phrase only to deny it, doubt it or replace it."""
        found = _pattern(phrase).search(self._text)
        if found is None or found[0] == self._text.rstrip("."):
            return False
        span = Span(*found.span(), found[0])
        rivals = [name for name in self._candidates if name.start >= span.end]
        if self._text.startswith(" (", span.end) and self._is_listed(span, []):
            return True
        if not self._has_own_capital(span) and self._is_answered_later(span):
            return True
        return self._reply.answer_among([span, *rivals]) != span

    def may_give(self, phrase: str) -> bool:
        """A quick test that is False for most phrases that the reply does not have."""
        return _longest_word(phrase) in self._lowered

    def gives(self, phrases: list[str]) -> bool:
        """Whether the reply puts forward one of some phrases. Those in the question do not count."""
        new = [phrase for phrase in phrases if self._reply.is_new(folded(phrase))]
        matches = (
            found
            for phrase in new
            for found in islice(_pattern(phrase).finditer(self._text), _MOST_MENTIONS)
        )
        spans = (Span(*found.span(), found[0]) for found in matches)
        wanted = [self._with_given_names(span) for span in spans if self._is_whole(span)]
        if wanted and len(self._names) > MOST_NAMED:  # further on, a rival would go unseen
            wanted = [span for span in wanted if span.end < self._names[MOST_NAMED].start]
        if not wanted:
            return False
        wanted.sort(key=lambda span: (span.start, -span.end))
        rivals = [n for n in self._candidates if not any(self._belongs_to(n, w) for w in wanted)]
        found = self._reply.answer_among(sorted(wanted + rivals, key=lambda span: span.start))
        if found is None or found not in wanted or self._is_listed(found, wanted):
            return False
        return self._is_in_focus(found) and not any(self._leads_up_to(found, r) for r in rivals)

    @functools.cached_property
    def _names(self) -> list[Span]:
        return names_in(self._reply)

    @functools.cached_property
    def _candidates(self) -> list[Span]:
        return [name for name in self._names[:MOST_NAMED] if could_answer(self._reply, name)]

    def _is_whole(self, span: Span) -> bool:
        """Whether a phrase is not just a part of a longer one, as "York" or "carbon" may be."""
        if _COMPOUND.match(self._text, span.end) or re.search(r"\w-$", self._reply.before(span)):
            return False
        following = _NEXT_WORD.match(self._text, span.end)
        if following and following[1] not in STOP_WORDS:
            word = following[1]
            is_name = self._has_own_capital(span) or any(map(str.isupper, span.text[1:]))
            is_verb_or_asked = word.endswith(("ed", "es")) or self._reply.is_asked(word)
            if not word.islower() or not (is_name or is_verb_or_asked):
                return False
        # Only a person's name may have more words in front, which are given names and titles.
        added = self._text[self._with_given_names(span).start : span.start]
        return bool(ASKS_WHO.search(self._reply.source)) or not self._reply.is_new(added)

    def _with_given_names(self, span: Span) -> Span:
        """A phrase together with the start of the name that it is a part of, if there is one."""
        start = next((n.start for n in self._names if n.start < span.start < n.end), span.start)
        return Span(start, span.end, self._text[start : span.end])

    def _has_own_capital(self, span: Span) -> bool:
        """Whether a phrase has a capital other than because it opens a sentence."""
        return span.text[0].isupper() and bool(self._reply.before(span))

    def _belongs_to(self, name: Span, wanted: Span) -> bool:
        """Whether a name is no rival of a wanted phrase, but a part or a description of it."""
        if name.end > wanted.start:
            return name.start < wanted.end
        before, between = self._reply.before(name), self._text[name.end : wanted.start]
        if LOCATES.search(before) and _CONTAINS_PLACE.fullmatch(between):
            return True
        if between == " (" and wanted.text.isupper():  # an abbreviation of the name
            return True
        if _PLAYED_BY.search(between) and _ASKS_FOR_ACTOR.search(self._reply.source):
            return not before.endswith("by ")  # the name is that of the role
        words = between.replace(" and ", " ").replace(",", "").split()
        has_verb = any(word in STOP_WORDS or word.endswith(("ed", "s")) for word in words)
        return _DESCRIBES.fullmatch(between) is not None and not has_verb

    def _leads_up_to(self, span: Span, rival: Span) -> bool:
        """Whether a phrase is named only on the way to a rival, as in "The ruler of Rome was Nero"."""
        before, between = self._reply.before(span), self._text[span.end : rival.start]
        if not span.end <= rival.start < self._reply.sentence(span).end:
            return False
        if not before.strip() or INTRODUCES.search(before):
            return False
        return bool(INTRODUCES.search(between)) and not _OPENS_ASIDE.search(between)

    def _is_in_focus(self, span: Span) -> bool:
        """Whether a term stands where an answer does. No capital would show a rival of such a term."""
        if self._has_own_capital(span):
            return True
        before = self._reply.before(span)
        earlier = _FINISHED_PART.match(before)
        if earlier and self._reply.is_new(earlier[0]) and restates(earlier[0], self._reply.source):
            return False  # the earlier part has answered already
        if self._is_answered_later(span):
            return False
        is_in_opening = not self._reply.is_new(self._text[: span.start - len(before)])
        return (
            is_in_opening or self._reply.restates_question(span) or bool(INTRODUCES.search(before))
        )

    def _is_answered_later(self, span: Span) -> bool:
        """Whether the next part of the reply takes up the question, and is about another thing.

        That is so in "Plants release carbon dioxide and absorb oxygen", if asked what they absorb.
        """
        own, *later = _PART_END.split(self._text[span.end :], maxsplit=2)
        said = self._text[: span.start] + own
        if not later or _REFERS_BACK.search(later[0]) or span.text.lower() in later[0].lower():
            return False
        asked = topic_words(self._reply.source)
        covered = asked & topic_words(said)
        missed = (asked - covered) & topic_words(later[0])
        is_closer = len(missed) >= max(len(covered), 1)
        return is_closer and self._reply.is_new(said) and self._reply.is_new(later[0])

    def _is_listed(self, span: Span, wanted: list[Span]) -> bool:
        """Whether a phrase is an item of a list, in which some other item is not wanted."""
        if _ENDS_LIST.search(self._reply.before(span)):
            return True
        while item := _NEXT_ITEM.match(self._text, span.end):
            following = next((own for own in wanted if own.start == item.start("word")), None)
            if following is None:
                return self._continues_list(span, item)
            span = following
        return False

    def _continues_list(self, span: Span, item: re.Match[str]) -> bool:
        """Whether the word after a comma, "and" or a line break is one more answer."""
        link, word = item["link"], item["word"]
        if re.search(r"\bor\b|/", link):
            return True
        if word.lower() in STOP_WORDS or self._reply.is_asked(word):
            return False
        if "\n" in link:
            return not link.startswith(".") and word[0].isupper() and not NO_NAME.fullmatch(word)
        region = NAME.match(self._text, item.start("word"))
        if region is None:
            return span.text.islower() and not word.endswith(("ed", "ing", "ly"))
        is_address = link == ", " and LOCATES.search(self._reply.before(span))
        return not is_address or _LAST_ITEM.match(self._text, region.end()) is not None


@functools.lru_cache(maxsize=1 << 12)
def _longest_word(phrase: str) -> str:
    """A phrase's longest telling word, in lower case and without the "s" of a plural."""
    words = [word for word in WORD.findall(folded(phrase).lower()) if word not in STOP_WORDS]
    return max(words, key=len, default="").removesuffix("s")


@functools.lru_cache(maxsize=1 << 12)
def _pattern(phrase: str) -> re.Pattern[str]:
    """A pattern for a phrase in any case and punctuation. A term may be singular or plural."""
    phrase = _SMALL_OPENING.sub("", folded(phrase).replace("&", " and "))
    words = re.findall(r"[^\W_]+|[+#]", phrase)
    pieces = ["(?:and|&)" if word == "and" else re.escape(word) for word in words]
    body = r"[^\w\n]{0,3}(?:(?:the|an?) )?".join(pieces)
    if phrase[1:].islower() and not phrase.istitle():
        body = body.removesuffix("s") + "s?"
    return re.compile(rf"(?<![^\W_]){body}(?![^\W_]|[+#])", re.IGNORECASE)
