"""The rows of a chunk. A row is one system's outputs for one example."""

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
    """One set of outputs, with its references and its source."""

    outputs: tuple[str, ...]
    references: tuple[str, ...]
    human: bool  # whether the outputs are the references themselves
    source: str | None
    messages: Chat
    columns: Numbers
    missing: int  # how many outputs fewer it has than the systems that it is compared with


@dataclass(eq=False)
class Rows:
    """Many rows, held as one sequence per field of `Row`. A field that no metric uses is empty."""

    outputs: TextSets
    references: TextSets
    human: Bools
    sources: Sequence[str | None] = ()
    messages: Sequence[Chat] = ()
    columns: Sequence[Numbers] = ()
    missing: Sequence[int] = ()

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Rows":
        """Gather single rows into one sequence per field."""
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
