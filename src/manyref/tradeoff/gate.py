"""A release gate: whether any system is worse than the baseline on one metric."""

from collections.abc import Iterator

import numpy as np

from manyref.runtime.errors import InputError, plural
from manyref.stats.intervals import ALPHA, MIN_SOURCES, holm
from manyref.tradeoff.doubts import FEW, failed_examples, failure_doubt
from manyref.tradeoff.results import Comparison
from manyref.tradeoff.verdict import too_few

# The largest gap that passes as noise. A gate is stricter than a pick: a false alarm costs less.
_MOST_FORGIVEN = 0.01


def gate_failures(
    comparison: Comparison, baseline: str, metric: str, lacking: dict[str, int]
) -> list[str]:
    """A sentence for each system that is significantly behind, or lacks the baseline's examples.

    `lacking` says how many of those examples each system lacks. A gate that cannot be tested must
    not pass, so that is an error, unless the gate fails anyway.
    """
    failures = [
        f"{name} lacks {plural(count, 'example')} that {baseline} has."
        for name, count in lacking.items()
    ]
    if reason := _why_untested(comparison, baseline, metric):
        if failures:
            return failures
        raise InputError(f"cannot gate on {metric}: {reason}")
    others = [system.name for system in comparison.systems if system.name != baseline]
    failures += _without_values(comparison, others, baseline, metric)
    failures += _behind(comparison, others, baseline, metric)
    return failures


def _why_untested(comparison: Comparison, baseline: str, metric: str) -> str | None:
    if doubt := comparison.doubts.get(metric):
        return doubt
    if failed := failed_examples(comparison, metric):
        return failure_doubt(comparison, metric, failed)
    for system in comparison.systems:
        if system[metric].value is None:
            return f"{system.name} has no value. {system[metric].note}"
        sources = system[metric].by_source(less=comparison[baseline][metric]).sources
        if sources < MIN_SOURCES:
            return f"{too_few(sources)}."
    return None


def _without_values(
    comparison: Comparison, others: list[str], baseline: str, metric: str
) -> Iterator[str]:
    """A sentence for each system that has no value on too many examples, which no test would see."""
    wanted = ~np.isnan(comparison[baseline][metric].summary.influence)
    for name in others:
        lost = np.count_nonzero(wanted & np.isnan(comparison[name][metric].summary.influence))
        if lost > FEW * np.count_nonzero(wanted):
            yield (
                f"{name} has no value of {metric} on {plural(int(lost), 'example')} where "
                f"{baseline} has one: {comparison.metric(metric).undefined}."
            )


def _behind(comparison: Comparison, others: list[str], baseline: str, metric: str) -> Iterator[str]:
    measured = comparison.metric(metric)
    tests = [comparison.test(name, baseline, metric) for name in others]
    p_values = holm(np.array([test.p_value for test in tests])).tolist()
    for name, test, p_value in zip(others, tests, p_values, strict=True):
        difference = test.difference or 0
        behind = -difference if measured.higher_is_better else difference
        if p_value < ALPHA and behind > min(_MOST_FORGIVEN, measured.noise):
            yield (
                f"{name} is significantly behind {baseline} on {metric}: {difference:+.4g} "
                f"({test.low:.4g} to {test.high:.4g}), p = {p_value:.2g}."
            )
