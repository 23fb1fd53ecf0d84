"""How much prompts changed a metric's agreement with people, for each kind of rated aspect."""

from collections.abc import Hashable
from statistics import fmean
from typing import NamedTuple

from manyref.meta.protocols import PERSPECTIVE_GROUPS, PERSPECTIVES
from manyref.meta.results import Evaluation, Result
from manyref.scoring.names import parse_options
from manyref.stats.intervals import ALPHA

_PROMPT_KEYS = {"prompt", "prompts", "side"}


class PromptEffect(NamedTuple):
    """How a metric with prompts differs from the same metric without, over one group of aspects."""

    metric: str
    group: str
    change: float  # the mean change in the statistic
    better: int  # the cases in which it is significantly better
    worse: int
    cases: int


def perspective(aspect: str) -> str:
    """The name that Yuan et al. (2021) give to what an aspect rates."""
    return PERSPECTIVES.get(aspect, aspect)


def prompt_effects(evaluation: Evaluation) -> list[PromptEffect]:
    """An entry per group of aspects, for each prompted metric that also ran without prompts."""
    results = [result for result in evaluation.headlines() if result.value is not None]
    plain = {_without_prompts(result): result for result in results if not _is_prompted(result)}
    twins: dict[tuple[str, str], list[tuple[Result, Result]]] = {}
    for result in filter(_is_prompted, results):
        if twin := plain.get(_without_prompts(result)):
            twins.setdefault((result.metric, _group(result.aspect)), []).append((result, twin))
    return [_effect(metric, group, own) for (metric, group), own in twins.items()]


def _options(result: Result) -> dict[str, str]:
    return parse_options(result.metric.partition(":")[2])


def _is_prompted(result: Result) -> bool:
    return not _PROMPT_KEYS.isdisjoint(_options(result))


def _without_prompts(result: Result) -> Hashable:
    """A key that a prompted result shares with the result of the same metric without prompts."""
    others = sorted(item for item in _options(result).items() if item[0] not in _PROMPT_KEYS)
    return result.dataset, result.aspect, result.metric.partition(":")[0].lower(), *others


def _group(aspect: str) -> str:
    name = perspective(aspect)
    return next((group for group, names in PERSPECTIVE_GROUPS.items() if name in names), name)


def _effect(metric: str, group: str, twins: list[tuple[Result, Result]]) -> PromptEffect:
    changes, significant = [], []
    for prompted, plain in twins:
        changes.append((prompted.value or 0) - (plain.value or 0))
        if prompted.p_values.get(plain.metric, 1) < ALPHA:
            significant.append(changes[-1])
    better = sum(1 for change in significant if change > 0)
    return PromptEffect(
        metric, group, fmean(changes), better, len(significant) - better, len(twins)
    )
