"""The protocols of what tells answers apart."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.alikeness.grouping import Chances, kernel_of, leaders_of, total_alikeness
from manyref.chunks.chunk import Group
from manyref.similarity.base import Part, Texts
from manyref.stats.diversity import Kernel
from manyref.stats.types import Floats, Ints


@dataclass(kw_only=True, eq=False)
class Sameness(Part, ABC):
    """Decides which answers to one source are the same answer."""

    @property
    def uses(self) -> set[str]:
        """What counts as the answer depends on the source."""
        return {"source"}

    @abstractmethod
    def prefetch(self, groups: Sequence[Group], texts: Texts) -> None:
        """Do the costly work on the outputs of several groups together. It changes no result."""

    @abstractmethod
    def partition(self, texts: Texts, ids: Ints, source: int) -> Ints | None:
        """A label for each of some answers, (n,), which equal ones share. None if it cannot tell.

        `ids` are distinct and in the order of their texts. The source may be NO_TEXT.
        """


@dataclass(kw_only=True, eq=False)
class Alikeness(Sameness, ABC):
    """Says how far two answers to one source are the same answer, from 0 to 1."""

    @abstractmethod
    def prefetch(self, groups: Sequence[Group], texts: Texts, references: bool = False) -> None:
        """Encode the outputs and sources of several groups together, and if asked the references."""

    @abstractmethod
    def chances(self, texts: Texts, ids: Ints, source: int) -> Chances:
        """The alikeness among some answers, by places in `ids`. It is 1 for equal ids."""

    def totals(self, texts: Texts, ids: Ints, repeats: Ints, source: int) -> Floats:
        """For each of some distinct answers, (n,), its summed alikeness to every copy of them all."""
        return total_alikeness(self.chances(texts, ids, source), repeats)

    def partition(self, texts: Texts, ids: Ints, source: int) -> Ints:
        """Group the answers around the shortest ones, which have the least wrapping."""
        distinct, places = _barest_first(texts, ids)
        return leaders_of(self.chances(texts, distinct, source), len(distinct))[places]

    def kernel(self, texts: Texts, ids: Ints, source: int) -> Kernel:
        """A kernel for counting different answers, by places in `ids`, whatever their order."""
        distinct, places = _barest_first(texts, ids)
        kernel = kernel_of(self.chances(texts, distinct, source), len(distinct))
        return lambda rows, columns: kernel(
            places[list(rows)].tolist(), places[list(columns)].tolist()
        )


def _barest_first(texts: Texts, ids: Ints) -> tuple[Ints, Ints]:
    """The distinct ids with the shortest texts first, and the place of each of `ids` among them."""
    distinct = sorted(set(ids.tolist()), key=lambda n: (len(texts[n]), texts[n]))
    place_of = {text: place for place, text in enumerate(distinct)}
    return np.array(distinct), np.array([place_of[text] for text in ids.tolist()])
