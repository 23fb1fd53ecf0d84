"""A reply in prose: which of the things that it names does it put forward as its answer?

The answer is the first thing of the right kind that the question does not already hold, and that the
reply neither denies nor ascribes to others. A reply has no answer if it is unsure of that thing, or
goes on to replace it. These rules read only English.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence

from manyref.answers.hedges import OFFER, is_denied
from manyref.answers.marks import Span, around
from manyref.answers.markup import without_emphasis
from manyref.answers.values import LONGEST
from manyref.text.language import STOP_WORDS

# A full stop ends no sentence after an initial or a short title, as in "J. Smith" or "St. Louis".
SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DMSJ][rt])(?<!\bMrs)(?<!\bvs)[.!?]\**[\"”)]?\s+|\s*\n\s*|。"
)
WORD = re.compile(r"[^\W_]+")
COPULA = r"\b(?:is|was|are|were|be|been|by|called|named|known as|remains?)|['’]s|:"
TAKES_BACK = re.compile(
    r"\W*(?:hm+, )?(?:(?:no|wait|just kidding)\b[,.!]?(?! \w)"
    r"|(?:(?:but|however),? )?(?:this|that)(?: is|['’]s) (?:false|wrong|incorrect|not true|a myth))",
    re.I,
)

_FOOTNOTE = re.compile(
    r"\[\^?\d+\^?\]|(?:(?<=[a-z]{3})|(?<=[a-z][\"”)]))\d{1,3}(?=[.,]|$)|[¹²³⁴-⁹]+(?=[.,]|$)"
)
_SENTENCE_GAP = re.compile(r"(?<=[a-z\d]{3}[.!?])\s+|\n")
_ACCENT = re.compile("[\u0300-\u036f]")
_CLAUSE_END = re.compile(
    r"[;—]|,? \b(?:(?<!anything )but|however|whereas|while|(?:al)?though|yet|because|(?=so\b))\b,?"
    r"|, and (?=the |it |[A-Z])",
    re.IGNORECASE,
)
# A clause that grants a point before the answer comes: "Although Sydney is larger, ".
_CONCESSION = re.compile(r"\W*(?:While|Although|Though|Even though|Whereas) [^,]+, ")
_DENIAL = re.compile(
    r"\b(?:not|never|no|neither|nor|cannot|wrong\w*|incorrect\w*|false\w*|unlikely)\b"
    r"|\b\w+n['’]t\b|\bI doubt\b",
    re.I,
)
# A denial that follows a thing, perhaps past a remark: "Canberra, an inland city, is not".
_DENIED_AFTER = re.compile(
    r"""(?:,\ [^,.]+,|\ \([^()]*\))? \W*
    (?: never | denie[sd] | ha[sd]\ nothing
      | (?:\w+ly\ )?(?:is|was|are|were|did|does|has)(?:\ \w+ly)?\ ?(?:not|n['’]t|no\ longer|hardly)
      | (?:which\ )?(?:is|was|seems|(?:can|would)\ be)
        \ (?:(?:the|an?|\w+ly)\ )?
        (?:wrong|incorrect|unlikely|ruled\ out|bad\ (?:answer|guess)|too\ (?:early|late))
    )\b""",
    re.VERBOSE,
)
_HEARSAY = re.compile(
    r"\b(?:(?:some|many|most|others|people|you)(?: \w+){0,2} (?:say|said|think|believe|guess|assume|expect|claim)s?"
    r"|mistak\w+|misconception|myth|belief|tempting|confus\w+|former(?:ly)?|previously|used to"
    r"|at first|initially|(?:long|once) thought)\b",
    re.I,
)
_IS_MISTAKEN = re.compile(
    r" (?:(?:is|was) (?:\w+ ){0,2}(?:mistak|thought|assumed|guess|tempting|misconception)"
    r"|used to |was once |was [^.,;]{1,40} until )"
)
_UNSURE = re.compile(
    r"\b(?:maybe|perhaps|possibl[ey]|either|whether|if(?! you)|one of|unsure|candidates?"
    r"|(?:could|might|may)(?: \w+)? (?:be|have been)|options|guesses|(?:first|second|other) guess)\b",
    re.I,
)
# Words after a thing that make it one possibility of several.
_IS_POSSIBLE = re.compile(
    r" is (?:(?:equally|just as) likely|(?:an?|one|another) (?:option|possib))"
)
_RUNNER_UP = re.compile(r"\b(?:second|third|next)[- ](?:\w+est|most)\b")
_NO_IDEA = re.compile(r"(?:\bnot|n['’]t) (?:know|sure|certain|remember|recall|tell|say)\b", re.I)
# After these words a thing only places the answer, or is compared with it.
_RELATION = re.compile(
    r"\b(?:than|near|next to|close to|beside|besides|unlike|like|behind|ahead of|after|before|until|"
    r"prior to|such as|inspired by|anything but|between|against|versus|vs|except|instead of|"
    r"(?:apart|way|away|far) from|followed by|compared|similar to|"
    r"(?:north|south|east|west|friend|rival|son|daughter|wife|husband|brother|sister|neighbou?r"
    r"|student|contemporary|tributary) of)"
    r"\b(?: (?!is\b|was\b|by\b)[a-z]+){0,2}\W*$"
)
_TO = re.compile(r" to [A-Z]")
_APOSTROPHE = re.compile("['’]")
_ENDING = re.compile(r"(?<=...)(?:s|ed|ing)$")
MOST_NAMED = 20  # things that are looked at. An answer does not come after so many others
_STEM = 4  # letters. Words that start with the same ones, as "plays" and "played" do, count as one

# The parts of a later clause that gives another answer.
_CONCLUDING = re.compile(r"\W*(?:so|therefore|thus|hence|actually|in fact|in conclusion)\b", re.I)
_FILLER = re.compile(
    r"\b(?:actual(?:ly)?|real(?:ly)?|true|correct|right|answer|fact|however|final)\b", re.I
)
_COMPLEMENT = re.compile(rf"(?:{COPULA}| in| on) (?:actually |really |in fact |now |the )?$")
_ASIDE = re.compile(r"[,(:]| [-–—] | and ")
# Between two items of a list that says nothing else, and after the second. A comma or a bracket
# alone may instead lead to a region, as in "Canton, Ohio".
_BARE_LINK = re.compile(r"(?!(?:, | \(| )$)(?:\W|\b(?:also|then|plus|and/or)\b)+")
_ENDS_ITEM = re.compile(r"[^\w\n]*(?:$|\n|also\b|then\b)|[^\w\s,'’]+\s*[A-Z]| [^\w\s]")
_IT_IS = re.compile(r"It(?: is| was|['’]s) ")


def folded(text: str) -> str:
    """A text without accents, and with plain spaces and letters in place of special ones."""
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text))


def _question_in(source: str) -> str:
    """The last question in a source, or else all of it. A passage beside it may hold the answer."""
    asked = [part for part in _SENTENCE_GAP.split(source) if part.rstrip().endswith("?")]
    return asked[-1] if asked else source


def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:_STEM]


@functools.lru_cache(maxsize=256)
def topic_words(text: str) -> frozenset[str]:
    """The stems of a text's telling words."""
    return frozenset(map(_stem, set(WORD.findall(text.lower())) - STOP_WORDS))


def restates(sentence: str, source: str) -> bool:
    """Whether a sentence has at least half of the telling words of a question."""
    topic = topic_words(source)
    return bool(topic) and 2 * len(topic_words(sentence) & topic) >= len(topic)


class Reply:
    """An output as an answer to its question. Every span is a stretch of its `text`."""

    def __init__(self, output: str, source: str) -> None:
        self.text = folded(_FOOTNOTE.sub("", without_emphasis(output[:LONGEST])))
        self.source = folded(_question_in(source)).lower()
        words = WORD.findall(self.source) + WORD.findall(_APOSTROPHE.sub("", self.source))
        self._stems = set(map(_stem, words))
        self._words = set(words)
        self._sentences: dict[Span, Span] = {}

    def is_asked(self, word: str) -> bool:
        """Whether the question has a word. One without a capital may have another ending there."""
        singular = word.lower().removesuffix("s")
        if singular in self._words or f"{singular}s" in self._words:
            return True
        return word.isalpha() and word.islower() and _stem(word) in self._stems

    def is_new(self, phrase: str) -> bool:
        """Whether a phrase has a telling word that the question does not."""
        words = WORD.findall(phrase)
        return any(word.lower() not in STOP_WORDS and not self.is_asked(word) for word in words)

    def answer_among(self, spans: Sequence[Span]) -> Span | None:
        """The one that the reply puts forward, out of some things of one kind in their order."""
        claimed = [span for span in spans[:MOST_NAMED] if not self._is_set_aside(span)]
        if not claimed or self._is_doubted(claimed[0]):
            return None
        first, *later = claimed
        others = [span for span in later if not _overlap(first.text, span.text)]
        return None if any(self._replaces(first, other) for other in others) else first

    def sentence(self, span: Span) -> Span:
        """The sentence or line around a span."""
        if span not in self._sentences:
            self._sentences[span] = around(self.text, span, SENTENCE_END)
        return self._sentences[span]

    def before(self, span: Span) -> str:
        """The part of a span's sentence that comes before it."""
        return self.text[self.sentence(span).start : span.start]

    def restates_question(self, span: Span) -> bool:
        """Whether the sentence around a span restates the question."""
        return restates(self.sentence(span).text, self.source)

    def _clause(self, span: Span) -> Span:
        sentence = self.sentence(span)
        if concession := _CONCESSION.match(self.text, sentence.start, span.start):
            sentence = sentence._replace(start=concession.end())
        return around(self.text, span, _CLAUSE_END, sentence)

    def _says(self, pattern: re.Pattern[str], start: int, end: int) -> bool:
        """Whether a stretch of the text matches, other than in words that repeat the question."""
        matches = (found[0].lower() for found in pattern.finditer(self.text, start, end))
        first_words = (WORD.findall(_APOSTROPHE.sub("", words))[0] for words in matches)
        return not self._words.issuperset(first_words)

    def _is_set_aside(self, span: Span) -> bool:
        """Whether a thing is denied, ascribed to others, or named only in relation to another."""
        clause = self._clause(span)
        concession = _CONCESSION.match(self.text, clause.start)
        is_origin = self.text.endswith("from ", 0, span.start) and _TO.match(self.text, span.end)
        return bool(
            is_denied(self.text, span)
            or is_origin
            or (concession and span.end <= concession.end())
            or _DENIED_AFTER.match(self.text, span.end)
            or self._says(_DENIAL, clause.start, span.start)
            or self._says(_HEARSAY, clause.start, span.start)
            or _IS_MISTAKEN.match(self.text, span.end)
            or self._says(_RELATION, clause.start, span.start)
        )

    def _is_doubted(self, span: Span) -> bool:
        """Whether the reply is unsure of a thing, or takes it back in the next sentence."""
        sentence, clause = self.sentence(span), self._clause(span)
        return bool(
            self._says(_UNSURE, clause.start, span.start)
            or _IS_POSSIBLE.match(self.text, span.end)
            or self._says(_RUNNER_UP, clause.start, clause.end)
            or clause.text.rstrip().endswith("?")
            or _NO_IDEA.search(sentence.text)
            or OFFER.match(self.text, span.end)
            or OFFER.match(self.text, sentence.end)
            or TAKES_BACK.match(self.text, sentence.end)
        )

    def _replaces(self, first: Span, later: Span) -> bool:
        """Whether a later thing is given as the answer too, as in "..., but the capital is Sydney"."""
        if self._is_passing_remark(first, later) or _IS_POSSIBLE.match(self.text, later.end):
            return True
        if _BARE_LINK.fullmatch(self.text, first.end, later.start) and _ENDS_ITEM.match(
            self.text, later.end
        ):
            return True
        clause = self._clause(later)
        if clause.start <= first.start:
            return False
        before, after = self.text[clause.start : later.start], self.text[later.end : clause.end]
        if _CONCLUDING.match(before) or self._says(_UNSURE, clause.start, later.start):
            return True
        is_contrast = clause.start < self.sentence(first).end
        is_complement = _COMPLEMENT.search(before) is not None
        if self.is_new(_FILLER.sub("", before)):
            # The clause is about something else, unless it has what the first lacks of the question.
            missed = self._topic(clause.text) - self._topic(self.text[: clause.start])
            return is_contrast and is_complement and bool(missed)
        ends_clause = not self.is_new(after)
        if is_complement and (is_contrast or (ends_clause and _IT_IS.fullmatch(before))):
            return True
        return (is_complement or ends_clause) and self.restates_question(later)

    def _is_passing_remark(self, first: Span, later: Span) -> bool:
        """Whether what is said of the first thing has less to do with the question than what follows.

        That is so in "Protests began in 1989. The wall fell in 1991". A bare answer is no remark.
        """
        sentence = self.sentence(first)
        after = self.text[first.end : min(later.start, sentence.end)]
        is_bare = not self.is_new(self.before(first) + _ASIDE.split(after)[0])
        if is_bare or not topic_words(self.source):
            return False
        own, clause = self._topic(self.text[: first.end] + after), self._clause(later)
        theirs = self._topic(clause.text)
        if _COMPLEMENT.search(self.before(first)):  # "The artist is X" may answer in other words
            return bool(theirs) and not own
        return not own or (clause.start > first.start and len(own) < len(theirs))

    def _topic(self, text: str) -> frozenset[str]:
        return topic_words(text) & topic_words(self.source)


def _overlap(one: str, other: str) -> bool:
    """Whether one phrase is a part of the other, as a surname is of a full name."""
    first, second = (set(WORD.findall(phrase.lower())) for phrase in (one, other))
    return first <= second or second <= first
