"""Tokenisers. One compiled pass splits many texts and hashes their tokens.

Every character has a class, and a scheme says what each class does. A token is known by a
64-bit hash of its characters, so equal tokens are equal in every chunk and process.
"""

import functools
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from manyref.runtime.compiled import kernel
from manyref.stats.types import Hashes, Ints
from manyref.text.arrays import code_points
from manyref.text.ascii_words import split_ascii_words
from manyref.text.hashing import PADDING, hash_spans

Scheme = Literal["standard", "13a", "space", "char", "char+space", "alphanumeric", "chrf"]
_Places = NDArray[np.uint32]

# A character's action: it is skipped, joins the token before it, or is a token alone. The last
# three actions become one of those, depending on the character's neighbours.
_UNKNOWN, _SKIP, _JOIN, _ALONE, _ATTACH, _DOT, _DASH = range(7)
# Whether a character starts a token, by the previous action and its own. A lookup spares the
# loop a branch that it would often mispredict.
_STARTS = np.zeros((4, 4), dtype=np.uint64)
_STARTS[:, [_JOIN, _ALONE]] = 1
_STARTS[_JOIN, _JOIN] = 0

# What a table knows of a character: its action, and the UTF-8 bytes that it adds to a token.
_ENTRY = np.dtype([("action", np.uint16), ("width", np.uint16), ("bytes", np.uint32)])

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
    """The tokens of some texts. Text i has those from `offsets[i]` to before `offsets[i + 1]`.

    Token t is `spelling[starts[t]:ends[t]]`, in UTF-8.
    """

    hashes: Hashes
    offsets: Ints
    spelling: NDArray[np.uint8]
    starts: _Places
    ends: _Places

    def words(self, positions: Ints) -> list[str]:
        """The tokens at some positions, as strings."""
        spelling, at = self.spelling.tobytes(), np.asarray(positions, dtype=np.int64)
        spans = zip(self.starts[at].tolist(), self.ends[at].tolist(), strict=True)
        return [spelling[start:end].decode() for start, end in spans]


def tokenize(
    texts: Sequence[str], scheme: Scheme, lowercase: bool = False, lengths: Ints | None = None
) -> Tokens:
    """Split each text into tokens. Giving the texts' `lengths` saves the time to find them."""
    joined = "".join(texts)
    if (rewritten := _rewritten(texts, joined, scheme, lowercase)) is not texts:
        joined, lengths = "".join(rewritten), None
    if lengths is None:
        lengths = np.array(list(map(len, rewritten)), dtype=np.int64)
    points = code_points(joined)
    if scheme == "alphanumeric" and lowercase and joined.isascii():
        offsets, spelling, starts, ends = split_ascii_words(points, lengths)
    else:
        table = _table(scheme, lowercase)
        offsets, spelling, starts, ends, all_known = _split(points, table, lengths)
        if not all_known:
            _learn(table, np.unique(points[table["action"][points] == _UNKNOWN]), scheme, lowercase)
            offsets, spelling, starts, ends, _ = _split(points, table, lengths)
    return Tokens(hash_spans(spelling, starts, ends), offsets, spelling, starts, ends)


def _rewritten(texts: Sequence[str], joined: str, scheme: Scheme, lowercase: bool) -> Sequence[str]:
    """Make the changes to the texts that cannot be made one character at a time."""
    if lowercase and ("İ" in joined or "Σ" in joined):  # İ becomes two, and Σ has two forms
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
def _table(scheme: Scheme, lowercase: bool) -> NDArray[Any]:
    """An entry for each code point. It is filled in when the character is first met."""
    return np.zeros(0x110000, dtype=_ENTRY)


def _learn(table: NDArray[Any], points: Ints, scheme: Scheme, lowercase: bool) -> None:
    """Fill in the table's entries for some new characters."""
    import regex

    patterns = {name: regex.compile(pattern) for name, pattern in _CLASSES.items()}
    usual, special = _SCHEMES[scheme]
    for point in points.tolist():
        character = chr(point).lower()[0] if lowercase else chr(point)
        kind = next(name for name, pattern in patterns.items() if pattern.match(character))
        action = special.get(kind, usual)
        spelled = b"" if action == _SKIP else character.encode()
        # The action comes last, since another thread takes it as the sign of a finished entry.
        table["width"][point] = len(spelled)
        table["bytes"][point] = int.from_bytes(spelled, "little")
        table["action"][point] = action


@kernel
def _split(
    points: NDArray[Any], table: NDArray[Any], lengths: Ints
) -> tuple[Ints, NDArray[np.uint8], _Places, _Places, bool]:
    """The fields of `Tokens` after its hashes, and whether the table knew every character.

    No character takes more bytes in a token than in `points`. Indices are unsigned, which spares
    numba's check for negative ones.
    """
    spelling = np.empty(points.nbytes + PADDING, dtype=np.uint8)
    fours = as_strided(spelling[:4].view(np.uint32), (len(spelling) - 3,), (1,))  # from any byte
    starts, offsets = np.empty(len(points) + 1, np.uint32), np.zeros(len(lengths) + 1, np.int64)
    count, written, end, all_known = np.uint64(0), np.uint64(0), 0, True
    for text, length in enumerate(lengths):
        start, end = end, end + length
        previous = np.uint64(_SKIP)
        after_dot = start - 1  # the position after the last dot that was split off
        for at in range(start, end):
            entry = table[points[np.uint64(at)]]
            action, starts[count] = np.uint64(entry["action"]), written
            fours[written] = entry["bytes"]
            written += np.uint64(entry["width"])
            if action - np.uint64(_SKIP) > np.uint64(_ALONE - _SKIP):  # not one of the plain three
                after_digit = at > start and _is_digit(points[at - 1])
                if action == _UNKNOWN or (action == _ATTACH and previous != _SKIP):
                    all_known &= action != _UNKNOWN
                    continue  # a mark goes with the token before it
                if action == _ATTACH:
                    joins = True
                elif action == _DASH:
                    joins = not after_digit
                elif not after_digit and at != after_dot:
                    # 13a's first rule for "." and ",". It consumes the character before, so it
                    # passes over a dot that follows one it has just split.
                    joins, after_dot = False, at + 1
                else:
                    joins = at + 1 < end and _is_digit(points[at + 1])
                action = np.uint64(_JOIN if joins else _ALONE)
            count += _STARTS[previous, action]
            previous = action
        offsets[text + 1] = count
    starts[count] = written
    starts = starts[: int(count) + 1]
    return offsets, spelling[: int(written) + PADDING], starts[:-1], starts[1:], all_known


@kernel
def _is_digit(point: int) -> bool:
    return ord("0") <= point <= ord("9")
