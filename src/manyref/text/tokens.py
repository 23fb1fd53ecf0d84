"""Tokenisers. One compiled pass splits many texts and hashes their tokens.

Every character has a class, and a scheme says what each class does. A token is known by a
64-bit hash of its characters, so equal tokens are equal in every chunk and process.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.runtime.compiled import kernel
from manyref.stats.types import Hashes, Ints
from manyref.text.arrays import offsets_of
from manyref.text.hashing import hash_table, mix, slot_of

Scheme = Literal["standard", "13a", "space", "char", "char+space", "alphanumeric", "chrf"]

_SKIP, _JOIN, _ALONE, _ATTACH, _DOT, _DASH = range(6)

# The first pattern that a character matches is its class.
_CLASSES = {
    "space": r"[\s\x1c-\x1f]",
    "dot": r"[.,]",
    "dash": r"-",
    "symbol": r"[!-&(-+/:-@\[-`{-~]",
    "mark": r"[\p{M}\u200c\u200d]",
    "unspaced": r"(?=[\p{L}\p{Nl}])[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}"
    r"\p{Khmer}\p{Myanmar}\p{Tibetan}]",
    "letter": r"[\p{L}\p{N}]",
    "wide": r"[\u3000-\u303f\uff00-\uffef\u0f0b]",
    "picture": r"\p{So}",
    "other": r"(?s).",
}
_13A = {"space": _SKIP, "dot": _DOT, "dash": _DASH, "symbol": _ALONE}
_UNSPACED = {"unspaced": _ALONE, "wide": _ALONE, "mark": _ATTACH}
_SCHEMES: dict[Scheme, tuple[int, dict[str, int]]] = {  # the usual action, then the exceptions
    "standard": (_JOIN, _13A | _UNSPACED),
    "13a": (_JOIN, _13A),
    "space": (_JOIN, {"space": _SKIP}),
    "chrf": (_JOIN, {"space": _SKIP} | _UNSPACED),
    "char": (_ALONE, {"space": _SKIP}),
    "char+space": (_ALONE, {}),
    "alphanumeric": (
        _SKIP,
        {"letter": _JOIN, "mark": _ATTACH, "unspaced": _ALONE, "picture": _ALONE},
    ),
}
_ACTIONS = {  # by class, from 1
    scheme: np.array([usual, *(special.get(name, usual) for name in _CLASSES)], dtype=np.uint8)
    for scheme, (usual, special) in _SCHEMES.items()
}
_13A_REPLACEMENTS = (
    *(("<skipped>", ""), ("-\n", "")),
    *(("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")),
)
# chrF++ splits one punctuation mark off a word: its last character, or else its first.
_CHRF_EDGE = re.compile(r"(?<!\S)(?:(\S+)([!-/:-@\[-`{-~])(?!\S)|([!-/:-@\[-`{-~])(\S+))")

_class_of = np.zeros(0x110000, dtype=np.uint8)  # by code point, from 1; filled as they are met


class Tokens(NamedTuple):
    """Text i has the tokens `offsets[i]:offsets[i + 1]`; `spans` locates them in `joined`."""

    hashes: Hashes
    offsets: Ints
    spans: NDArray[np.int32]
    joined: str

    def words(self, positions: Ints) -> list[str]:
        """The tokens at these positions, as text."""
        return [self.joined[start:end] for start, end in self.spans[positions].tolist()]


def tokenize(texts: Sequence[str], scheme: Scheme, lowercase: bool = False) -> Tokens:
    """Split each text into tokens."""
    if lowercase:
        texts = [text.lower() for text in texts]
    if scheme in ("standard", "13a"):
        texts = [_unescape(t) if "&" in t or "<" in t or "\n" in t else t for t in texts]
    elif scheme == "chrf":
        texts = [_CHRF_EDGE.sub(lambda m: " ".join(filter(None, m.groups())), t) for t in texts]
    joined = "".join(texts)
    points = np.frombuffer(joined.encode("utf-32-le"), dtype=np.uint32)
    actions = _ACTIONS[scheme].take(_classify(points))
    return Tokens(*_split(points, actions, offsets_of(list(map(len, texts)))), joined)


@kernel
def vocabulary(hashes: Hashes) -> tuple[Ints, Ints]:
    """An id for each token, from 0, and the position of the first token with each id."""
    table = hash_table(len(hashes))
    ids, positions = np.empty(len(hashes), dtype=np.int64), np.empty(len(hashes), dtype=np.int64)
    distinct, known = np.empty_like(hashes), 0
    for at, token in enumerate(hashes):
        slot = slot_of(table, distinct, token)
        if table[slot] < 0:
            table[slot], distinct[known], positions[known] = known, token, at
            known += 1
        ids[at] = table[slot]
    return ids, positions[:known]


def _unescape(text: str) -> str:
    text = text.rstrip()
    for old, new in _13A_REPLACEMENTS:
        text = text.replace(old, new)
    return text


def _classify(points: NDArray[np.uint32]) -> NDArray[np.uint8]:
    classes = _class_of.take(points)
    if np.count_nonzero(classes) == len(classes):
        return classes
    import regex

    patterns = [regex.compile(pattern) for pattern in _CLASSES.values()]
    for point in np.unique(points[classes == 0]).tolist():
        _class_of[point] = next(n for n, p in enumerate(patterns, 1) if p.match(chr(point)))
    return _class_of.take(points)


@kernel
def _split(
    points: NDArray[np.uint32], actions: NDArray[np.uint8], bounds: Ints
) -> tuple[Hashes, Ints, NDArray[np.int32]]:
    hashes = np.empty(len(points), dtype=np.uint64)
    spans = np.empty((len(points), 2), dtype=np.int32)
    offsets = np.zeros(len(bounds), dtype=np.int64)
    count = 0
    for text in range(len(bounds) - 1):
        end = bounds[text + 1]
        previous, after_digit, after_split_dot = _SKIP, False, False
        for at in range(bounds[text], end):
            action = int(actions[at])
            split_dot = False
            if action == _DOT:
                # 13a's two rules for "." and ",". The first consumes the character before, so
                # it passes over a dot that follows one it has just split.
                split_dot = not after_digit and not after_split_dot
                before_digit = at + 1 < end and 48 <= points[at + 1] <= 57
                action = _ALONE if split_dot or not before_digit else _JOIN
            elif action == _DASH:
                action = _ALONE if after_digit else _JOIN
            attached = action == _ATTACH and previous != _SKIP
            if not attached:
                action = _JOIN if action == _ATTACH else action
                if action == _ALONE or (action == _JOIN and previous != _JOIN):
                    hashes[count] = np.uint64(0)
                    spans[count, 0] = at
                    count += 1
                previous = action
            if action != _SKIP:
                hashes[count - 1] = mix(hashes[count - 1], np.uint64(points[at]))
                spans[count - 1, 1] = at + 1
            after_digit, after_split_dot = 48 <= points[at] <= 57, split_dot
        offsets[text + 1] = count
    return hashes[:count].copy(), offsets, spans[:count].copy()
