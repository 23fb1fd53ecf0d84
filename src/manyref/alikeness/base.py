"""The protocols of the parts that tell answers apart."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.alikeness.grouping import Chances, bareness, kernel_of, leaders_of
from manyref.chunks.chunk import Group
from manyref.similarity.base import Part, Texts
from manyref.stats.diversity import Kernel
from manyref.stats.types import Floats, Ints


@dataclass(kw_only=True, eq=False)
class Sameness(Part, ABC):
    """Decides which answers to one source are the same answer."""

    @property
    def uses(self) -> set[str]:
        """It reads the source, since that decides which part of an output is the answer."""
        return {"source"}

    @abstractmethod
    def prefetch(self, groups: Sequence[Group], texts: Texts) -> None:
        """Do the costly work for several groups at once, which is faster and changes no result."""

    @abstractmethod
    def partition(self, texts: Texts, ids: Ints, source: int) -> Ints | None:
        """Label the answers, (n,), so that the same answers share a label. None means it failed.

        `ids` must be distinct, and sorted by their texts. The source may be NO_TEXT.
        """


@dataclass(kw_only=True, eq=False)
class Alikeness(Sameness, ABC):
    """Says how far two answers to one source are the same answer, from 0 to 1."""

    @abstractmethod
    def prefetch(self, groups: Sequence[Group], texts: Texts, references: bool = False) -> None:
        """Encode the outputs and sources of several groups at once, and the references if asked."""

    @abstractmethod
    def chances(self, texts: Texts, ids: Ints, source: int) -> Chances:
        """Return a function that gives the alikeness of answers, by their places in `ids`."""

    @abstractmethod
    def totals(self, texts: Texts, group: Group) -> Floats:
        """Sum each distinct output's alikeness to all outputs of its row, itself included: (rows, n)."""

    @abstractmethod
    def settings_of_totals(self) -> dict[str, Any]:
        """Name what `totals` depends on beyond `settings`, for the signature."""

    def partition(self, texts: Texts, ids: Ints, source: int) -> Ints:
        """Group the answers around the shortest ones, which have the least wrapping."""
        distinct, places = _barest_first(texts, ids)
        return leaders_of(self.chances(texts, distinct, source), len(distinct))[places]

    def kernel(self, texts: Texts, ids: Ints, source: int) -> Kernel:
        """Return the kernel with which `overall` counts different answers, by their places in `ids`."""
        distinct, places = _barest_first(texts, ids)
        kernel = kernel_of(self.chances(texts, distinct, source), len(distinct))
        return lambda rows, columns: kernel(
            places[list(rows)].tolist(), places[list(columns)].tolist()
        )


def _barest_first(texts: Texts, ids: Ints) -> tuple[Ints, Ints]:
    """Sort the distinct ids with the shortest text first, and find each of `ids` among them."""
    distinct = sorted(set(ids.tolist()), key=lambda n: bareness(texts[n]))
    place_of = {text: place for place, text in enumerate(distinct)}
    return np.array(distinct), np.array([place_of[text] for text in ids.tolist()])
