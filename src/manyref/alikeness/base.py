"""The alikeness protocol."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from manyref.chunks.chunk import Group
from manyref.similarity.base import Part, Texts
from manyref.stats.diversity import Kernel
from manyref.stats.types import Ints


@dataclass(kw_only=True, eq=False)
class Alikeness(Part, ABC):
    """Says how far two answers to one source are the same answer, from 0 to 1."""

    @property
    def uses(self) -> set[str]:
        """What every answer takes from the source does not make them alike."""
        return {"source"}

    @abstractmethod
    def prefetch(self, groups: Sequence[Group], texts: Texts, references: bool = False) -> None:
        """Encode the outputs and sources of several groups together, and if asked the references."""

    @abstractmethod
    def kernel(self, texts: Texts, ids: Ints, source: int) -> Kernel:
        """The alikeness among some answers to a source, which may be NO_TEXT, by places in `ids`."""
