"""From scores to a decision: paired tests, the Pareto front and the pick."""

import math
from itertools import compress

import numpy as np

from manyref.metrics.base import Metric
from manyref.scoring.scores import Score, defined
from manyref.stats.correlation import pearson
from manyref.stats.intervals import (
    ALPHA,
    MIN_SOURCES,
    BySource,
    holm,
    paired_p_value,
    percentile_interval,
    resamples,
    sources_needed,
)
from manyref.stats.types import Bools, Floats
from manyref.tradeoff.doubts import doubts_of
from manyref.tradeoff.mismatches import Mismatches
from manyref.tradeoff.results import Comparison, System

_MOST_EXAMPLES = 1_000_000  # nobody is told to collect more than this
_LEAST_GROWTH = 0.1  # nor to add less than this share to the examples that they have
_ROUNDING = 1e-9
_CORRELATION_RESAMPLES = 500


def merit(score: Score) -> float:
    """A score's value, negated if lower is better."""
    return _direction(score) * score.summary.value


def decide(comparison: Comparison, axes: tuple[str, str] | None, mismatches: Mismatches) -> None:
    """Fill in the tests, the front, the correlation between the axes, and the pick."""
    comparison.doubts = doubts = doubts_of(comparison, mismatches)
    best = {
        metric.name: _rank_against_best(comparison, metric)
        for metric in comparison.measured
        if metric.name not in doubts
    }
    if axes:
        _place_on_axes(comparison, axes)

    overall = comparison.overall
    if overall is None:
        comparison.basis = "A pick needs the metric overall, which this run does not have."
    elif overall.name in doubts:
        comparison.basis = doubts[overall.name]
    elif unscored := [s for s in comparison.systems if s[overall.name].value is None]:
        comparison.basis = f"For {unscored[0].name}, {unscored[0][overall.name].note}"
    elif (pick := best[overall.name]) is not None:
        _pick(comparison, pick, overall)
    # Doubts that arose in this comparison go into the notes, unless the verdict tells of them.
    arisen = (doubts.get(metric.name) for metric in comparison.measured if not metric.doubt)
    comparison.notes += [
        doubt for doubt in dict.fromkeys(arisen) if doubt and doubt != comparison.basis
    ]


def pareto_front(points: Floats) -> Bools:
    """A mask of the points, (points, axes), that no other point equals or beats on every axis."""
    ahead = points[:, None, :] - points[None, :, :]
    beats = (ahead > -_ROUNDING).all(axis=2) & (ahead > _ROUNDING).any(axis=2)
    return np.asarray(~beats.any(axis=0))


def _direction(score: Score) -> int:
    return 1 if score.higher_is_better else -1


def _rank_against_best(comparison: Comparison, metric: Metric) -> System | None:
    """Find the best system on a metric, and give the others their p-values against it.

    The best is chosen from the data, so the correction counts every pair of systems.
    """
    scored = [system for system in comparison.systems if system[metric.name].value is not None]
    if not scored:
        return None
    scores = [system[metric.name] for system in scored]
    best = scored[int(np.argmax(_merits_on_shared_examples(scores)))]
    top = best[metric.name]
    if merit(top) < max(map(merit, scores)):
        comparison.notes.append(
            f"{metric.name} leaves out different examples for different systems, so its means are "
            f"not comparable. On the examples that have a value for all, {best.name} is the best."
        )
    others = [score for score in scores if score is not top]
    gaps = [top.by_source(less=score) for score in others]
    p_values = np.array([paired_p_value(gap) for gap in gaps])
    if others and not np.isnan(p_values).any():
        top.leads = True
        adjusted = holm(p_values, math.comb(len(scored), 2)).tolist()
        for score, gap, p_value in zip(others, gaps, adjusted, strict=True):
            score.p_value = p_value
            score.leads = p_value >= ALPHA or _direction(top) * gap.mean < metric.noise
    return best


def _merits_on_shared_examples(scores: list[Score]) -> Floats:
    """Each system's merit, (systems,), on the examples where all of them have a value.

    Otherwise a system could gain by having no value on the hard examples.
    """
    values = np.array([score.summary.influence for score in scores])  # (systems, examples)
    is_missing = np.isnan(values)
    is_shared = ~is_missing.any(axis=0)
    if (is_missing == is_missing[0]).all() or is_shared.sum() < MIN_SOURCES:
        return np.array([merit(score) for score in scores])
    return np.asarray(_direction(scores[0]) * values[:, is_shared].mean(axis=1))


def _pick(comparison: Comparison, pick: System, overall: Metric) -> None:
    best = pick[overall.name]
    comparison.pick, comparison.tested, comparison.basis = pick.name, best.leads, overall.basis
    tests = math.comb(len(comparison.systems), 2)
    for system in comparison.systems:
        if system is not pick and system[overall.name].leads:
            comparison.tied.append(system.name)
            gap = best.by_source(less=system[overall.name])
            comparison.more_examples[system.name] = _more_examples(gap, tests, overall.noise)


def _more_examples(gap: BySource, tests: int, noise: float) -> int | None:
    """About how many more examples would make a gap significant, or None if no number would."""
    growth = max(sources_needed(gap, tests) / gap.sources - 1, _LEAST_GROWTH)
    more = growth * gap.counts.sum()
    if abs(gap.mean) < noise or more > _MOST_EXAMPLES:
        return None
    return math.ceil(float(f"{more:.2g}"))  # two significant digits


def _place_on_axes(comparison: Comparison, axes: tuple[str, str]) -> None:
    """Set the axes and, if both can be trusted, the front and the correlation between them."""
    placed = [s for s in comparison.systems if all(s[axis].value is not None for axis in axes)]
    if not placed:
        return
    comparison.axes = axes
    if comparison.doubts.keys().isdisjoint(axes):
        points = np.array([[merit(system[axis]) for axis in axes] for system in placed])
        comparison.front = [system.name for system in compress(placed, pareto_front(points))]
        comparison.correlation = _correlation(placed, axes, points)


def _correlation(
    systems: list[System], axes: tuple[str, str], points: Floats
) -> dict[str, float | None] | None:
    """Pearson's r over the systems' `points`, (systems, 2). It is negative for a trade-off."""
    value = float(pearson(*points.T)[0])
    if len(systems) < 3 or np.isnan(value):
        return None
    sample = systems[0][axes[0]].sample
    sources = int(sample.sources.max()) + 1
    if sources < MIN_SOURCES:
        return {"value": value, "low": None, "high": None}

    def totals_by_source(score: Score) -> Floats:
        values = np.nan_to_num(score.summary.influence, nan=score.summary.value)
        return np.bincount(sample.sources, _direction(score) * values).astype(float)

    # (2, systems, sources). Sorting the sources makes the interval independent of the rows' order.
    totals = np.array([[totals_by_source(system[axis]) for system in systems] for axis in axes])
    accuracy, diversity = totals[:, :, np.lexsort(totals.reshape(-1, sources).round(9))]
    draws = [
        pearson(weights @ accuracy.T, weights @ diversity.T)
        for weights in resamples(sources, sample.seed, _CORRELATION_RESAMPLES)
    ]
    low, high = percentile_interval(np.concatenate(draws), sources)
    return {"value": value, "low": defined(low), "high": defined(high)}
