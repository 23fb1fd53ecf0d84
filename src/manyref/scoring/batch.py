"""One system's examples as columns. Plain lists of texts never become an object per example."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, overload

import numpy as np

from manyref.chunks.rows import TextSets
from manyref.data.arguments import from_lists
from manyref.data.example import MAX_OUTPUTS, Example, are_clean

_FEW = 8  # examples, which are quicker to make than to check as columns


class Batch(Sequence[Example]):
    """A sequence of examples that also gives their texts as columns."""

    def __init__(
        self,
        outputs: TextSets,
        references: TextSets,
        sources: Sequence[str | None],
        examples: Sequence[Example] | None = None,
    ) -> None:
        self.outputs, self.references, self.sources = outputs, references, sources
        self._examples = examples

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Batch":
        """The columns of some examples."""
        if isinstance(examples, Batch):
            return examples
        outputs = TextSets.of([example.outputs for example in examples])
        references = TextSets.of([example.references for example in examples])
        return cls(outputs, references, [example.source for example in examples], examples)

    @property
    def examples(self) -> Sequence[Example]:
        """The examples, which are made when they are first needed."""
        if self._examples is None:
            columns = zip(self.outputs.each(), self.references.each(), self.sources, strict=True)
            self._examples = [Example(*texts, id=str(n)) for n, texts in enumerate(columns)]
        return self._examples

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    @overload
    def __getitem__(self, at: int) -> Example: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Example]: ...
    def __getitem__(self, at: int | slice) -> Example | Sequence[Example]:
        return self.examples[at]


def examples_from(outputs: Any, references: Any, sources: Any) -> Sequence[Example]:
    """What `from_lists` gives, but as a batch if the arguments are lists that need no cleaning."""
    if type(outputs) is list and (count := len(outputs)) > _FEW:
        answers = _clean_sets(outputs, count, may_be_blank=True)
        given = TextSets.empty(count) if references is None else _clean_sets(references, count)
        plain_sources = sources is None or (_clean_sets(sources, count) and type(sources[0]) is str)
        if answers and given and plain_sources:
            return Batch(answers, given, [None] * count if sources is None else list(sources))
    return from_lists(outputs, references, sources)


def _clean_sets(entries: Any, count: int, may_be_blank: bool = False) -> TextSets | None:
    """A list that holds only texts, or only lists of texts, if an `Example` would keep it as it is."""
    if type(entries) is not list or len(entries) != count:
        return None
    kinds = set(map(type, entries))
    if kinds == {str}:
        sets = TextSets(list(entries), np.arange(count + 1))
    elif kinds <= {list, tuple} and set(map(type, chain.from_iterable(entries))) == {str}:
        sets = TextSets.of(entries)
    else:
        return None
    return sets if sets.sizes.max() <= MAX_OUTPUTS and are_clean(sets.texts, may_be_blank) else None
