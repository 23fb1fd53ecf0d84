"""Metrics made of one quality: its mean over the outputs, the best output's, and the first's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from manyref.chunks.chunk import NO_TEXT, Group
from manyref.chunks.pairs import Pairs
from manyref.data.example import Example
from manyref.metrics.base import Axis, Measured, Metric
from manyref.quality.base import Quality
from manyref.quality.closeness import Closeness
from manyref.stats.types import Bools


@dataclass(kw_only=True, eq=False)
class OnQuality(Metric):
    """A metric that is built on one quality, and takes on that quality's traits."""

    axis: ClassVar[Axis] = "accuracy"
    needs_unit_scale: ClassVar[bool] = False  # whether the quality must fit the scale from 0 to 1

    quality: Quality

    @property
    def rates_references(self) -> bool:
        """The references' row gets a value if the quality can rate references."""
        return self.quality.rates_references

    @property
    def undefined(self) -> str:
        """An example has no value when one of its outputs has no score."""
        return self.quality.undefined

    @property
    def noise(self) -> float:
        """The quality's own margin for a tie."""
        return self.quality.noise

    @property
    def doubt(self) -> str | None:
        """Any doubt about the quality is a doubt about the metric."""
        return self.quality.doubt

    def check(self, examples: Sequence[Example]) -> None:
        """Refuse a quality that cannot be put on the scale from 0 to 1, if the metric needs that."""
        if self.needs_unit_scale:
            self.quality.check_unit(examples)

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Let the quality rate the outputs of all the groups in one batch."""
        self.quality.prefetch(groups, pairs)


@dataclass(kw_only=True, eq=False)
class Mean(OnQuality):
    """The mean of the outputs' scores."""

    per_output = "scores"

    @property
    def title(self) -> str:
        """The name, which for sentence BLEU says that it is not the standard corpus BLEU."""
        return f"{self.name} (sentence, 1 ref)" if self.caution else self.name

    @property
    def caution(self) -> str | None:
        """For `bleu`, a warning that standard BLEU pools a corpus and joins the references."""
        closeness = closeness_of(self)
        if not closeness or not closeness.similarity.joins or closeness.refs not in ("max", "mean"):
            return None
        which = "its closest reference" if closeness.refs == "max" else "each reference in turn"
        return (
            f"{self.name} scores each output against {which}, so it is not standard "
            "multi-reference BLEU. That is corpus-bleu, or per sentence bleu:refs=joint."
        )

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Average each row's scores, including those of blank outputs."""
        scores = self.quality.scores(group, pairs)
        return Measured(scores.sum(axis=1) / group.size, scores)


@dataclass(kw_only=True, eq=False)
class UnitMean(OnQuality):
    """Each output's quality on the scale from 0 to 1, averaged over the outputs."""

    per_output = "scores"
    needs_unit_scale = True

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Average each row's scores, where a blank output scores 0."""
        scores = self.quality.unit_scores(group, pairs)
        return Measured(scores.mean(axis=1), scores)


@dataclass(kw_only=True, eq=False)
class Best(OnQuality):
    """The score of the best output, which papers call the oracle score."""

    grows_with_outputs = True

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """The highest score in each row."""
        return Measured(self.quality.scores(group, pairs).max(axis=1))


@dataclass(kw_only=True, eq=False)
class First(OnQuality):
    """The score of the first output, which papers call top-1."""

    depends_on_order = True

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Rate only the first outputs, since a judge is paid for each."""
        super().prefetch([part for group in groups for _, part in _first_outputs(group)], pairs)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """The first score in each row."""
        values = np.empty(len(group.at))
        for rows, part in _first_outputs(group):
            values[rows] = self.quality.scores(part, pairs)[:, 0]
        return Measured(values)


def _first_outputs(group: Group) -> Iterator[tuple[Bools, Group]]:
    """Cut a group's rows to their first output, and yield them with a mask of which rows they are.

    The rows whose first output is blank have another shape, so they form a second group.
    """
    if group.human:  # a reference is scored against the others, so they all stay
        yield np.full(len(group.at), True), group
        return
    is_blank = group.slots[:, 0] == NO_TEXT
    for rows, texts in ((~is_blank, 1), (is_blank, 0)):
        if rows.any():
            part = group.subset(rows)
            outputs, slots = part.outputs[:, :texts], part.slots[:, :1]
            yield rows, replace(part, outputs=outputs, repeats=np.ones_like(outputs), slots=slots)


def closeness_of(metric: Metric) -> Closeness | None:
    """The `Closeness` that a metric averages, if it is a similarity's plain form, such as `bleu`."""
    if isinstance(metric, Mean) and isinstance(metric.quality, Closeness):
        return metric.quality
    return None
