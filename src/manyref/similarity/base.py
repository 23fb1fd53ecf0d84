"""The base classes of parts and of similarities, and the run and the texts that they work on."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from manyref.data.example import Example
from manyref.data.table import Table
from manyref.models.hardware import Hardware
from manyref.models.store import Models
from manyref.runtime.options import settings_of, spelled
from manyref.stats.types import Bools, Floats, Ints
from manyref.text.language import answer_language, detect_language

_T = TypeVar("_T")
Against = Literal["references", "source"]


@dataclass
class Run:
    """All the examples of a run and its settings, for choosing models and fitting weights."""

    systems: Sequence[Table]
    lang: str | None = None
    hardware: Hardware = field(default_factory=Hardware)
    seed: int = 0
    cache: bool = True
    ray: str | None = None  # a cluster's address
    notes: list[str] = field(default_factory=list)
    models: Models = field(default_factory=lambda: Models(remember=True))
    may_round: bool = False  # whether the user has left the precision open

    @functools.cached_property
    def quick_hardware(self) -> Hardware:
        """For the recommended metrics, which have no other tool's values to equal."""
        unseen = self.ray not in (None, "local") and self.hardware.device == "auto"  # maybe GPUs
        return self.hardware.quickest() if self.may_round and not unseen else self.hardware

    @functools.cached_property
    def documents(self) -> list[str]:
        """The texts to fit weights to: each example's references once, or without any the outputs."""
        lists = zip(*(table.references for table in self.systems), strict=True)
        references = [text for row in lists for texts in dict.fromkeys(row) for text in texts]
        outputs = (table.outputs.without_blanks().items for table in self.systems)
        return references or [text for texts in outputs for text in texts]

    @functools.cached_property
    def sources(self) -> list[str]:
        """The distinct sources."""
        every = (source for table in self.systems for source in table.source)
        return list(dict.fromkeys(filter(None, every)))

    @functools.cached_property
    def language(self) -> str:
        """The language given, or else the one that the outputs should be in."""
        if self.lang:
            return self.lang
        if any(table.references.items for table in self.systems):
            language = detect_language(self.documents, self.sources)
        else:
            language = answer_language(self.documents, self.sources)
        if language != "en":
            self.notes.append(
                f"The texts are not English (they look like {language!r}), so the default models "
                "are multilingual. --lang overrides this."
            )
        return language


class Texts(list[str]):
    """The distinct texts of a chunk, with a memory of the work already done on them."""

    def __init__(self, texts: Iterable[str] = (), lengths: Ints | None = None) -> None:
        super().__init__(texts)
        self.lengths = lengths  # (texts,) in characters, where they are known already
        self._memory: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, build: Callable[[], _T]) -> _T:
        """Build something once per chunk, and give it to everyone who asks with the same key."""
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
    """List the texts, out of `count`, that some pairs use, and turn the pairs into places in that list."""
    used = np.zeros(count, dtype=np.bool_)
    used[left] = used[right] = True
    place = np.cumsum(used) - 1
    return np.flatnonzero(used), place[left], place[right]


