"""The names in a reply, and which of them stand where an answer could."""

import re

from manyref.answers.marks import Span
from manyref.answers.replies import COPULA, WORD, Reply
from manyref.text.language import STOP_WORDS

_CAPITALISED = r"[A-Z][\w&-]*(?:['’](?!s\b)\w+)?(?:(?<=\b[A-Z])\.)?"
NAME = re.compile(
    rf"(?<![\w'’-]){_CAPITALISED}(?: +(?:(?:of|de|van|von|da|la|the) ){{0,2}}{_CAPITALISED})*"
)
# Words that have a capital, and are no name.
NO_NAME = re.compile(
    r"\w{3,}(?:ly|ing)|Sure|Yes|No|Not|Okay|OK|Well|However|Although|Though|Based|Note|Answer|AI|"
    r"Sorry|Hello|Hi|Please|Great|Good|Many|Several|One|Today|Since|Despite|Throughout|Dr|Mrs?|Ms|"
    r"January|February|March|April|May|June|July|August|September|October|November|December"
)
_QUOTED_TITLE = re.compile(r"\"[^\"\n]{1,100}\"|“[^”\n]{1,100}”")

ASKS_WHO = re.compile(r"\bwho(?:m|se)?\b")
_ASKS_WHERE = re.compile(r"\b(?:where|(?:what|which) (?:city|town|country|state|place))\b")

# Each of these matches the words that come just before a name in its sentence.
INTRODUCES = re.compile(rf"(?:{COPULA}|\b(?:as|for|means))(?: (?:the|an?))? [\"“]?$")
LOCATES = re.compile(r"\b(?:in|on|at|from|to)(?: the)? $")
_CREDITS = re.compile(r"(?:[\"”]|\b[A-Z]\w+(?<!ed)(?<!en)) by $")  # as in "Hoot" by Carl Hiaasen
_SETS_THE_SCENE = re.compile(
    r"\b(?:of|in|on|at|for|from|to|during|with|as|an?)"
    r"(?: (?:the|[a-z\d-]+(?<!is)(?<!was)(?<!by))){0,3} $",
    re.IGNORECASE,
)
_ACTS = re.compile(r"(?:['’]s)? (?!(?:is|was|and|or)\b)[a-z]")  # after a name that is no place


def names_in(reply: Reply) -> list[Span]:
    """Each run of capitalised words, without any words at its start that only open a sentence."""
    names = []
    for run in NAME.finditer(reply.text):
        for word in WORD.finditer(reply.text, *run.span()):
            if word[0].lower() not in STOP_WORDS and not NO_NAME.fullmatch(word[0]):
                names.append(Span(word.start(), run.end(), reply.text[word.start() : run.end()]))
                break
    return names


def could_answer(reply: Reply, name: Span) -> bool:
    """Whether a name is new, and does more than set the scene, as "in the film Rocky" does."""
    before = reply.before(name)
    if not reply.is_new(name.text) or _is_in_heading(reply, name) or _CREDITS.search(before):
        return False
    if before.count("(") > before.count(")"):
        return False
    titles = _QUOTED_TITLE.finditer(reply.text)
    is_title = any(title.start() < name.start < title.end() for title in titles)
    if INTRODUCES.search(before) and not before.endswith((" a ", " an ")):
        return not (is_title and ASKS_WHO.search(reply.source))
    if is_title or any(map(reply.is_asked, _telling_words(name.text))):
        return False
    if _ASKS_WHERE.search(reply.source):
        return bool(LOCATES.search(before)) or not _ACTS.match(reply.text, name.end)
    return not _SETS_THE_SCENE.search(before)


def _is_in_heading(reply: Reply, name: Span) -> bool:
    """Whether a name is part of a heading that restates the question, such as "World Cup Winner:"."""
    sentence = reply.sentence(name)
    heading, colon, _ = sentence.text.partition(":")
    is_heading = heading.startswith("#") or (colon and not re.search(COPULA, heading))
    if not is_heading or name.end > sentence.start + len(heading):
        return False
    words = _telling_words(heading)
    return 2 * len(list(filter(reply.is_asked, words))) > len(words)


def _telling_words(text: str) -> list[str]:
    return [word for word in WORD.findall(text) if word.lower() not in STOP_WORDS]
