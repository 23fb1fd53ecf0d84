"""Tokenisers. One compiled pass splits many texts and hashes their tokens.

Every character has a class, and a scheme says what each class does. A token is known by a
64-bit hash of its characters, so equal tokens are equal in every chunk and process.
"""

import functools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.runtime.compiled import kernel
from manyref.stats.types import Hashes, Ints
from manyref.text.arrays import offsets_of
from manyref.text.hashing import absorb, mix

Scheme = Literal["standard", "13a", "space", "char", "char+space", "alphanumeric", "chrf"]

# What a character does. The last three depend on its neighbours, and become one of the others.
_UNKNOWN, _SKIP, _JOIN, _ALONE, _CONTINUE, _ATTACH, _DOT, _DASH = range(8)
_ACTION_BITS = 3

# Masks by the previous action and this one, which spare the loop a branch that it would mispredict.
_EVERY_BIT = np.uint64(2**64 - 1)
_STARTS = np.zeros((8, 8), dtype=np.uint64)  # set where a character starts a token
_STARTS[:, [_JOIN, _ALONE]] = _EVERY_BIT
_STARTS[_JOIN, _JOIN] = 0
_COUNTS = np.where(np.arange(8) == _SKIP, np.uint64(0), _EVERY_BIT)  # set where it is in a token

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
_13A_REPLACEMENTS = (
    *(("<skipped>", ""), ("-\n", "")),
    *(("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")),
)
# chrF++ splits one punctuation mark off a word: its last character, or else its first.
_CHRF_EDGE = re.compile(r"(?<!\S)(?:(\S+)([!-/:-@\[-`{-~])(?!\S)|([!-/:-@\[-`{-~])(\S+))")


class Tokens(NamedTuple):
    """Text i has the tokens `offsets[i]:offsets[i + 1]`; `spans` locates them in `joined`."""

    hashes: Hashes
    offsets: Ints
    spans: NDArray[np.int32]
    joined: str
    lowercase: bool

    def words(self, positions: Ints) -> list[str]:
        """The tokens at these positions, as text."""
        words = [self.joined[start:end] for start, end in self.spans[positions].tolist()]
        return [word.lower() for word in words] if self.lowercase else words


def tokenize(texts: Sequence[str], scheme: Scheme, lowercase: bool = False) -> Tokens:
    """Split each text into tokens."""
    joined = "".join(texts)
    rewritten = _rewritten(texts, joined, scheme, lowercase)
    if rewritten is not texts:
        joined = "".join(rewritten)
    points = np.frombuffer(joined.encode("utf-32-le"), dtype=np.uint32)
    bounds = offsets_of(np.fromiter(map(len, rewritten), np.int64, len(rewritten)))
    table = _table(scheme, lowercase)
    hashes, offsets, spans, all_known = _split(points, table, bounds)
    if not all_known:
        _learn(table, np.unique(points[table[points] == _UNKNOWN]), scheme, lowercase)
        hashes, offsets, spans, _ = _split(points, table, bounds)
    return Tokens(hashes, offsets, spans, joined, lowercase)


def _rewritten(texts: Sequence[str], joined: str, scheme: Scheme, lowercase: bool) -> Sequence[str]:
    """The texts after the changes that cannot be made one character at a time."""
    if lowercase and ("İ" in joined or "Σ" in joined):  # one grows, and one depends on its place
        texts = [text.lower() for text in texts]
    if scheme in ("standard", "13a") and ("&" in joined or "<" in joined or "-\n" in joined):
        texts = [
            _unescape(t.lower() if lowercase else t) if "&" in t or "<" in t or "\n" in t else t
            for t in texts
        ]
    if scheme == "chrf":
        texts = [_CHRF_EDGE.sub(lambda m: " ".join(filter(None, m.groups())), t) for t in texts]
    return texts


def _unescape(text: str) -> str:
    text = text.rstrip()
    for old, new in _13A_REPLACEMENTS:
        text = text.replace(old, new)
    return text


@functools.cache
def _table(scheme: Scheme, lowercase: bool) -> NDArray[np.uint32]:
    """By code point: the character to hash, then its action in the low bits. Filled as needed."""
    return np.zeros(0x110000, dtype=np.uint32)


def _learn(table: NDArray[np.uint32], points: Ints, scheme: Scheme, lowercase: bool) -> None:
    import regex

    patterns = {name: regex.compile(pattern) for name, pattern in _CLASSES.items()}
    usual, special = _SCHEMES[scheme]
    for point in points.tolist():
        character = chr(point).lower()[0] if lowercase else chr(point)
        kind = next(name for name, pattern in patterns.items() if pattern.match(character))
        table[point] = ord(character) << _ACTION_BITS | special.get(kind, usual)


@kernel
def _split(
    points: NDArray[np.uint32], table: NDArray[np.uint32], bounds: Ints
) -> tuple[Hashes, Ints, NDArray[np.int32], bool]:
    """The fields of `Tokens`, and whether the table knew every character.

    Tokens are counted from 1 here, so that what belongs to no token can be written to place 0.
    """
    hashes = np.empty(len(points) + 1, dtype=np.uint64)
    spans = np.empty((len(points) + 1, 2), dtype=np.int32)
    offsets = np.zeros(len(bounds), dtype=np.int64)
    count, state, lowest, one = np.uint64(0), np.uint64(0), _SKIP, np.uint64(1)
    for text in range(len(bounds) - 1):
        start, end = bounds[text], bounds[text + 1]
        previous, split_dot = _SKIP, -2  # where the last dot stands that the first rule split
        for at in range(start, end):
            entry = table[points[np.uint64(at)]]
            action = int(entry) & (2**_ACTION_BITS - 1)
            if action >= _ATTACH:
                after_digit = at > start and _is_digit(points[at - 1])
                if action == _ATTACH:
                    action = _JOIN if previous == _SKIP else _CONTINUE
                elif action == _DASH:
                    action = _ALONE if after_digit else _JOIN
                elif not after_digit and split_dot != at - 1:
                    # 13a's first rule for "." and ",". It consumes the character before, so it
                    # passes over a dot that follows one it has just split.
                    action, split_dot = _ALONE, at
                else:
                    action = _JOIN if at + 1 < end and _is_digit(points[at + 1]) else _ALONE
            starts = _STARTS[np.uint64(previous), np.uint64(action)]
            count += starts & one
            state = absorb(state & ~starts, np.uint64(entry >> _ACTION_BITS))
            token = count & _COUNTS[np.uint64(action)]
            hashes[token], spans[token, 1], spans[count & starts, 0] = state, at + 1, at
            previous = previous if action == _CONTINUE else action
            lowest = min(lowest, action)
        offsets[text + 1] = count
    total = int(count) + 1
    for token in range(total):
        hashes[token] = mix(np.uint64(0), hashes[token])
    return hashes[1:total].copy(), offsets, spans[1:total].copy(), lowest != _UNKNOWN


@kernel
def _is_digit(point: int) -> bool:
    return ord("0") <= point <= ord("9")