def every_pair(rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
    """Pair each of `rows`, (examples, n), with each of `columns`, (examples, m), in two flat arrays."""
    return rows.repeat(columns.shape[1]), columns.repeat(rows.shape[1], axis=0).ravel()


@dataclass(kw_only=True, eq=False)
class Part:
    """A metric, or a piece of one: a similarity, a quality, or models that several of them share.

    Users may set a part's `option` fields, and a field may hold another part. `manyref metrics` shows
    the first line of its docstring. A scorer builds a part, calls `check` on every input, and calls
    `prepare` once, after preparing the parts inside it. From then on the part does not change.
    """

    cost: ClassVar[str] = ""  # what the part downloads or calls
    costly: ClassVar[bool] = False  # whether a score costs more than looking it up
    cacheable: ClassVar[bool] = True  # whether `settings` names all that its scores depend on
    fallible: ClassVar[bool] = False  # whether a missing score is a failure, and may hide a bad one
    own_needs: ClassVar[tuple[str, ...]] = ()  # its `needs`, apart from those of its parts

    label: str = ""  # the name that users know it by

    @functools.cached_property
    def parts(self) -> dict[str, "Part"]:
        """The parts that this part's fields hold, by the field's name."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Part)}

    @functools.cached_property
    def all_parts(self) -> list["Part"]:
        """The parts inside this one at any depth, innermost first, and then this one."""
        return [*(inner for part in self.parts.values() for inner in part.all_parts), self]

    @property
    def needs(self) -> set[str]:
        """Which of "references" and "source" an example must have."""
        return set(self.own_needs).union(*(part.needs for part in self.parts.values()))

    @property
    def uses(self) -> set[str]:
        """Which of "references", "source" and "messages" the part reads, where they exist."""
        return self.needs.union(*(part.uses for part in self.parts.values()))

    @property
    def columns(self) -> set[str]:
        """The names of the user's columns that the part reads."""
        return {column for part in self.parts.values() for column in part.columns}

    def check(self, examples: Sequence[Example]) -> None:
        """Refuse examples that the part cannot score. This loads nothing."""

    def prepare(self, run: Run) -> None:
        """Find files, choose models and fit weights, before anything is scored."""

    def announce(self, run: Run) -> None:
        """Tell users what they should know before this input is scored, such as what it will cost."""

    def settings(self) -> dict[str, Any]:
        """Everything that the scores depend on, for the signature."""
        own = settings_of(self)
        inner: dict[str, Any] = {}
        for name, part in self.parts.items():
            if name in own:  # users choose this part, so it is named
                own[name] = f'"{part.label}:{spelled(part.settings())}"'
            else:
                inner |= part.settings()
        return inner | own


@dataclass(kw_only=True, eq=False)
class Similarity(Part, ABC):
    """Scores pairs of texts, and may see their source. Higher is closer."""

    joins: ClassVar[bool] = False  # whether `joint` is defined
    has_bounds: ClassVar[bool] = False  # whether `upper_bounds` is defined
    is_light: ClassVar[bool] = False  # whether it takes far less time per character than BLEU
    averages_references: ClassVar[bool] = False  # whether refs=mean is its default

    floor: float = 0.0  # what a blank output scores
    ceiling: float = 1.0
    bounded: bool = True  # whether 0 means unrelated and the ceiling identical, as vendi needs
    symmetric: bool = False
    embeds: bool = False  # whether a score is the dot product of rows of `embed`
    sees_source: bool = False  # whether `pairs_with_source` stands in for `pairs`
    against: Against = "references"

    @property
    def uses(self) -> set[str]:
        """The source, if the similarity sees it."""
        return {"source"} if self.sees_source else set()

    @abstractmethod
    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Score each output `texts[left[k]]` against `texts[right[k]]`. No text is blank."""

    def table(self, texts: Texts, rows: Ints, columns: Ints) -> Floats:
        """Score each output in `rows`, (examples, n), against each text in `columns`, (examples, m).

        The result is (examples, n, m). An example's columns are distinct texts.
        """
        return self.pairs(texts, *every_pair(rows, columns)).reshape(*rows.shape, -1)

    def upper_bounds(self, texts: Texts, rows: Ints, columns: Ints) -> Floats:
        """A table that is nowhere below `table`, and is much quicker to compute."""
        raise NotImplementedError

    def pairs_with_source(self, texts: Texts, left: Ints, right: Ints, sources: Ints) -> Floats:
        """Score pairs as `pairs` does, given each pair's source as an id, which is negative for none."""
        raise NotImplementedError

    def embed(self, texts: Texts, ids: Ints) -> Floats:
        """A unit vector for each of some texts, (ids, dimensions), so that large sets need no pairs."""
        raise NotImplementedError

    def joint(self, texts: Texts, rows: Ints, columns: Ints, alone: Bools) -> Floats:
        """Score each of `rows`, (examples, n), against all its `columns`, (examples, m), at once.

        A row that is marked in `alone`, (examples, n), is one of the columns, and skips itself.
        """
        raise NotImplementedError

    def to_unit(self, scores: Floats) -> Floats:
        """Put the similarity's scores on a scale from 0 to 1."""
        lowest = 0.0 if self.bounded else self.floor
        return ((scores - lowest) / (self.ceiling - lowest)).clip(0, 1)
