"""The overall score: mean quality, and the diversity of the outputs that have it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from manyref.data.qualities import column_values
from manyref.data.systems import require
from manyref.metrics.base import Measures, Metric
from manyref.metrics.chunk import Group
from manyref.metrics.planner import Planner, Request
from manyref.metrics.recommended import Judged, RecommendedAccuracy, quality_without_references
from manyref.metrics.reductions import Accuracy, mean_over_outputs
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.bartscore import BartScore
from manyref.similarity.base import Run, Similarity
from manyref.stats.diversity import maximum_diversity, overall_score, useful_diversity
from manyref.stats.types import Floats

MAX_CAP = 20  # effective outputs; a bound keeps the cost of a large set linear
COLUMN = "column:"
NO_REFERENCES = "free"


@dataclass(kw_only=True, eq=False)
class Overall(Judged):
    """One score for a set, 0 to 1: its mean quality, and the diversity of its good outputs."""

    axis = "overall"

    weight: float | None = option(None, "the weight of diversity, 0.5 by default", 0, 1)
    fit: str | None = option(None, "take the weight from a study's folder, after `study fit`")
    quality: str | None = option(
        None, "accuracy; free, which needs no references; any accuracy metric; or column:NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fit and self.weight is not None:
            raise InputError("give weight or fit, not both.")
        self._simulated, self.diversity_weight = False, 0.5 if self.weight is None else self.weight
        if self.fit:
            self.diversity_weight, self._simulated = _fitted_weight(Path(self.fit))

    def share(self, share: Any) -> None:
        """The default quality uses the same judge."""
        super().share(share)
        self._metric: Accuracy | RecommendedAccuracy | None = None
        self._automatic = self.quality is None
        if (self.quality or "accuracy").lower() == "accuracy":
            self._metric = RecommendedAccuracy(
                family="accuracy", encoder=self.encoder, nli=self.nli
            )
            self._metric.share(share)

    @property
    def quality_metric(self) -> str | None:
        """The name of another metric that gives the quality, if one does."""
        own = self.column or (self.quality or "accuracy").lower() in ("accuracy", NO_REFERENCES)
        return None if own else self.quality

    def use_quality(self, metric: Metric) -> None:
        """Take each output's quality from another metric."""
        if not isinstance(metric, Accuracy | RecommendedAccuracy):
            raise InputError(f"{metric.name} does not score each output. Give an accuracy metric.")
        self._metric = metric

    @property
    def needs(self) -> tuple[str, ...]:
        """What its quality needs. The default quality follows the data."""
        return self._metric.needs if self._metric and not self._automatic else ()

    @property
    def uses(self) -> tuple[str, ...]:
        """The references set the cap."""
        return ("references", "source")

    @property
    def column(self) -> str | None:
        """The user's column of qualities."""
        return (
            self.quality[len(COLUMN) :]
            if self.quality and self.quality.startswith(COLUMN)
            else None
        )

    @property
    def grows_with_outputs(self) -> bool:
        """More outputs can only cover more."""
        return True

    @property
    def similarities(self) -> tuple[Similarity, ...]:
        """The judge, and those of its quality."""
        return (self.judge, *(self._metric.similarities if self._metric else ()))

    def prepare(self, run: Run) -> None:
        """Settle the default quality, and check a column."""
        examples = list(chain(*run.systems))
        if self._automatic and any(example.references for example in examples):
            require(examples, "references", self.name)
        elif self._automatic:
            self._metric = None
        for example in examples if self.column else ():
            column_values(example, self.column or "")

    def settings(self) -> dict[str, Any]:
        """The quality is named in full."""
        quality = self.quality or NO_REFERENCES
        if isinstance(self._metric, RecommendedAccuracy) and self._metric.judge is self.judge:
            quality = "accuracy"
        elif self._metric:
            quality = f'"{self._metric.signature.rpartition("|")[0]}"'
        label = {"fit": "simulated"} if self._simulated else {}
        return {
            "weight": self.diversity_weight,
            **label,
            "quality": quality,
        } | self.judge.settings()

    def requests(self, group: Group) -> Iterable[Request]:
        """Its own, and those of its quality."""
        return [*super().requests(group), *(self._metric.requests(group) if self._metric else ())]

    def measure(self, group: Group, planner: Planner) -> Measures:
        """The two terms, weighted."""
        return overall_score(*self.terms(group, planner), self.diversity_weight)

    def terms(self, group: Group, planner: Planner) -> tuple[Floats, Floats]:
        """Each row's mean quality, and its useful diversity."""
        if not group.outputs.size:
            return np.zeros(len(group.at)), np.zeros(len(group.at))
        quality, best = self.qualities(group, planner)
        useful, count = np.full(len(group.at), np.nan), group.outputs.shape[1]
        several = group.reference_repeats.sum(axis=1) > 1
        for n in np.flatnonzero(~np.isnan(quality).any(axis=1)):
            ids = np.concatenate([group.outputs[n], group.references[n]])
            kernel = self.judge.content(planner.texts, ids, group.source[n])
            cap = float(min(group.sizes[n], MAX_CAP))
            cap = maximum_diversity(kernel, range(count, len(ids)), cap) if several[n] else cap
            useful[n] = useful_diversity(kernel, range(count), best[n], cap)
        return mean_over_outputs(group, quality, 0.0), useful

    def qualities(self, group: Group, planner: Planner) -> tuple[Floats, Floats]:
        """Each distinct output's quality: the mean over its copies, and the best of them."""
        if self.column:
            return _from_column(group, planner, self.column)
        if self._metric is None:
            sources = np.repeat(group.source, group.outputs.shape[1])
            scores = quality_without_references(
                self.judge, planner.texts, group.outputs.ravel(), sources
            )
        else:
            scores = self._metric.per_output(group, planner)
            if isinstance(self._metric, Accuracy):
                scores = _scaled(scores, self._metric.similarity)
        scores = scores.reshape(group.outputs.shape)
        return scores, scores


def _fitted_weight(place: Path) -> tuple[float, bool]:
    """The weight in a study's fit.json, and whether simulated ratings gave it."""
    path = place / "fit.json" if place.is_dir() else place
    try:
        fitted = json.loads(path.read_bytes())
        return float(fitted["weight"]["value"]), bool(fitted["simulated"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} holds no weight. `manyref study fit` must decide one first."
        ) from None


def _scaled(scores: Floats, similarity: Similarity) -> Floats:
    """From 0 to 1: a share of the ceiling, a probability, or a place between floor and ceiling."""
    if similarity.bounded:
        return (scores / similarity.ceiling).clip(0, 1)
    if isinstance(similarity, BartScore):
        return np.exp(scores)
    return ((scores - similarity.floor) / (similarity.ceiling - similarity.floor)).clip(0, 1)


def _from_column(group: Group, planner: Planner, column: str) -> tuple[Floats, Floats]:
    means, bests = np.full((2, *group.outputs.shape), np.nan)
    for n, at in enumerate(() if group.human else group.at):
        row = group.rows[at]
        copies: dict[str, list[float]] = {}
        for text, value in zip(row.outputs, row.columns[column], strict=True):
            copies.setdefault(text, []).append(value)
        listed = [copies[planner.texts[text]] for text in group.outputs[n]]
        means[n], bests[n] = [sum(v) / len(v) for v in listed], list(map(max, listed))
    return means, bests
