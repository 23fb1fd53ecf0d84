"""Examples that share an id between systems, but not their references or their source.

Scores against different references, or on different questions, do not show which system is better.
"""

import re
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from manyref.data.series import Series
from manyref.data.sets import TextSets
from manyref.data.table import Table
from manyref.metrics.base import Metric
from manyref.runtime.errors import plural
from manyref.stats.types import Ints

_TOKEN = re.compile(r"\w+|\S")
_SHORTEST_QUESTION = 3  # words and signs


class Mismatches(NamedTuple):
    """The systems with their missing references and sources filled in, and where those differ.

    Each list of integers has positions of examples.
    """

    systems: list[Table]
    references: list[int]
    sources: list[int]
    questions: list[int]  # those of `sources` that differ in more than instructions or a template
    borrowed: list[int]  # those of `questions` where a system got the references of another

    def doubt(self, metric: Metric) -> str | None:
        """Why a metric cannot compare these systems fairly, and the remedy. None if it can."""
        if self.references and "references" in metric.uses:
            return (
                f"The systems have different references in {self._named(self.references)}, so "
                "their scores are not comparable. Give them all the same references."
            )
        # A metric that needs the source measures the outputs against its very words.
        differing = self.sources if "source" in metric.needs else self.questions
        if "source" not in metric.uses and "references" in metric.needs:
            differing = self.borrowed
        if differing:
            return (
                f"The systems have different sources in {self._named(differing)}, so their scores "
                "are not comparable. Check that the ids match. If the sources are wordings of the "
                "same questions, give one wording for all with -s FILE."
            )
        return None

    @property
    def notes(self) -> list[str]:
        """A note if the systems were asked the same questions in different words."""
        if self.questions or not self.sources:
            return []
        return [
            f"The systems have different instructions around one question in {self._named(self.sources)}. "
            "Each system is scored with its own source."
        ]

    def _named(self, positions: list[int]) -> str:
        first = self.systems[0][positions[0]].label
        return f"{plural(len(positions), 'example')}, starting with {first}"


def reconcile(systems: Sequence[Table]) -> Mismatches:
    """Give aligned systems the same references and source, wherever they do not disagree on them.

    A system that lacks them gets those of another. Texts that differ only in spacing agree.
    """
    if len(systems) == 1:
        return Mismatches(list(systems), [], [], [], [])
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
    questions = _other_questions(sources, other_sources)
    # References that a system took over may belong to another question than its own.
    lacking = [n for n in questions if not all(table.references[n] for table in systems)]
    borrowed = [n for n in lacking if shared[0].references[n]]
    return Mismatches(shared, other_references, other_sources, questions, borrowed)


def _rows_to_use(fields: Sequence[TextSets | Series[str | None]]) -> tuple[Ints | None, list[int]]:
    """Decide whose references, or whose source, each system is to use for each example.

    The first result, (systems, examples), numbers the rows of all the systems end to end. It is
    None if every system keeps its own. The second has the positions where the systems disagree.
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


def _other_questions(sources: Sequence[Series[str | None]], differing: list[int]) -> list[int]:
    """Those of the positions with different sources where the question itself differs."""
    rows = zip(*(own.take(np.array(differing, dtype=np.int64)) for own in sources), strict=True)
    spaced = [[_spaced(source or "") for source in row] for row in rows]
    other = [n for n, row in zip(differing, spaced, strict=True) if not _ask_the_same(row)]
    return [] if other and _differ_in_template(spaced) else other


def _spaced(source: str) -> str:
    """A source in lower case, with one space before and after each word and each sign."""
    return "".join(f" {token}" for token in _TOKEN.findall(source.casefold())) + " "


def _ask_the_same(sources: list[str]) -> bool:
    """Whether one source is a bare question, to which the others only add instructions or examples."""
    given = [source for source in sources if source.strip()]
    shortest = min(given, key=len, default="").rstrip(" .?") + " "
    return all(shortest in source for source in given)


def _differ_in_template(rows: list[list[str]]) -> bool:
    """Whether the systems have the same questions, each system between fixed words of its own.

    `rows` has each example's sources, one per system. If little is left between the fixed words, as
    in "What is the capital of X?" and "How large is X?", then those words are the question.
    """
    first, *others = (_without_template(own) for own in zip(*rows, strict=True))
    is_telling = statistics.median(map(len, first)) >= _SHORTEST_QUESTION
    return is_telling and all(own == first for own in others)


def _without_template(sources: Sequence[str]) -> list[list[str]]:
    """The words of each source, less those that all of them start with or end with."""
    words = [source.split() for source in sources]
    start, end = _shared_start(words), _shared_start([own[::-1] for own in words])
    return [own[start : len(own) - end] for own in words]


def _shared_start(texts: list[list[str]]) -> int:
    """The number of words that all the texts start with."""
    columns = zip(*texts, strict=False)
    return len(list(takewhile(lambda words: len(set(words)) == 1, columns)))
