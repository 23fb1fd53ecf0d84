"""The protocols of what tells answers apart."""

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

    @abstractmethod
    def totals(self, texts: Texts, group: Group) -> Floats:
        """Each distinct output's summed alikeness to all its row's outputs, itself too: (rows, n)."""

    @abstractmethod
    def settings_of_totals(self) -> dict[str, Any]:
        """What `totals` depends on, beyond `settings`."""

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
    distinct = sorted(set(ids.tolist()), key=lambda n: bareness(texts[n]))
    place_of = {text: place for place, text in enumerate(distinct)}
    return np.array(distinct), np.array([place_of[text] for text in ids.tolist()])
