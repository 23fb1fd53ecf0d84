"""A set of texts per row, such as each example's outputs, held end to end."""

import functools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.data.example import is_blank, normalised
from manyref.data.keys import combined, keys_of
from manyref.data.series import BLOCK, Grouped, Places, Series, as_index, simplified
from manyref.data.shelf import Shelf
from manyref.stats.types import Bools, Hashes, Ints
from manyref.text.arrays import lengths_of, offsets_of

Lengths = NDArray[np.int32]  # of texts, in characters. A blank text has the length 0

# Up to _FEW texts, or texts longer than _LONG, are quicker to check one by one than as an array.
_FEW, _LONG = 40, 400
# Whether a text may be blank, by its first byte in ASCII. Any character outside ASCII is a "?".
_MAY_BE_BLANK = np.array([not "!" <= chr(byte) <= "~" or chr(byte) == "?" for byte in range(128)])


class Survey(NamedTuple):
    """Texts that are normalised as an `Example`'s are, with their lengths."""

    texts: Series[str]
    lengths: Lengths
    has_tags: bool  # whether any text holds a "<", and so may hold a <think> block

    @classmethod
    def of(cls, texts: Series[str]) -> "Survey":
        """Normalise and measure some texts, in one pass."""
        lengths, has_tags, is_normal = np.empty(len(texts), dtype=np.int32), False, True
        for number, block in enumerate(texts.blocks()):
            joined = "".join(block)
            unusual = "" if joined.isascii() else "\n".join(filterfalse(str.isascii, block))
            if normalised(unusual) != unusual:
                is_normal, block = False, list(map(normalised, block))
                joined = "".join(block)
            has_tags = has_tags or "<" in joined
            lengths[number * BLOCK : (number + 1) * BLOCK] = _lengths(block, joined)
        return cls(texts if is_normal else texts.map(normalised), lengths, has_tags)


def _lengths(texts: list[str], joined: str) -> Ints | list[int]:
    if len(texts) <= _FEW or len(joined) > _LONG * len(texts):
        # A text that sorts between these two starts with a visible character.
        return [len(text) if "!" <= text < "~" or not is_blank(text) else 0 for text in texts]
    lengths = np.asarray(array("q", list(map(len, texts))))  # twice as fast as np.fromiter
    characters = np.frombuffer(joined.encode("ascii", "replace") + b" ", np.uint8)
    for n in np.flatnonzero(_MAY_BE_BLANK[characters[lengths.cumsum() - lengths]]).tolist():
        if is_blank(texts[n]):
            lengths[n] = 0
    return lengths


class TextSets(Grouped[str]):
    """A tuple of texts per row. `lengths` has an entry for each of the `items`."""

    def __init__(self, survey: Survey, offsets: Ints) -> None:
        super().__init__(survey.texts, offsets)
        self.lengths, self.has_tags = survey.lengths, survey.has_tags

    @classmethod
    def listed(cls, sets: Sequence[Sequence[str]]) -> "TextSets":
        """Hold sets of texts that are in memory already."""
        texts = Series.of(list(chain.from_iterable(sets)))
        return cls(Survey.of(texts), offsets_of(list(map(len, sets))))

    @classmethod
    def shelved(cls, sets: Iterable[Sequence[str]], shelf: Shelf) -> "TextSets":
        """Store any number of sets of texts on a shelf."""
        sizes = array("q")

        def counted() -> Iterator[Sequence[str]]:
            for texts in sets:
                sizes.append(len(texts))
                yield texts

        survey = Survey.of(shelf.keep(chain.from_iterable(counted())))
        return cls(survey, offsets_of(np.asarray(sizes)))

    @classmethod
    def empty(cls, count: int) -> "TextSets":
        """Make `count` sets that hold no texts."""
        return cls(Survey.of(Series.of([])), np.zeros(count + 1, dtype=np.int64))

    @classmethod
    def stacked(cls, parts: Sequence["TextSets"]) -> "TextSets":
        """Put the sets of each part after those of the part before."""
        if len(parts) == 1:
            return parts[0]
        survey = Survey(
            Series.joined([part.items for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            any(part.has_tags for part in parts),
        )
        return cls(survey, offsets_of(np.concatenate([part.sizes for part in parts])))

    def _take(self, at: Places) -> "TextSets":
        return self._with_texts(*self.locate(at))

    def gathered(self, owners: Ints, count: int) -> "TextSets":
        """Combine these sets into `count` new ones. `owners`, (rows,), has the new set of each."""
        by_text = np.repeat(owners, self.sizes)
        offsets = offsets_of(np.bincount(by_text, minlength=count))
        return self._with_texts(by_text.argsort(kind="stable"), offsets)

    def keeping(self, kept: Bools) -> "TextSets":
        """The same sets, with only the texts that the mask `kept`, (texts,), picks."""
        if kept.all():
            return self
        return self._with_texts(np.flatnonzero(kept), offsets_of(kept)[self.offsets])

    def without_blanks(self) -> "TextSets":
        """The same sets, with only the texts that are not blank."""
        return self.keeping(self.lengths > 0)

    def _with_texts(self, at: Places, offsets: Ints) -> "TextSets":
        at = simplified(at)
        lengths = self.lengths[as_index(at)]
        return TextSets(Survey(self.items.take(at), lengths, self.has_tags), offsets)

    def in_memory(self) -> "TextSets":
        """The same sets, with their texts fetched into one list."""
        return TextSets(Survey(Series.of(self.items[:]), self.lengths, self.has_tags), self.offsets)

    @property
    def owners(self) -> Ints:
        """The row that each text belongs to, (texts,)."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def characters(self) -> Ints:
        """The number of characters in each set, (rows,). Blank texts count as empty."""
        return lengths_of(offsets_of(self.lengths)[self.offsets])

    @functools.cached_property
    def _own_keys(self) -> Hashes:
        """A key per set, which does not depend on the order of the set's texts."""
        sums = np.zeros(len(self.items) + 1, dtype=np.uint64)
        np.cumsum(keys_of(self.items, len(self.items)), out=sums[1:])
        return combined(self.sizes, np.diff(sums[self.offsets]))
