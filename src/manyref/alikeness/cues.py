"""Cues from a word's place and look, which show whether it answers the source.

No cue depends on a list of words.
"""

import math
from collections import Counter
from collections.abc import Sequence, Set

import numpy as np
from numpy.typing import NDArray

from manyref.alikeness.words import Mark, Sentence, key_of

LAYOUT_CUES = 29  # per word
_LONGEST = 500  # words; the fit saw no longer text, so greater counts are read as this one


def layout_cues(sentences: Sequence[Sentence], source_keys: Set[str]) -> NDArray[np.float32]:
    """Return the cues of each word of a text, (words, LAYOUT_CUES)."""
    columns = [
        _word_cues(sentences, source_keys),
        [cues for sentence in sentences for cues in _cues_within(sentence)],
        [
            _sentence_cues(sentences, place)
            for place, sentence in enumerate(sentences)
            for _ in sentence.spans
        ],
    ]
    return np.hstack([np.array(part, dtype=np.float32) for part in columns])


def _word_cues(sentences: Sequence[Sentence], source_keys: Set[str]) -> list[tuple[float, ...]]:
    """Describe how each word looks, and where it stands in the whole text."""
    words = [word for sentence in sentences for word in sentence.words]
    marks = [mark for sentence in sentences for mark in sentence.marks]
    keys = list(map(key_of, words))
    counts = Counter(keys)
    first_place = {key: place for place, key in reversed(list(enumerate(keys)))}
    last_number = max((n for n, word in enumerate(words) if word[-1].isdigit()), default=None)
    bold = [Mark.BOLD in mark for mark in marks]
    has_bold = any(bold)
    first_bold = bold.index(True) if has_bold else len(bold)
    first_bold_end = [*bold, False].index(False, first_bold)
    return [
        (
            bool(source_keys),
            key in source_keys,
            has_bold,
            Mark.BOLD in mark,
            first_bold <= place < first_bold_end,
            Mark.QUOTED in mark,
            Mark.HEADING in mark,
            Mark.LIST_ITEM in mark,
            any(map(str.isdigit, word)),
            place == last_number,
            not word[-1].isalnum(),
            first_place[key] == place,
            _size(len(word)),
            _size(counts[key]),
            _size(place + 1),
            _size(len(words)),
        )
        for place, (word, key, mark) in enumerate(zip(words, keys, marks, strict=True))
    ]


def _cues_within(sentence: Sentence) -> list[tuple[float, ...]]:
    """Describe where each word stands in its sentence."""
    text, last = sentence.text, len(sentence.spans) - 1
    colon, comma = (_first_of(text, marks) for marks in (":：", ",，"))
    return [
        (place == 0, place == last, place > 0 and text[at].isupper(), at > colon, at > comma)
        for place, (at, _) in enumerate(sentence.spans)
    ]


def _sentence_cues(sentences: Sequence[Sentence], place: int) -> tuple[float, ...]:
    """Describe how a sentence looks, and where it stands in the text."""
    sentence = sentences[place]
    return (
        sentence.alone,
        sentence.text.endswith(("?", "？")),
        sentence.text.endswith(("!", "！")),
        sentence.text.endswith((":", "：")),
        place > 0 and sentences[place - 1].text.endswith((":", "：")),
        _size(len(sentence.spans)),
        _size(place + 1),
        _size(len(sentences) - place),
    )


def _first_of(text: str, characters: str) -> int:
    """The first place of any of the characters, or the end of the text."""
    return min((text.index(c) for c in characters if c in text), default=len(text))


def _size(count: int) -> float:
    return math.log(min(count, _LONGEST))
