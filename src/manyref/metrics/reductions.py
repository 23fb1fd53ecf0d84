"""Reductions of a similarity over an example's outputs: accuracy, coverage and self-similarity."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from manyref.metrics.base import Measures, Metric, Summary
from manyref.metrics.chunk import Group
from manyref.metrics.planner import Grid, Planner, Request
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Against, Similarity
from manyref.stats.types import Floats, Ints


@dataclass(kw_only=True, eq=False)
class Reduction(Metric):
    """A metric made from one similarity and one grid an example."""

    similarity: Similarity

    @property
    def similarities(self) -> tuple[Similarity, ...]:
        """Its one similarity."""
        return (self.similarity,)

    @abstractmethod
    def grid(self, group: Group) -> Grid:
        """The pairs to score."""

    def requests(self, group: Group) -> Iterable[Request]:
        """Its one grid."""
        return [(self.similarity, self.grid(group))]

    def _joint(self, planner: Planner, grid: Grid) -> Floats:
        scores = np.full(grid.rows.shape, np.nan)
        met = grid.repeats.sum(axis=1) > grid.own
        if grid.size and met.any():
            repeats = grid.repeats[met] if grid.own else None
            scores[met] = self.similarity.joint(
                planner.texts, grid.rows[met], grid.columns[met], repeats
            )
        return scores


def reference_grid(group: Group) -> Grid:
    """Outputs against references. A reference is held against the other references."""
    return Grid(group.outputs, group.references, group.reference_repeats, own=group.human)


def source_grid(group: Group) -> Grid:
    """Outputs against the source."""
    return Grid(group.outputs, group.source[:, None], np.ones((len(group.at), 1), dtype=np.int64))


def mean_over_outputs(group: Group, scores: Floats, blank: float) -> Floats:
    """Average one score an output, with `blank` for each blank one."""
    means: Floats = ((scores * group.repeats).sum(axis=1) + blank * group.blanks) / group.sizes
    return means


@dataclass(kw_only=True, eq=False)
class Accuracy(Reduction):
    """Each output's best score over the references, averaged over the outputs."""

    axis = "accuracy"

    refs: Literal["max", "mean", "joint"] | None = option(
        None, "max by default; joint is standard multi-reference BLEU"
    )
    against: Against | None = option(None, "what an output is compared with")

    def __post_init__(self) -> None:
        self.against = self.against or self.similarity.against
        if self.against == "references" and self.similarity.against == "source":
            raise InputError("these settings compare with the source. Drop against=references.")
        if self.against == "source" and self.refs:
            raise InputError("refs has no effect when the source is compared. Drop it.")
        if self.refs == "joint" and not self.similarity.joins:
            raise InputError("only bleu has refs=joint. Use refs=max or refs=mean.")
        self.refs = self.refs or ("max" if self.against == "references" else None)

    @property
    def needs(self) -> tuple[str, ...]:
        """References, or the source."""
        return (self.against or "references",)

    def grid(self, group: Group) -> Grid:
        """Outputs against what they are compared with."""
        return source_grid(group) if self.against == "source" else reference_grid(group)

    def per_output(self, group: Group, planner: Planner) -> Floats:
        """The score of each distinct output, (rows, n)."""
        if self.refs == "joint":
            return self._joint(planner, self.grid(group))
        reduce = planner.mean if self.refs == "mean" else planner.best
        return reduce(self.similarity, self.grid(group))

    def measure(self, group: Group, planner: Planner) -> Measures:
        """A blank output gets the floor."""
        return mean_over_outputs(group, self.per_output(group, planner), self.similarity.floor)


@dataclass(kw_only=True, eq=False)
class Coverage(Reduction):
    """Each reference's best score over the outputs, averaged over the references."""

    axis = "accuracy"

    @property
    def needs(self) -> tuple[str, ...]:
        """References."""
        return ("references",)

    @property
    def grows_with_outputs(self) -> bool:
        """More outputs can only cover more."""
        return True

    def grid(self, group: Group) -> Grid:
        """References against outputs."""
        return Grid(group.references, group.outputs, group.repeats, own=group.human, flipped=True)

    def measure(self, group: Group, planner: Planner) -> Measures:
        """Outputs that are all blank get the floor."""
        if not group.outputs.size:
            return np.full(len(group.at), self.similarity.floor)
        best = planner.best(self.similarity, self.grid(group))
        return np.asarray(np.average(best, axis=1, weights=group.reference_repeats))


@dataclass(kw_only=True, eq=False)
class SelfSimilarity(Reduction):
    """The mean score over ordered pairs of outputs. Lower is more diverse."""

    axis = "diversity"

    against: Literal["pairs", "rest"] = option(
        "pairs", "rest scores each output with all the others as its references"
    )
    form: Literal["similarity", "negation", "complement", "inverse"] = option(
        "similarity", "show X, or -X, 1 - X (100 - X for a score out of 100) or 1 / X"
    )

    @property
    def higher_is_better(self) -> bool:
        """Every form but the plain similarity rises with diversity."""
        return self.form != "similarity"

    @property
    def grows_with_outputs(self) -> bool:
        """The mean over pairs does not depend on their number; the best of the rest does."""
        return self.against == "rest"

    def grid(self, group: Group) -> Grid:
        """Outputs against each other."""
        return Grid.among(group.outputs, group.repeats)

    def measure(self, group: Group, planner: Planner) -> Measures:
        """A pair that holds a blank gets the ceiling."""
        ceiling, sizes, grid = self.similarity.ceiling, group.sizes, self.grid(group)
        if self.against == "pairs":
            scores = np.nan_to_num(planner.mean(self.similarity, grid), nan=ceiling)
            with_real = ((sizes - group.blanks - 1) / np.maximum(sizes - 1, 1))[:, None]
            scores = with_real * scores + (1 - with_real) * ceiling
            values = mean_over_outputs(group, scores, ceiling)
        else:
            joins = self.similarity.joins
            scores = self._joint(planner, grid) if joins else planner.best(self.similarity, grid)
            scores = np.nan_to_num(scores, nan=ceiling)
            gain = _copied_by_blanks(ceiling - scores, group.repeats, group.blanks)
            values = mean_over_outputs(group, scores, ceiling) + gain / sizes
        return np.where(sizes > 1, values, np.nan)

    def summarise(self, measures: Measures) -> Summary:
        """The mean, in the chosen form. The inverse is that of the mean, which a 0 cannot break."""
        if self.form != "inverse":
            unit = 100.0 if self.similarity.ceiling == 100 else 1.0
            shown = {"similarity": measures, "negation": -measures, "complement": unit - measures}
            return super().summarise(shown[self.form])
        sign = 1 if self.similarity.ceiling > 0 else -1
        mean = super().summarise(measures).value
        mean = mean if sign * mean > 0 else np.nan
        inverses = 1 / np.where(sign * measures > 0, measures, np.nan)
        return Summary(1 / mean, inverses, 1 / mean - (measures - mean) / mean**2)

    @property
    def undefined(self) -> str:  # type: ignore[override]
        """Why a value can be absent."""
        also = ", and a similarity above 0 to invert" if self.form == "inverse" else ""
        return Metric.undefined + also


def _copied_by_blanks(room: Floats, repeats: Ints, blanks: Ints) -> Floats:
    """What each row gains when every blank counts as a copy of its most distinct output left."""
    order = np.argsort(-room, axis=1)
    counts = np.take_along_axis(repeats, order, axis=1)
    copied = (blanks[:, None] - (counts.cumsum(axis=1) - counts)).clip(0, counts)
    gain: Floats = (np.take_along_axis(room, order, axis=1) * copied).sum(axis=1)
    return gain
