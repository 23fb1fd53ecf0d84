"""The rows of a chunk: sets of outputs to measure, each with what it answers."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from manyref.data.example import Message
from manyref.data.sets import TextSets
from manyref.stats.types import Bools

Chat = tuple[Message, ...] | None
Numbers = Mapping[str, tuple[float, ...]]  # the user's own columns, with one number per output


class Row(NamedTuple):
    """One set of outputs, with what it answers."""

    outputs: tuple[str, ...]
    references: tuple[str, ...]
    human: bool  # whether the outputs are the references themselves
    source: str | None
    messages: Chat
    columns: Numbers
    missing: int  # how many outputs it is short of the systems that it is compared with


@dataclass(eq=False)
class Rows:
    """Each field of `Row`, for many rows. A field that no metric uses is left empty."""

    outputs: TextSets
    references: TextSets
    human: Bools
    sources: Sequence[str | None] = ()
    messages: Sequence[Chat] = ()
    columns: Sequence[Numbers] = ()
    missing: Sequence[int] = ()

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Rows":
        """The fields of some rows."""
        outputs, references, human, *others = zip(*rows, strict=True)
        return cls(TextSets.listed(outputs), TextSets.listed(references), np.array(human), *others)

    def __len__(self) -> int:
        return len(self.human)

    @functools.cached_property
    def each(self) -> list[Row]:
        """The rows one by one, for a metric that does not work on arrays."""
        return list(
            map(
                Row,
                self.outputs,
                self.references,
                self.human.tolist(),
                self.sources or repeat(None),
                self.messages or repeat(None),
                self.columns or repeat({}),
                self.missing or repeat(0),
            )
        )
