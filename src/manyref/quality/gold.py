"""Short gold answers, such as "Canberra" or "31", and how much of one an output contains."""

import functools
import re
from itertools import pairwise
from typing import NamedTuple

from manyref.text.language import STOP_WORDS
from manyref.text.sentences import split_sentences
from manyref.text.words import is_number, is_unspaced, words_of

_LONGEST = 6  # words of a gold answer
_CLAUSE = frozenset(
    "am are can cannot could did do does had has have i is it not t was we were will would you".split()
)
_STOP = re.compile(r"[.!?。！？]\W*$")
_STOP_WORD_WEIGHT, _SOURCE_WORD_WEIGHT = 0.1, 0.25  # beside 1 for a word that tells something
_NEAR = 0.5  # the share of letter triples from which two words are spellings of one
_OPTION = re.compile(r"\(?[A-H]\)?\.?")
_FORMULA = re.compile(r"\\[a-z]|[\w)}]\s?[\^=]|^\W*-?\d+/\d+\W*$")
_POLAR = ("yes", "no", "true", "false")
_PROSE = 4  # letters; a formula has no word as long
_OPENING = 50  # words
_REMEMBERED = 1 << 14  # references. Each is asked about once per output


class Held(NamedTuple):
    """How much of a gold answer a text contains. Each field is from 0 to 1."""

    words: float  # weighted by how much they tell
    last_word: float  # which is a person's surname, or a phrase's head
    numbers_missing: float


ALL, NOTHING = Held(1.0, 1.0, 0.0), Held(0.0, 0.0, 1.0)


@functools.lru_cache(_REMEMBERED)
def is_name(reference: str) -> bool:
    """Whether a reference is a name, a number or a term.

    Only its own words may match such a reference, because encoders find "Sydney" close to
    "Canberra".
    """
    written = re.findall(r"[^\W\d_]+", re.sub(r"\\[a-z]+", " ", reference))
    titled = all(word[0].isupper() or word in STOP_WORDS for word in written)
    size = _size(reference)
    if _FORMULA.search(reference) and all(len(word) < _PROSE for word in written):
        return True
    return size <= 1 or (size <= 2 and not _STOP.search(reference)) or (titled and size <= _LONGEST)


@functools.lru_cache(_REMEMBERED)
def is_gold(reference: str) -> bool:
    """Whether a reference is a short answer that an output can contain, rather than a sentence."""
    if is_name(reference):
        return True
    is_clause = _STOP.search(reference) or _CLAUSE.intersection(words_of(reference))
    return not is_clause and _size(reference) <= _LONGEST


@functools.lru_cache(_REMEMBERED)
def final_part(reference: str) -> str:
    """Return the marked result of a worked solution, or any other reference as it is."""
    from manyref.answers.marks import enclosed_answers  # slow to import

    boxes = enclosed_answers(reference)
    return boxes[-1].text if boxes and boxes[-1].text.strip() else reference


def verdict(output: str, source: str, gold: str) -> Held | None:
    """Return ALL or NOTHING if the output's final answer settles the matter, and otherwise None.

    A final answer that equals the gold one earns ALL, as it does in `correct`. A different one
    earns NOTHING only where mentioning the gold answer would prove nothing: for an option's letter,
    yes or no, a formula, or a number that may be part of a sum's working.
    """
    from manyref.answers.marks import find_marks
    from manyref.answers.question import Question

    if Question([gold], source, None).judge(output).correct:
        return ALL
    words = words_of(gold)
    if _OPTION.fullmatch(gold.strip()) or " ".join(words) in _POLAR or _FORMULA.search(gold):
        return NOTHING
    if len(words) == 1 and is_number(words[0]):
        is_sum = sum(map(is_number, words_of(source))) > 1 or "=" in output
        return NOTHING if is_sum or find_marks(output) else None
    return None


def held(text: str, source: str, gold: str) -> Held:
    """Look for a gold answer in a text. Numbers must be equal, and words may be spelled differently."""
    wanted, said = _units(words_of(gold)), words_of(text)
    if not wanted:
        return ALL if gold.strip() in text else NOTHING
    present, asked = {*said, *_units(said)}, set(_units(words_of(source)))
    weights = [
        _STOP_WORD_WEIGHT if word in STOP_WORDS else _SOURCE_WORD_WEIGHT if word in asked else 1
        for word in wanted
    ]
    found = [1.0 if word in present else _nearest(word, present) for word in wanted]
    shares = [weight / sum(weights) for weight in weights]
    parts = list(zip(wanted, shares, found, strict=True))
    return Held(
        words=sum(share * match for _, share, match in parts),
        last_word=next(m for _, share, m in reversed(parts) if share == max(shares)),
        numbers_missing=sum(share for word, share, match in parts if is_number(word) and not match),
    )


def passage_with(text: str, gold: str) -> str:
    """Cut a text down to its opening, and to the sentence that has most of a gold answer."""
    sentences, wanted = split_sentences(text), set(words_of(gold))
    best = max(sentences, key=lambda sentence: len(wanted.intersection(words_of(sentence))))
    opening: list[str] = []
    size = 0.0
    for sentence in sentences:
        if (size := size + _size(sentence)) > _OPENING and opening:
            break
        opening.append(sentence)
    return " ".join(opening if best in opening else [opening[0], best])


def _size(text: str) -> float:
    """Count a text's words. In a script without spaces, two characters count as one."""
    return sum(0.5 if is_unspaced(word) else 1 for word in words_of(text))


def _units(words: list[str]) -> list[str]:
    """Join the characters of a script without spaces in overlapping twos: 北京 is not half of 南京."""
    units = [word for word in words if not is_unspaced(word)]
    return units + [a + b for a, b in pairwise(words) if is_unspaced(a) and is_unspaced(b)] or words


def _nearest(word: str, present: set[str]) -> float:
    """Return how alike a word is to its closest spelling in the text, or 0 if none is close."""
    if is_number(word):
        return 0.0
    own, best = _triples(word), 0.0
    for other in map(_triples, present):
        best = max(best, 2 * len(own & other) / (len(own) + len(other)))
    return best if best >= _NEAR else 0.0


def _triples(word: str) -> set[str]:
    padded = f" {word} "
    return {padded[n : n + 3] for n in range(len(word))}
