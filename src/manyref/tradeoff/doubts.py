"""Which metrics may name no best system in a comparison, and why.

An example on which a judge failed has no value. The outputs that make a judge fail are often the
bad ones, so leaving such examples out could make the worse system look better.

The small model behind `quality` notices only some of a weak system's bad answers. The rest all
differ from each other, so such a system could also lead on diversity that it has not earned. Nor does it
check facts, so on questions of fact it would pick a system by its style.

`correct` finds nearly every bare answer, but not every answer in prose, so it favours terse systems.
"""

from dataclasses import replace

import numpy as np

from manyref.metrics.base import Metric
from manyref.metrics.one_answer import OneAnswer
from manyref.metrics.qualities import Mean
from manyref.quality.correct import Correct
from manyref.quality.recommended import JUNK, WAY_OUT, Sensible
from manyref.runtime.errors import listed, plural
from manyref.scoring.engine import measure
from manyref.scoring.measurement import Measurement
from manyref.stats.types import Floats
from manyref.tradeoff.mismatches import Mismatches
from manyref.tradeoff.results import Comparison, System

FEW = 0.02  # the largest share of the examples that a verdict may go without
# Per right answer that `correct` finds in prose, it misses this many more than among bare answers.
_MISSED_IN_PROSE = 0.5
_MUCH_MORE_PROSE = 0.25  # a gap between two systems' shares of outputs in prose
_SAMPLED = 100  # examples, from which that share is estimated
_MOSTLY = 0.5  # of the prompts
_MUCH_POORER = 0.2  # a gap in the quality of answers that style does not explain


def doubts_of(comparison: Comparison, mismatches: Mismatches) -> dict[str, str]:
    """Find the metrics that must not name a best system, and give the reason for each."""
    doubts, are_several = {}, len(comparison.systems) > 1
    for metric in comparison.measured:
        if are_several and (doubt := mismatches.doubt(metric)):
            doubts[metric.name] = doubt
        elif metric.doubt:
            doubts[metric.name] = metric.doubt
        elif are_several and (failed := failed_examples(comparison, metric.name)):
            are_few = len(failed) <= FEW * comparison.systems[0].examples
            if not (are_few and _lead_holds(comparison, metric)):
                doubts[metric.name] = failure_doubt(comparison, metric.name, failed)
        elif are_several and (doubt := _lead_by_brevity(comparison, metric)):
            doubts[metric.name] = doubt
    overall = comparison.overall
    if overall and overall.name not in doubts:
        doubt = _unchecked_lead(comparison, overall) or _unearned_lead(comparison, overall)
        if doubt:
            doubts[overall.name] = doubt
    return doubts


def unchecked_answers(found: Measurement) -> Floats:
    """For each example, 1 if it has one right answer and `overall` cannot check it, or else 0."""
    systems = found.run.systems
    quality = next((m.parts["quality"] for m in found.metrics if m.axis == "overall"), None)
    if len(systems) < 2 or not isinstance(quality, Sensible):
        return np.zeros(len(systems[0]))
    metric = OneAnswer(name="one answer", quality=quality)
    return measure([metric], replace(found.run, systems=systems[:1])).values(metric)


def _unchecked_lead(comparison: Comparison, overall: Metric) -> str | None:
    """A doubt, if most prompts have one right answer, unless the others lose by giving junk."""
    if comparison.unchecked <= _MOSTLY:
        return None
    *_, second, first = sorted(system[overall.name].value or 0 for system in comparison.systems)
    if first - second >= _MUCH_POORER:
        return None
    return (
        f"{comparison.unchecked:.0%} of the prompts seem to have one right answer, and quality "
        f"cannot check facts, so {overall.name} cannot say which system is best. {WAY_OUT}"
    )


