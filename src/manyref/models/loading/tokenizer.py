"""A model's tokeniser, wrapped so that no text becomes a control token and no text is dropped."""

import functools
import string
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from manyref.models.guest import tokenizer_lock

Long = Literal["windows", "truncate"]
Ids = tuple[int, ...]
Frame = tuple[list[int], list[int]]  # the control tokens before a text, and those after it


@dataclass(frozen=True)
class Pair:
    """The token ids of two texts that a model reads together. The second text starts at `second`."""

    ids: Sequence[int]
    second: int

    def __len__(self) -> int:
        return len(self.ids)


def split_windows(ids: list[int], room: int, long: Long) -> list[list[int]]:
    """The fewest windows of equal length that fit `room`, or just the first `room` tokens."""
    if len(ids) <= room or long == "truncate":
        return [ids[:room]]
    count = -(-len(ids) // room)
    cuts = [len(ids) * n // count for n in range(count + 1)]
    return [ids[start:stop] for start, stop in pairwise(cuts)]


class Tokenizer:
    """Turns texts into token ids that hold no control token and no unknown token."""

    def __init__(self, inner: Any, side: Literal["text", "text_target"] = "text") -> None:
        self.inner, self._side = inner, side
        self._control = frozenset(inner.all_special_ids)
        self._probe = self._raw(["a"])[0]
        self.prefix, self.suffix = self.frame(self.framed("a")["input_ids"])

    @functools.cached_property
    def targets(self) -> "Tokenizer":
        """The tokeniser for the decoder's texts, which differs in some translation models."""
        with tokenizer_lock:
            untagged = getattr(self.inner, "tgt_lang", "") is None  # multilingual, with none chosen
        return self if untagged else Tokenizer(self.inner, "text_target")

    @functools.cached_property
    def word_starts(self) -> NDArray[np.bool_]:
        """By id, whether a token starts a word: it is no punctuation mark, and no ## piece."""
        tokens = self.inner.convert_ids_to_tokens(range(len(self.inner)))
        marks = set(string.punctuation)
        return np.array(
            [not (t is None or t.startswith("##") or t.lstrip("Ġ▁") in marks) for t in tokens]
        )

    def pair(self, first: Sequence[int], second: Sequence[int]) -> Pair:
        """Two texts as one sequence, with the control tokens that the tokeniser puts around them."""
        before, between, after, _ = self._pair_frame
        start = [*before, *first, *between]
        return Pair([*start, *second, *after], len(start))

    def types(self, pair: Pair) -> list[int] | None:
        """Return the ids that say which text each token is in, or None if the model takes none."""
        kinds = self._pair_frame[3]
        if not kinds:
            return None
        return [kinds[0]] * pair.second + [kinds[-1]] * (len(pair) - pair.second)

    @functools.cached_property
    def _pair_frame(self) -> tuple[list[int], list[int], list[int], list[int] | None]:
        """The control tokens before, between and after two texts, and a short pair's type ids."""
        framed = self.framed("a", "a")
        before, rest = self.frame(framed["input_ids"])
        return before, *self.frame(rest), framed.get("token_type_ids")

    def frame(self, framed: list[int]) -> Frame:
        """The control tokens before and after the text, given the framed ids of "a"."""
        size = len(self._probe)
        at = next(n for n in range(len(framed)) if framed[n : n + size] == self._probe)
        return framed[:at], framed[at + size :]

    def tagged_frames(self, source_tag: str | None, target_tag: str) -> tuple[Frame, Frame]:
        """The frames of a source and of a target in the languages with these tags."""
        inner = self.inner
        with tokenizer_lock:
            usual = inner.src_lang, inner.tgt_lang
            try:
                inner.src_lang, inner.tgt_lang = source_tag, target_tag
                source, target = inner("a")["input_ids"], inner(text_target="a")["input_ids"]
            finally:
                inner.src_lang, inner.tgt_lang = usual
        return self.frame(source), self.frame(target)

    def framed(self, *texts: str) -> Any:
        """One text or a pair, as the tokeniser itself encodes it with its control tokens."""
        with tokenizer_lock:
            return self.inner(*texts) if self._side == "text" else self.inner(text_target=texts[0])

    def encode(self, texts: Sequence[str], keep_unknown: bool = False) -> list[list[int]]:
        """Each text's ids, without the tokens that frame it."""
        barred = self._control - {self.inner.unk_token_id} if keep_unknown else self._control
        return [
            ids if barred.isdisjoint(ids) else self._respell(text, barred)
            for text, ids in zip(texts, self._raw(texts), strict=True)
        ]

    def unknown_parts(self, texts: Sequence[str]) -> dict[str, list[str]]:
        """For each text that needs the unknown token, list the characters or words that cause it."""

        def unknown(parts: Sequence[str]) -> list[str]:
            encoded = zip(parts, self.encode(parts, keep_unknown=True), strict=True)
            return [part for part, ids in encoded if self.inner.unk_token_id in ids]

        return {
            text: unknown(list(dict.fromkeys(text))) or unknown(text.split()) or [text]
            for text in unknown(texts)
        }

    def located(self, texts: Sequence[str]) -> list[tuple[list[int], NDArray[np.int64]]]:
        """Return each text's ids, unknown ones too, and the span of each in the text, (tokens, 2)."""
        encoded = self._call(texts, return_offsets_mapping=True)
        spans = (np.array(row, dtype=np.int64).reshape(-1, 2) for row in encoded["offset_mapping"])
        return list(zip(encoded["input_ids"], spans, strict=True))

    def windows(self, ids: list[int], limit: int, long: Long) -> list[list[int]]:
        """A text as framed sequences of at most `limit` tokens."""
        room = limit - len(self.prefix) - len(self.suffix)
        return [self.prefix + part + self.suffix for part in split_windows(ids, room, long)]

    def pieces(self, ids: list[int]) -> list[str]:
        """The text that each token adds. A control token, or part of a character, adds none."""
        pieces, start, done = [], 0, 0
        for stop in range(1, len(ids) + 1):
            before, after = (self._decode(tuple(ids[start:end])) for end in (done, stop))
            whole = not after.endswith("\ufffd") or stop - done > 3
            pieces.append(after[len(before) :] if whole else "")
            if whole:
                start, done = done, stop
        return pieces

    def _decode(self, ids: tuple[int, ...]) -> str:
        kept = [token for token in ids if token not in self._control]
        return str(self.inner.decode(kept, clean_up_tokenization_spaces=False))

    def _raw(self, texts: Sequence[str]) -> list[list[int]]:
        return list(self._call(texts)["input_ids"]) if texts else []

    def _call(self, texts: Sequence[str], **options: bool) -> Any:
        with tokenizer_lock:
            return self.inner(
                **{self._side: list(texts)},
                add_special_tokens=False,
                split_special_tokens=True,
                return_attention_mask=False,
                return_token_type_ids=False,
                verbose=False,
                **options,
            )

    def _respell(self, text: str, barred: frozenset[int]) -> list[int]:
        """Encode word by word, spelling out whatever the vocabulary cannot take as it is."""
        words = text.split()
        words = [" " + w if n or text[0].isspace() else w for n, w in enumerate(words)]
        ids = []
        for word, plain in zip(words, self._raw(words), strict=True):
            ids += plain if barred.isdisjoint(plain) else self._respell_word(word, barred)
        return ids

    def _respell_word(self, word: str, barred: frozenset[int]) -> list[int]:
        alone = self._raw(word)
        known = [barred.isdisjoint(ids) for ids in alone]
        if all(known):  # a control token typed out, or a word too long for WordPiece
            return [token for ids in alone for token in ids]
        spelled = "".join(c if ok else f" {_name(c)} " for c, ok in zip(word, known, strict=True))
        ids = self._raw([" ".join(spelled.split())])[0]
        if barred.isdisjoint(ids):
            return ids
        # A vocabulary too small even for that still tells words apart, by a hash of them.
        ordinary = [n for n in range(min(len(self.inner), 4096)) if n not in self._control]
        digest = zlib.crc32(word.strip().encode())
        return [ordinary[digest // len(ordinary) ** place % len(ordinary)] for place in range(3)]


def _name(character: str) -> str:
    """A symbol's Unicode name, which a model can read, or a letter's code point."""
    code = f"{ord(character):x}"
    is_symbol = unicodedata.category(character)[0] in "SP"
    return unicodedata.name(character, code).lower() if is_symbol else code
