"""The similarity protocol, and what a similarity is given to work with."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from manyref.data.example import Example, is_blank
from manyref.models.hardware import Hardware
from manyref.models.store import Models
from manyref.runtime.options import settings_of
from manyref.stats.types import Floats, Ints
from manyref.text.language import detect_language

_T = TypeVar("_T")
Against = Literal["references", "source"]


@dataclass
class Run:
    """All the examples of a run and its settings, for choosing models and fitting weights."""

    systems: Sequence[Sequence[Example]]
    lang: str | None = None
    hardware: Hardware = field(default_factory=Hardware)
    seed: int = 0
    cache: bool = True
    ray: str | None = None  # a cluster's address
    notes: list[str] = field(default_factory=list)
    models: Models = field(default_factory=lambda: Models(remember=True))

    @functools.cached_property
    def documents(self) -> list[str]:
        """Every example's references, counted once across systems; or else the outputs."""
        lists = (
            dict.fromkeys(e.references for e in row) for row in zip(*self.systems, strict=True)
        )
        references = [text for distinct in lists for texts in distinct for text in texts]
        outputs = (text for examples in self.systems for e in examples for text in e.outputs)
        return references or [text for text in outputs if not is_blank(text)]

    @functools.cached_property
    def language(self) -> str:
        """The language given, or else the one that the documents are clearly in."""
        language = self.lang or detect_language(self.documents)
        if not self.lang and language != "en":
            self.notes.append(
                f"The texts are not English (they look like {language!r}), so the default models "
                "are multilingual. --lang overrides this."
            )
        return language


class Texts(list[str]):
    """The distinct texts of a chunk, with a memory of the work already done on them."""

    def __init__(self, texts: Sequence[str] = ()) -> None:
        super().__init__(texts)
        self._memory: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, build: Callable[[], _T]) -> _T:
        """Build something once, for every similarity that asks with the same key."""
        if key not in self._memory:
            self._memory[key] = build()
        built: _T = self._memory[key]
        return built

    def encoded(
        self, key: Hashable, ids: Ints, encode: Callable[[list[str]], Sequence[_T]]
    ) -> list[_T]:
        """The encoding of each text in `ids`, calling `encode` only on those not met before."""
        known: dict[int, _T] = self.shared(key, dict)
        wanted = ids.tolist()
        if new := [n for n in dict.fromkeys(wanted) if n not in known]:
            known.update(zip(new, encode([self[n] for n in new]), strict=True))
        return [known[n] for n in wanted]


def renumber(count: int, left: Ints, right: Ints) -> tuple[Ints, Ints, Ints]:
    """The texts, out of `count`, that some pairs use, and the pairs as indices into that list."""
    used = np.zeros(count, dtype=np.bool_)
    used[left] = used[right] = True
    place = np.cumsum(used) - 1
    return np.flatnonzero(used), place[left], place[right]


@dataclass(kw_only=True, eq=False)
class Similarity(ABC):
    """Scores pairs of texts. A subclass's `option` fields are what users may set.

    The first line of its docstring is what `manyref metrics` shows.
    """

    cost: ClassVar[str] = "no model"
    costly: ClassVar[bool] = False  # whether a pair costs more than looking it up

    joins: ClassVar[bool] = False  # whether `joint` is defined

    floor: float = 0.0  # what a blank output scores
    ceiling: float = 1.0
    bounded: bool = True  # whether 0 means unrelated and the ceiling identical, as vendi needs
    symmetric: bool = False
    embeds: bool = False  # whether a score is the dot product of rows of `embed`
    against: Against = "references"

    @property
    def identity(self) -> Hashable:
        """Equal for similarities that give the same scores, so that a run keeps one of them."""
        return (type(self), self.against, *settings_of(self).items())

    def prepare(self, run: Run) -> None:  # noqa: B027
        """Find files, choose models and fit weights, before anything is scored."""

    @abstractmethod
    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Score each output `texts[left[k]]` against `texts[right[k]]`. No text is blank."""

    def embed(self, texts: Texts, ids: Ints) -> Floats:
        """A unit vector for each text, so that large sets need no pairs."""
        raise NotImplementedError

    def joint(self, texts: Texts, rows: Ints, columns: Ints, repeats: Ints | None) -> Floats:
        """Score each text of `rows` (groups, n) against all of `columns` (groups, m) at once.

        With `repeats`, the columns are the rows, and each text is left out of its own once.
        """
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """Everything that the scores depend on, for the signature."""
        return settings_of(self)
