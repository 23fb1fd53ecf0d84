"""How Yuan et al. (2021) evaluated metrics on each of their data sets."""

from dataclasses import dataclass, field
from typing import Literal

from manyref.data.catalogue import Dataset
from manyref.runtime.errors import InputError
from manyref.scoring.recipe import Recipe
from manyref.similarity.nli import Entailment

Level = Literal["all", "source", "system"]

# The paper has one name, a perspective, for aspects that data sets name differently.
PERSPECTIVES = {
    "consistency": "factuality",
    "fact": "factuality",
    "litepyramid_recall": "coverage",
    "naturalness": "fluency",
}
PERSPECTIVE_GROUPS = {
    "semantic overlap": ("informativeness", "coverage", "relevance"),
    "linguistic quality": ("fluency", "coherence"),
    "factuality": ("factuality",),
}


@dataclass(frozen=True)
class Protocol:
    """The statistic to put first, and options that apply unless a metric's name sets them."""

    statistic: str | None = None
    level: Level = "all"
    detokenize: bool = False
    aspect: str = "preference"  # of ranked pairs
    defaults: dict[str, str] = field(default_factory=dict)

    def applied_to(self, metric: Recipe) -> Recipe:
        """A metric with the protocol's defaults. `nli` has no published figure, so it reads whole texts."""
        return metric.with_defaults(self.defaults).with_defaults({"long": "windows"}, Entailment)


def protocol_of(dataset: Dataset) -> Protocol:
    """A named data set's published protocol."""
    cut = {"long": "truncate"}
    faithful = cut | {"direction": "faithfulness"}
    if dataset.kind == "translations":
        return Protocol("wmt-tau", aspect="adequacy", defaults=cut)
    if dataset.kind == "data-to-text":
        return Protocol("spearman", detokenize=True, defaults=cut)
    if dataset.kind == "ranked summaries":
        return Protocol("accuracy", detokenize=True, aspect="fact", defaults=faithful)
    if dataset.name.startswith("qags"):
        return Protocol("pearson", detokenize=True, defaults=faithful)
    if dataset.kind == "summaries":
        direction = {"direction": "recall"} if dataset.name == "realsumm" else {}
        defaults = faithful | direction | {"usual_refs": "mean"}
        return Protocol("spearman", "source", detokenize=True, defaults=defaults)
    raise InputError(f"{dataset.name} has no human ratings. It is for `manyref train`.")
