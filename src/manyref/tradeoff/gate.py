"""A release gate: whether any system is worse than the baseline on one metric."""

import numpy as np

from manyref.runtime.errors import InputError, plural
from manyref.stats.intervals import LEVEL, holm
from manyref.tradeoff.doubts import failed_examples, failure_doubt
from manyref.tradeoff.results import Comparison
from manyref.tradeoff.showing import too_few

_MOST_FORGIVEN = 0.01  # a gate is stricter than a pick, since a false alarm costs less


def gate_failures(comparison: Comparison, metric: str, lacking: dict[str, int]) -> list[str]:
    """A sentence for each system that is significantly behind, or lacks the baseline's examples.

    A gate that cannot be tested must not pass, so that is an error, unless it fails anyway.
    """
    baseline = comparison.baseline or ""
    failures = [
        f"{name} lacks {plural(count, 'example')} that {baseline} has."
        for name, count in lacking.items()
    ]
    if reason := _why_untested(comparison, metric):
        if failures:
            return failures
        raise InputError(f"cannot gate on {metric}: {reason}")

    noise = min(_MOST_FORGIVEN, *(m.noise for m in comparison.measured if m.name == metric))
    others = [system.name for system in comparison.systems if system.name != baseline]
    tests = {name: comparison.test(name, baseline, metric) for name in others}
    p_values = holm(np.array([test.p_value for test in tests.values()]))
    for (name, test), p_value in zip(tests.items(), p_values.tolist(), strict=True):
        difference = test.difference or 0
        behind = -difference if comparison[name][metric].higher_is_better else difference
        if p_value < 1 - LEVEL and behind > noise:
            failures.append(
                f"{name} is significantly behind {baseline} on {metric}: {test.difference:+.4g} "
                f"({test.low:.4g} to {test.high:.4g}), p = {p_value:.2g}."
            )
    return failures


def _why_untested(comparison: Comparison, metric: str) -> str | None:
    if doubt := comparison.doubts.get(metric):
        return doubt
    if failed := failed_examples(comparison, metric):
        return failure_doubt(comparison, metric, failed)
    standard = comparison[comparison.baseline or ""][metric]
    for system in comparison.systems:
        if system[metric].value is None:
            return f"{system.name} has no value. {system[metric].note}"
        if comparison.test(system.name, comparison.baseline or "", metric).p_value is None:
            return f"{too_few(system[metric].by_source(less=standard).sources)}."
    return None
