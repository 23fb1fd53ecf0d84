"""What every metric must do: measure each row, and summarise a system's rows."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.runtime.options import spelled
from manyref.runtime.version import VERSION
from manyref.similarity.base import Part
from manyref.stats.types import Floats

Axis = Literal["accuracy", "diversity", "overall"]
Measures = NDArray[Any]  # one entry per row: a value, or the counts behind a pooled one


class Measured(NamedTuple):
    """What a metric finds for the rows of a group."""

    values: Measures  # (rows, ...)
    per_output: Floats | None = None  # (rows, size), for a metric that scores each output


class Summary(NamedTuple):
    """A system's value on a metric, with NaN for undefined.

    `influence` has one entry per example, and its mean is the value. It holds the per-example values
    of a mean, or the jackknife pseudo-values of a pooled metric. Intervals and tests resample it.
    """

    value: float
    per_example: Floats | None
    influence: Floats
    limits: tuple[float, float] = (-np.inf, np.inf)  # the interval is clipped to these


@dataclass(kw_only=True, eq=False)
class Metric(Part, ABC):
    """Measures each row, and then summarises a system's rows."""

    axis: ClassVar[Axis]
    depends_on_order: ClassVar[bool] = False  # whether the order of the outputs matters
    draws_outputs: ClassVar[bool] = False  # whether the metric needs a certain number of outputs

    # What the metric gives for each output, if anything: a score, or a label that equal ones share.
    per_output: ClassVar[Literal["scores", "labels"] | None] = None

    # The name as the user typed it. `label` is the name without options, as the docs spell it.
    name: str = ""

    @functools.cached_property
    def is_costly(self) -> bool:
        """Whether any of the metric's parts is costly, as a model is."""
        return any(part.costly for part in self.all_parts)

    @property
    def is_cached(self) -> bool:
        """Whether the metric's values are worth keeping on disk, and safe to keep."""
        return self.is_costly and all(part.cacheable for part in self.all_parts)

    @property
    def has_bulky_measures(self) -> bool:
        """Whether a row's measure is a large object. If so, `summarise` gets them as a `Series`."""
        return False

    @property
    def higher_is_better(self) -> bool:
        """Whether a higher value is more accurate, or more diverse."""
        return True

    @property
    def grows_with_outputs(self) -> bool:
        """Whether the value depends on the number of outputs, so systems need a common one."""
        return False

    @property
    def rates_references(self) -> bool:
        """Whether the references' row gets a value."""
        return True

    @property
    def undefined(self) -> str:
        """The reason that users are given when an example has no value."""
        return "it needs at least two outputs per example"

    @property
    def noise(self) -> float:
        """The largest difference between systems that counts as a tie, even if it is significant."""
        return 0.0

    @property
    def title(self) -> str:
        """The metric's name in a table or a plot."""
        return self.name

    @property
    def caution(self) -> str | None:
        """A warning for readers who could mistake the metric for a better-known one."""
        return None

    @property
    def basis(self) -> str:
        """A sentence that says what a pick by this metric rests on."""
        return f"It rests on {self.name}."

    @property
    def doubt(self) -> str | None:
        """Why the prepared metric cannot be trusted to choose a system in this run, and the remedy."""
        return None

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Do the costly work of several groups in one batch. This changes no value."""

    @abstractmethod
    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Measure each row of the group."""

    def left_out(self, rows: int) -> Measures:
        """The measures of so many rows that cannot be measured, such as those without references."""
        return np.full(rows, np.nan)

    def summarise(self, measures: Measures) -> Summary:
        """Combine a system's measures. By default, take the mean of those that are defined."""
        defined = measures[~np.isnan(measures)]
        if not len(defined):
            measures = np.broadcast_to(np.nan, len(measures))  # this takes no memory
        value = float(defined.sum()) / len(defined) if len(defined) else np.nan
        return Summary(value, measures, measures)

    @functools.cached_property
    def signature(self) -> str:
        """The settings, model revisions and library version behind a score."""
        return f"{self.label}:{spelled(self.settings())}|manyref={VERSION}"


def parts_of(metrics: Iterable[Metric]) -> list[Part]:
    """The distinct parts of some metrics, each after the parts inside it."""
    return list(dict.fromkeys(part for metric in metrics for part in metric.all_parts))


def jackknife(value: float, without_each: Floats, ceiling: float) -> Summary:
    """The summary of a pooled value, given what it becomes with each example left out.

    The value lies from 0 to `ceiling`, but its pseudo-values need not. They overwrite
    `without_each`, to save memory in a large run.
    """
    if len(without_each) < 2 or np.isnan(without_each).any():
        return Summary(value, None, np.broadcast_to(np.nan, len(without_each)))
    pseudo_values = np.subtract(without_each.mean(), without_each, out=without_each)
    pseudo_values *= len(without_each) - 1
    pseudo_values += value
    return Summary(value, None, pseudo_values, (0.0, ceiling))
