"""What prompts changed, by the kind of quality that was rated."""

from statistics import fmean
from typing import NamedTuple

from manyref.meta.evaluation import Evaluation, Result
from manyref.meta.protocols import PERSPECTIVE_GROUPS, PERSPECTIVES
from manyref.scoring.names import parse_options
from manyref.stats.intervals import LEVEL

_PROMPT_KEYS = {"prompt", "prompts", "side"}


class PromptEffect(NamedTuple):
    """A prompted metric against the same without prompts, over one group's aspects."""

    metric: str
    group: str
    change: float  # the mean change in the statistic
    better: int  # significantly
    worse: int
    cases: int


def perspective(aspect: str) -> str:
    """The paper's name for what an aspect rates."""
    return PERSPECTIVES.get(aspect, aspect)


def _split(result: Result) -> tuple[tuple[object, ...], bool]:
    """What a result is apart from prompts, and whether it has any."""
    family, _, rest = result.metric.partition(":")
    options = parse_options(rest)
    others = sorted((key, value) for key, value in options.items() if key not in _PROMPT_KEYS)
    return (result.dataset, result.aspect, family.lower(), *others), len(others) < len(options)


def prompt_effects(evaluation: Evaluation) -> list[PromptEffect]:
    """An entry for each prompted metric that has an unprompted twin, and each group."""
    results = [(r, *_split(r)) for r in evaluation.headlines() if r.value is not None]
    plain = {key: result for result, key, prompted in results if not prompted}
    changes: dict[tuple[str, str], list[tuple[float, bool]]] = {}
    for result, key, prompted in results:
        if prompted and key in plain:
            groups = (
                g for g, names in PERSPECTIVE_GROUPS.items() if perspective(result.aspect) in names
            )
            change = (result.value or 0) - (plain[key].value or 0)
            clear = result.p_values.get(plain[key].metric, 1) < 1 - LEVEL
            changes.setdefault(
                (result.metric, next(groups, perspective(result.aspect))), []
            ).append((change, clear))
    return [
        PromptEffect(
            *key,
            fmean(change for change, _ in cases),
            sum(clear and change > 0 for change, clear in cases),
            sum(clear and change < 0 for change, clear in cases),
            len(cases),
        )
        for key, cases in changes.items()
    ]
