"""Cutting the sentence that answers a question down to the few words that are the answer."""

import re

from manyref.answers.hedges import OFFER
from manyref.answers.markup import without_emphasis
from manyref.answers.replies import SENTENCE_END, TAKES_BACK

_PLEASANTRY = re.compile(
    r"\W*(?:sure|certainly|of course|okay|ok|(?:great|good) question)\W*", re.I
)
_CONCLUDING = re.compile(r"\W*(?:so|therefore|thus|hence|actually|in conclusion)\b,? ", re.I)
_OPENS_LIST = re.compile(r"\b(?:are|were|includes?|following|possible|options|candidates)\b", re.I)
_LEAD_IN = re.compile(
    r"(?:[\w' ]{1,60}: )?(?:I (?:think|believe)(?: that)? )?(?:(?:[Ii]t|[Tt]hat)['’]s )?"
)
_ASIDE = re.compile(
    r" \(|[,;] (?:which|who|where|an?|the|not|located|also known|as|with|of course)\b"
    r"| because | [-–—] |—|;(?= \w+ \w+ \w)"
)
_SEVERAL = re.compile(
    r"\b(?:or|but|however|although|though|while|whereas|either|maybe|perhaps|possibly|some (?:say|think)|oder|ou|o)\b",
    re.I,
)
_DENIAL = re.compile(
    r"\b(?:not|never|no|wrong|incorrect|false|neither|nicht|pas|não|non)\b|n['’]t\b|[不或]"
)
_BOLD = re.compile(r"\*\*([^*\n]+)(?<!:)\*\*(?!:)")
_COPULA = re.compile(
    r" (?:is|was|are|were|would be|ist|est|es|é|è):? (?:called |named |known as )?|[是为]"
)
_AGENT = re.compile(r" (?:\w+ed|written|sung|won|made|built|given|drawn|held) by ")
_YEAR_AT_THE_END = re.compile(r",? in \d{4}$")
_SMALL_WORDS = frozenset("a an the is was are were it in on at of by to for from".split())
_WORD = re.compile(r"\w+(?:['’.-]\w+)*")
_MOST_WORDS_ALONE = 3  # in a line that is only a name


def phrases(text: str, source: str) -> list[str]:
    """Readings of the sentence that answers, from the whole of it to its core.

    A sentence that hedges or denies is not narrowed, so it equals no bare answer.
    """
    sentences = [s for s in SENTENCE_END.split(text) if s and not _PLEASANTRY.fullmatch(s)]
    if not sentences:
        return []
    if concluding := [n for n, sentence in enumerate(sentences) if _CONCLUDING.match(sentence)]:
        sentences = sentences[concluding[-1] :]
    elif sentences[0].rstrip("*").endswith(":") and len(sentences) > 1:
        if _OPENS_LIST.search(sentences[0]):
            return [text]
        sentences = sentences[1:]
    sentence = _CONCLUDING.sub("", sentences[0], count=1) if concluding else sentences[0]
    if len(sentences) > 1 and _is_rival(sentence, sentences[1]):
        return [text]
    clause = _ASIDE.split(sentence)[0].rstrip(".")
    if _SEVERAL.search(sentence) or _DENIAL.search(clause):
        return [sentence]
    asked = set(_WORD.findall(source.lower())) | _SMALL_WORDS
    bold = [phrase for phrase in _BOLD.findall(clause) if _says_more(phrase, asked)]
    if len(bold) == 1 and " and " not in clause:
        return [sentence, bold[0]]
    clause = _LEAD_IN.sub("", without_emphasis(clause), count=1)
    side = _answering_side(clause, asked)
    if side == clause and not source:
        return [sentence, clause]
    return [sentence, clause, side, _trimmed(side, asked, in_sentence=side != clause)]


def _is_rival(sentence: str, following: str) -> bool:
    """Whether the next sentence offers another answer, or both are items of a list."""
    if OFFER.match(following) or TAKES_BACK.match(following):
        return True
    lengths = [len(_WORD.findall(each)) for each in (sentence, following)]
    is_label = following.rstrip("*").endswith(":") or following.startswith("#")
    repeats = _WORD.findall(sentence) == _WORD.findall(following)
    if re.match(r"[-*•] ", sentence) and following.startswith(sentence[:2]):
        return True
    are_names = min(lengths) > 0 and max(lengths) <= _MOST_WORDS_ALONE
    are_names = are_names and not _COPULA.search(following)
    return are_names and not (is_label or repeats or "help" in following)


def _answering_side(clause: str, asked: set[str]) -> str:
    """The part of a clause, before or after its "is", that tells what the question did not."""
    if agent := _AGENT.search(clause):
        return _YEAR_AT_THE_END.sub("", clause[agent.end() :])
    sides = _COPULA.split(clause)
    if len(sides) == 1:
        return clause
    subject, complement = _COPULA.split(clause, maxsplit=1)[0], sides[-1]
    if not _says_more(complement, asked) and subject.lower() != "it":
        return subject
    describes = re.match(r"(?:the|an?) [a-z]", complement) and not re.match(r"The [a-z]", subject)
    return subject if describes and _says_more(subject, asked) else complement


def _says_more(phrase: str, asked: set[str]) -> bool:
    """Whether a phrase has a word that the question does not."""
    return not asked.issuperset(_WORD.findall(phrase.lower()))


def _trimmed(phrase: str, asked: set[str], in_sentence: bool) -> str:
    """A phrase without the question's words at its ends. A name such as Kansas City stays whole."""
    words = list(_WORD.finditer(phrase))
    new = [n for n, word in enumerate(words) if word[0].lower() not in asked]
    if not new:
        return phrase
    first, last = new[0], new[-1]
    while first > 0 and _are_one_name(words[first - 1], words[first]):
        first -= 1
    while last + 1 < len(words) and _are_one_name(words[last], words[last + 1]):
        last += 1
    dropped = len(words) - (last - first + 1)
    is_bare = not in_sentence and not phrase.startswith(",", words[last].end())
    if dropped == 0 or (dropped == 1 and is_bare):  # a short answer is meant as it stands
        return phrase
    return phrase[words[first].start() : words[last].end()]


def _are_one_name(word: re.Match[str], following: re.Match[str]) -> bool:
    between = word.string[word.end() : following.start()]
    return word[0].istitle() and following[0].istitle() and "," not in between
