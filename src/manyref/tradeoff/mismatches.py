"""Examples that share an id between systems, but not their references or their source.

Scores against different references, or on different questions, do not show which system is better.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from manyref.data.series import Series
from manyref.data.sets import TextSets
from manyref.data.table import Table
from manyref.metrics.base import Metric
from manyref.runtime.errors import plural
from manyref.stats.types import Ints


class Mismatches(NamedTuple):
    """The systems after all that can be shared is shared, and the positions where they still differ."""

    systems: list[Table]
    references: list[int]
    sources: list[int]
    questions: list[int]  # those of `sources` that differ in more than added instructions

    def doubt(self, metric: Metric) -> str | None:
        """Why a metric cannot compare these systems fairly, and the remedy. None if it can."""
        if self.references and "references" in metric.uses:
            return (
                f"The systems have different references in {self._named(self.references)}, so "
                "their scores are not comparable. Give them all the same references."
            )
        # A metric that needs the source measures the outputs against its very words.
        differing = self.sources if "source" in metric.needs else self.questions
        if differing and ("source" in metric.uses or "references" not in metric.needs):
            return (
                f"The systems have different sources in {self._named(differing)}, so their scores "
                "are not comparable. Check that the ids match. If the sources are wordings of the "
                "same questions, give one wording for all with -s FILE."
            )
        return None

    def _named(self, positions: list[int]) -> str:
        first = self.systems[0][positions[0]].label
        return f"{plural(len(positions), 'example')}, starting with {first}"


def reconcile(systems: Sequence[Table]) -> Mismatches:
    """Give aligned systems the same references and source, wherever they do not disagree on them.

    A system that lacks them gets those of another. Texts that differ only in spacing agree.
    """
    if len(systems) == 1:
        return Mismatches(list(systems), [], [], [])
    references = [table.references for table in systems]
    sources = [table.source for table in systems]
    reference_rows, other_references = _rows_to_use(references)
    source_rows, other_sources = _rows_to_use(sources)
    if reference_rows is not None:
        references = list(map(TextSets.stacked(references).take, reference_rows))
    if source_rows is not None:
        sources = list(map(Series.joined(sources).take, source_rows))
    shared = [
        replace(table, references=own_references, source=own_sources)
        for table, own_references, own_sources in zip(systems, references, sources, strict=True)
    ]
    questions = [n for n in other_sources if not _ask_the_same([own[n] for own in sources])]
    return Mismatches(shared, other_references, other_sources, questions)


def _rows_to_use(fields: Sequence[TextSets | Series[str | None]]) -> tuple[Ints | None, list[int]]:
    """Compare one field of each system. The result has two parts.

    The first says, (systems, examples), which row to use out of all the systems' rows end to end.
    It is None if every system keeps its own. The second has the positions where they disagree.
    """
    suspects = np.flatnonzero(np.any([own.keys != fields[0].keys for own in fields[1:]], axis=0))
    if not len(suspects):
        return None, []
    rows = np.arange(len(fields) * len(fields[0])).reshape(len(fields), -1)
    disagreeing = []
    cells = zip(*(own.take(suspects) for own in fields), strict=True)
    for position, row in zip(suspects.tolist(), cells, strict=True):
        contents = list(map(_content, row))
        if len(set(filter(None, contents))) > 1:
            disagreeing.append(position)
        else:
            rows[:, position] = rows[contents.index(max(contents, key=len)), position]
    return rows, disagreeing


def _content(cell: str | tuple[str, ...] | None) -> frozenset[str]:
    """The texts of a source or of some references, without their order, repeats or spacing."""
    texts = [cell] if isinstance(cell, str) else cell or ()
    return frozenset(" ".join(text.split()) for text in texts)


def _ask_the_same(sources: list[str | None]) -> bool:
    """Whether one source is a bare question, to which the others only add instructions or examples."""
    padded = [f" {' '.join(source.split())} " for source in sources if source]
    shortest = min(padded, key=len)
    return all(shortest in source for source in padded)
