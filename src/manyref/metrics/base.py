"""The metric protocol."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.metrics.chunk import Group
from manyref.metrics.planner import Planner, Request
from manyref.runtime.options import settings_of
from manyref.runtime.version import VERSION
from manyref.similarity.base import Run, Similarity
from manyref.similarity.custom import Custom
from manyref.stats.types import Floats

Axis = Literal["accuracy", "diversity", "overall"]
Measures = NDArray[Any]  # one entry a row: a value, or the counts behind a pooled one


class Summary(NamedTuple):
    """A system's value. NaN stands for undefined.

    `influence` has an entry an example, and its mean is the value: the per-example values of a
    mean, or jackknife pseudo-values. Intervals and paired tests resample it.
    """

    value: float
    per_example: Floats | None
    influence: Floats


@dataclass(kw_only=True, eq=False)
class Metric(ABC):
    """Measures each row, then summarises a system's rows. `option` fields are users' settings."""

    axis: ClassVar[Axis]
    undefined: ClassVar[str] = "it needs at least two outputs an example"

    name: str = ""  # as typed
    family: str = ""  # the name without its options, as spelled in the docs

    @property
    def higher_is_better(self) -> bool:
        """Whether a higher value is more accurate, or more diverse."""
        return True

    @property
    def needs(self) -> tuple[str, ...]:
        """The fields that every example must have, beside its outputs."""
        return ()

    @property
    def uses(self) -> tuple[str, ...]:
        """The fields that it reads, where an example has them."""
        return self.needs

    @property
    def column(self) -> str | None:
        """A column of the user's that it reads."""
        return None

    @property
    def grows_with_outputs(self) -> bool:
        """Whether the value depends on the number of outputs, so systems need a common one."""
        return False

    @property
    def similarities(self) -> tuple[Similarity, ...]:
        """The similarities that it runs."""
        return ()

    @property
    def cacheable(self) -> bool:
        """Whether values are worth keeping, and the texts and the signature determine them."""
        costly = [similarity for similarity in self.similarities if similarity.costly]
        return bool(costly) and not self.column and not any(isinstance(s, Custom) for s in costly)

    def share(self, share: Callable[[Any], Any]) -> None:  # noqa: B027
        """Swap each similarity that it made for `share(similarity)`, the run's own like it."""

    def prepare(self, run: Run) -> None:  # noqa: B027
        """Check the run, before any model is fetched."""

    def requests(self, group: Group) -> Iterable[Request]:
        """The grids that `measure` will ask the planner for."""
        return ()

    @abstractmethod
    def measure(self, group: Group, planner: Planner) -> Measures:
        """One entry for each row of the group."""

    def summarise(self, measures: Measures) -> Summary:
        """The mean over the examples where the value is defined."""
        defined = measures[~np.isnan(measures)]
        return Summary(float(defined.mean()) if len(defined) else np.nan, measures, measures)

    def settings(self) -> dict[str, Any]:
        """Everything that the value depends on."""
        return {k: v for s in self.similarities for k, v in s.settings().items()} | settings_of(
            self
        )

    @property
    def signature(self) -> str:
        """The settings, model revisions and library version behind a score."""
        spelled = (
            f"{k}={str(v).lower() if isinstance(v, bool) else v}"
            for k, v in self.settings().items()
        )
        return f"{self.family}:{','.join(spelled)}|manyref={VERSION}"


def jackknife(value: float, without_each: Floats) -> Summary:
    """The summary of a pooled value, given what it becomes with each example left out."""
    if len(without_each) < 2 or np.isnan(without_each).any():
        return Summary(value, None, np.full(len(without_each), np.nan))
    return Summary(
        value, None, value + (len(without_each) - 1) * (without_each.mean() - without_each)
    )
