"""Choosing BARTScore's prompt on half of the sources, and reporting it on the other half."""

from typing import Any

import numpy as np

from manyref.meta.agreement import agreement
from manyref.meta.protocols import Level
from manyref.meta.rated import Rated
from manyref.meta.results import Evaluation
from manyref.meta.trial import Trial
from manyref.runtime.errors import InputError
from manyref.scoring.names import parse_options, with_options
from manyref.similarity.base import Similarity
from manyref.similarity.prompts import load_prompts
from manyref.stats.types import Floats

_FEWEST_SOURCES = 4  # two to search on, and two to report on


def search_prompts(
    rated: Rated,
    metric: str = "bartscore",
    prompts: str = "builtin",
    statistic: str | None = None,
    level: Level | None = None,
    **settings: Any,
) -> Evaluation:
    """Find the best prompt on half of the sources, and evaluate it and no prompt on the other half.

    The best prompt has the highest mean statistic over the aspects.
    """
    name, _, typed = metric.partition(":")
    options = parse_options(typed)
    if options.keys() & {"prompt", "prompts"}:
        raise InputError(f"{metric} has a prompt already. Drop it to search for one.")
    plain = with_options(name, {key: value for key, value in options.items() if key != "side"})
    statistics = [statistic] if statistic else []
    parts = Trial(rated, plain, statistics, level, **settings).metrics[0].all_parts
    similarities = [part for part in parts if isinstance(part, Similarity)]
    if len(similarities) != 1 or not hasattr(similarities[0], "prompt"):
        raise InputError(f"{metric} takes no prompt. Use bartscore or prism.")
    if rated.source_count < _FEWEST_SOURCES:
        raise InputError(
            f"{rated.name} has fewer than four sources, too few to search and report on."
        )

    is_searched = rated.shuffled_sources(settings.get("seed", 0)) % 2 == 0
    seen, unseen = (rated.subset(np.flatnonzero(half)) for half in (is_searched, ~is_searched))
    tried = load_prompts(prompts, similarities[0].against)
    candidates = [with_options(metric, {"prompt": prompt}) for prompt in tried]
    search = Trial(seen, candidates, statistics, level, **settings)
    merits = {name: _merit(search, scores) for name, scores in search.scores().items()}
    best = max(merits, key=merits.__getitem__)

    unseen.name = f"{rated.name} (held out)"
    report = Trial(unseen, [plain, best], statistics, level, **settings)
    note = (
        f"{rated.name}: of {len(candidates)} prompts, {best} did best on the {len(seen.rows):,} "
        f"rows searched ({search.statistics[0]} {merits[best]:.3f}). The results are for the "
        f"other {len(unseen.rows):,}."
    )
    return Evaluation(report.results(report.scores()), [note])


def _merit(trial: Trial, scores: Floats) -> float:
    """The mean of the first statistic over the aspects. Where it is undefined, it counts as -1."""
    values = [
        agreement(trial.rated, scores, human, trial.statistics[0], trial.level, draws=0)[0]
        for human in trial.rated.ratings.values()
    ]
    return float(np.nan_to_num(values, nan=-1).mean())
