"""Sets of outputs to measure, held as columns so that no Python object is made for each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from manyref.data.example import Message
from manyref.stats.types import Bools, Ints
from manyref.text.arrays import lengths_of, offsets_of

Chat = tuple[Message, ...] | None
Numbers = Mapping[str, tuple[float, ...]]  # the user's own columns, with one number per output


class TextSets(NamedTuple):
    """Sets of texts, end to end: set i is `texts[offsets[i]:offsets[i + 1]]`."""

    texts: list[str]
    offsets: Ints

    @classmethod
    def of(cls, sets: Sequence[Sequence[str]]) -> "TextSets":
        """Pack a sequence for each set."""
        return cls(list(chain.from_iterable(sets)), offsets_of(list(map(len, sets))))

    @classmethod
    def empty(cls, count: int) -> "TextSets":
        """So many sets that hold nothing."""
        return cls([], np.zeros(count + 1, dtype=np.int64))

    @classmethod
    def joined(cls, parts: Sequence["TextSets"]) -> "TextSets":
        """The sets of each part in turn."""
        if len(parts) == 1:
            return parts[0]
        texts = list(chain.from_iterable(part.texts for part in parts))
        return cls(texts, offsets_of(np.concatenate([part.sizes for part in parts])))

    @property
    def sizes(self) -> Ints:
        """The number of texts in each set."""
        return lengths_of(self.offsets)

    def characters(self) -> Ints:
        """The number of characters in each set."""
        lengths = np.fromiter(map(len, self.texts), np.int64, len(self.texts))
        return lengths_of(offsets_of(lengths)[self.offsets])

    def part(self, start: int, stop: int) -> "TextSets":
        """The sets from `start` to before `stop`."""
        offsets = self.offsets[start : stop + 1]
        return TextSets(self.texts[offsets[0] : offsets[-1]], offsets - offsets[0])

    def at(self, n: int) -> tuple[str, ...]:
        """One set."""
        return tuple(self.texts[self.offsets[n] : self.offsets[n + 1]])

    def each(self) -> Iterator[tuple[str, ...]]:
        """Every set in turn."""
        return (tuple(self.texts[start:end]) for start, end in pairwise(self.offsets.tolist()))


class Row(NamedTuple):
    """One set of outputs, with what it answers."""

    outputs: tuple[str, ...]
    references: tuple[str, ...]
    source: str | None
    messages: Chat = None
    columns: Numbers = MappingProxyType({})
    human: bool = False  # whether the outputs are the references themselves
    missing: int = 0  # how many outputs it is short of the systems that it is compared with


@dataclass(eq=False)
class Rows:
    """Each field of `Row`, for many rows. A column that no metric uses may be None."""

    outputs: TextSets
    references: TextSets
    sources: Sequence[str | None] | None
    messages: Sequence[Chat] | None
    columns: Sequence[Numbers] | None
    human: Bools
    missing: Sequence[int] | None = None

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Rows":
        """Turn rows into columns."""
        outputs, references, sources, messages, columns, human, missing = zip(*rows, strict=True)
        sets = TextSets.of(outputs), TextSets.of(references)
        return cls(*sets, sources, messages, columns, np.array(human), missing)

    def __len__(self) -> int:
        return len(self.human)

    def __getitem__(self, n: int) -> Row:
        return Row(
            self.outputs.at(n),
            self.references.at(n),
            self.sources[n] if self.sources else None,
            self.messages[n] if self.messages else None,
            self.columns[n] if self.columns else {},
            bool(self.human[n]),
            self.missing[n] if self.missing else 0,
        )
