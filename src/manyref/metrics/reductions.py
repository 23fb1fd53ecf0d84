"""Reductions of a similarity over an example's outputs: coverage and self-similarity."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.grid import Grid, against_references, against_source, among_outputs
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured, Measures, Metric, Summary
from manyref.quality.base import Quality
from manyref.quality.closeness import target_of
from manyref.runtime.options import option
from manyref.similarity.base import Against, Similarity
from manyref.stats.types import Floats, Ints


@dataclass(kw_only=True, eq=False)
class Reduction(Metric):
    """A metric made from one similarity, and one grid per example."""

    similarity: Similarity

    @abstractmethod
    def grid(self, group: Group) -> Grid:
        """The pairs of texts that the metric scores."""

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Score every group's pairs in one go."""
        pairs.prefetch(self.similarity, map(self.grid, groups))


@dataclass(kw_only=True, eq=False)
class Coverage(Reduction):
    """How well the outputs cover all the references: each reference is scored by its closest output."""

    axis = "accuracy"
    own_needs = ("references",)
    grows_with_outputs = True
    undefined = Quality.undefined

    against: Against | None = option(None, "the texts that the outputs should cover")

    def __post_init__(self) -> None:
        self.against = target_of(self.similarity, self.against)

    @property
    def needs(self) -> set[str]:
        """The texts that are to be covered: the references, or the source."""
        return {self.against or "references"}

    def grid(self, group: Group) -> Grid:
        """Each text that is to be covered, against each output."""
        usual = against_source(group) if self.against == "source" else against_references(group)
        return Grid(usual.columns, usual.rows, group.repeats, group.source, usual.own, flipped=True)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Average the covered texts' best scores. A row of only blank outputs gets the floor."""
        if not group.outputs.size:
            return Measured(np.full(len(group.at), self.similarity.floor))
        best = pairs.best(self.similarity, self.grid(group))
        weights = None if self.against == "source" else group.reference_repeats
        return Measured(np.asarray(np.average(best, axis=1, weights=weights)))


@dataclass(kw_only=True, eq=False)
class SelfSimilarity(Reduction):
    """Each output is compared with the other outputs instead of a reference, so lower is more diverse."""

    axis = "diversity"
    per_output = "scores"

    against: Literal["pairs", "rest"] = option(
        "pairs",
        "pairs scores the outputs two at a time, and rest scores each with all the others as "
        "its references",
    )
    form: Literal["similarity", "negation", "complement", "inverse"] = option(
        "similarity",
        "how to show the similarity X: as it is, as -X, as 1 - X (100 - X for a score out of "
        "100), or as 1 / X",
    )

    @property
    def higher_is_better(self) -> bool:
        """Every form but the plain similarity rises with diversity."""
        return self.form != "similarity"

    @property
    def grows_with_outputs(self) -> bool:
        """The best score among the other outputs rises with their number, but the mean does not."""
        return self.against == "rest"

    @property
    def undefined(self) -> str:
        """One output has nothing to be compared with, and 0 has no inverse."""
        also = ", and a similarity above 0 to invert" if self.form == "inverse" else ""
        return super().undefined + also

    def grid(self, group: Group) -> Grid:
        """Each output against each of the others."""
        return among_outputs(group)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Average each output's score against the others. A pair with a blank gets the ceiling."""
        if group.size < 2:
            return Measured(np.full(len(group.at), np.nan), np.full(group.slots.shape, np.nan))
        ceiling, grid = self.similarity.ceiling, self.grid(group)
        against_rest = pairs.joint if self.similarity.joins else pairs.best
        reduce = pairs.mean if self.against == "pairs" else against_rest
        scores = reduce(self.similarity, grid)
        scores[np.isnan(scores)] = ceiling  # it has only blanks beside it
        blanks, gain = group.blanks, np.zeros(len(group.at))
        if self.against == "pairs":
            scores += (ceiling - scores) * (blanks / (group.size - 1))[:, None]
        else:
            gain = _copied_by_blanks(ceiling - scores, group.repeats, blanks)
        each = group.per_output(scores, ceiling)
        return Measured((each.sum(axis=1) + gain) / group.size, self._in_form(each))

    def summarise(self, measures: Measures) -> Summary:
        """The mean, in the chosen form. Inverting comes last, so one score of 0 does no harm."""
        if self.form != "inverse":
            return super().summarise(self._in_form(measures))
        mean = super().summarise(measures).value
        inverse = float(self._in_form(np.array(mean)))
        return Summary(inverse, self._in_form(measures), inverse - (measures - mean) * inverse**2)

    def _in_form(self, scores: Floats) -> Floats:
        if self.form == "negation":
            return -scores
        if self.form == "complement":
            return (100.0 if self.similarity.ceiling == 100 else 1.0) - scores
        if self.form == "inverse":  # a log-probability lies below 0, and the others above it
            invertible = scores > 0 if self.similarity.ceiling > 0 else scores < 0
            return 1 / np.where(invertible, scores, np.nan)
        return scores


def _copied_by_blanks(room: Floats, repeats: Ints, blanks: Ints) -> Floats:
    """How much each row's sum of scores rises when each blank copies the most distinct output left.

    A copied output's score rises to the ceiling. `room`, (rows, n), is how far below it each lies.
    """
    order = np.argsort(-room, axis=1)
    counts = np.take_along_axis(repeats, order, axis=1)
    copied = (blanks[:, None] - (counts.cumsum(axis=1) - counts)).clip(0, counts)
    gain: Floats = (np.take_along_axis(room, order, axis=1) * copied).sum(axis=1)
    return gain