def _unearned_lead(comparison: Comparison, overall: Metric) -> str | None:
    """A doubt, if the leader's answers that are not junk look much poorer than another system's."""
    means = (metric for metric in comparison.measured if isinstance(metric, Mean))
    screen = next((m for m in means if isinstance(m.quality, Sensible)), None)
    if screen is None or overall.parts.get("quality") is not screen.quality:
        return None
    grades = {system.name: _answers_mean(system, screen.name) for system in comparison.systems}
    leader = max(comparison.systems, key=lambda system: system[overall.name].value or 0).name
    rival = max(grades, key=grades.__getitem__)
    if grades[rival] - grades[leader] < _MUCH_POORER:
        return None
    return (
        f"{leader} has the highest {overall.name}, but its answers look much poorer than those of "
        f"{rival}: junk apart, their quality is {grades[leader]:.2f} against {grades[rival]:.2f}. "
        f"A small model misses many of such a system's faults, which then count as diversity. {WAY_OUT}"
    )


def _lead_by_brevity(comparison: Comparison, metric: Metric) -> str | None:
    """A doubt, if a system may lead on `correct` only because its short answers are easier to find."""
    quality = metric.parts.get("quality")
    values = {s.name: value for s in comparison.systems if (value := s[metric.name].value)}
    if not isinstance(quality, Correct) or quality.pattern or not values:
        return None
    leader = max(values, key=values.__getitem__)
    leaders_share = _prose_share(comparison[leader])
    for name, value in values.items():
        if value * (1 + _MISSED_IN_PROSE) < values[leader]:
            continue
        more = _prose_share(comparison[name]) - leaders_share
        if more > _MUCH_MORE_PROSE and value * (1 + _MISSED_IN_PROSE * more) >= values[leader]:
            return (
                f"{name} answers in free prose more often than {leader}, and correct misses enough "
                "right answers there to explain the gap between them. Use accuracy, or ask the "
                'models to end with "Answer:" and their answer.'
            )
    return None


def _prose_share(system: System) -> float:
    """The share of a sample of a system's outputs whose answer in words is left inside prose."""
    from manyref.answers.question import is_free_prose  # slow to import

    step = max(len(system.rows) // _SAMPLED, 1)
    rows = [system.rows[n] for n in range(0, len(system.rows), step)]
    return sum(1 for row in rows if is_free_prose(row.outputs[0], row.references)) / len(rows)


def _answers_mean(system: System, metric: str) -> float:
    """The mean quality of a system's outputs that are not junk, or 0 if all are."""
    scores = np.array([q for row in system[metric].per_output or [] for q in row], dtype=float)
    answers = scores[scores >= JUNK]
    return float(answers.mean()) if answers.size else 0.0


def failed_examples(comparison: Comparison, metric: str) -> list[int]:
    """The positions of the examples on which a metric failed for any system."""
    if not any(part.fallible for part in comparison.metric(metric).all_parts):
        return []
    values = np.vstack([_values(system, metric) for system in comparison.systems])
    return np.flatnonzero(np.isnan(values).any(axis=0)).tolist()


def failure_doubt(comparison: Comparison, metric: str, failed: list[int]) -> str:
    """Say what a judge's failures on some examples mean, and what to do about them."""
    labels = listed((comparison.systems[0].rows[n].label for n in failed), most=4)
    return (
        f"The judge failed on {plural(len(failed), 'example')} ({labels}), whose outputs may be "
        f"the bad ones, so {metric} cannot say which system is best. Running again asks only for "
        "the missing verdicts. If they fail again, look at those examples, or try another judge."
    )


def _values(system: System, metric: str) -> Floats:
    """A system's value on each example in each of its runs, (repeats, examples)."""
    return np.array([run[metric].summary.per_example for run in system.repeats or [system]])


def _lead_holds(comparison: Comparison, metric: Metric) -> bool:
    """Whether one system leads even with its missing values at 0, and the others' at the maximum."""
    lowest, highest = [], []
    for system in comparison.systems:
        values = _values(system, metric.name)
        # `modes` counts outputs, and the other judged metrics run from 0 to 1.
        ceilings = [len(row.outputs) for row in system.rows] if metric.axis == "diversity" else 1
        lowest.append(np.where(np.isnan(values), 0, values).mean())
        highest.append(np.where(np.isnan(values), ceilings, values).mean())
    best = int(np.argmax(lowest))
    return all(lowest[best] > value for n, value in enumerate(highest) if n != best)
