"""From scores to a decision: paired tests, the Pareto front and the pick."""

import math

import numpy as np

from manyref.metrics.base import Metric
from manyref.scoring.scores import Score, defined
from manyref.stats.correlation import pearson
from manyref.stats.intervals import (
    LEVEL,
    MIN_SOURCES,
    holm,
    paired_p_value,
    percentile_interval,
    resamples,
    sources_needed,
)
from manyref.stats.types import Bools, Floats
from manyref.tradeoff.doubts import doubts_of
from manyref.tradeoff.results import Comparison, System

_MOST_EXAMPLES = 1_000_000  # that it is worth telling anyone to collect


def merit(score: Score) -> float:
    """A score's value, turned so that higher is better."""
    return score.summary.value if score.higher_is_better else -score.summary.value


def decide(comparison: Comparison, axes: tuple[str, str] | None) -> None:
    """Fill in the tests, the front, the correlation between the axes, and the pick."""
    comparison.doubts = doubts_of(comparison)
    trusted = {metric.name for metric in comparison.measured} - comparison.doubts.keys()
    best = {
        metric.name: _rank_against_best(comparison.systems, metric.name, metric.noise)
        for metric in comparison.measured
        if metric.name in trusted
    }
    placed = [s for s in comparison.systems if axes and all(s[a].value is not None for a in axes)]
    if axes and placed:
        comparison.axes = axes
    if axes and placed and trusted.issuperset(axes):
        points = np.array([[merit(system[axis]) for axis in axes] for system in placed])
        on_front = pareto_front(points).tolist()
        comparison.front = [s.name for s, on in zip(placed, on_front, strict=True) if on]
        comparison.correlation = _correlation(placed, axes, points)

    overall = next((m for m in comparison.measured if m.axis == "overall"), None)
    if overall is None:
        comparison.basis = "A pick needs the metric overall, which this run does not have."
    elif (pick := best.get(overall.name)) is None:
        absent = comparison.systems[0][overall.name].note
        comparison.basis = comparison.doubts.get(overall.name, absent)
    else:
        _pick(comparison, pick, overall)
    # Failures are noted here, apart from those of `overall`, which the verdict tells of.
    comparison.notes += [
        comparison.doubts[metric.name]
        for metric in comparison.measured
        if metric.name in comparison.doubts and not metric.doubt and metric is not overall
    ]


def _rank_against_best(systems: list[System], metric: str, noise: float) -> System | None:
    """Find the best system on a metric, and give the others their p-values against it.

    The best is chosen from the data, so the correction counts every pair of systems.
    """
    scored = [system for system in systems if system[metric].value is not None]
    if not scored:
        return None
    best = max(scored, key=lambda system: merit(system[metric]))
    others = [system[metric] for system in scored if system is not best]
    p_values = np.array([paired_p_value(score.by_source(less=best[metric])) for score in others])
    if others and not np.isnan(p_values).any():
        best[metric].leads = True
        adjusted = holm(p_values, math.comb(len(scored), 2))
        for score, p_value in zip(others, adjusted.tolist(), strict=True):
            score.p_value = p_value
            score.leads = p_value >= 1 - LEVEL or merit(best[metric]) - merit(score) < noise
    return best


def _pick(comparison: Comparison, pick: System, overall: Metric) -> None:
    best = pick[overall.name]
    comparison.pick, comparison.tested, comparison.basis = pick.name, best.leads, overall.basis
    tied = [s for s in comparison.systems if s is not pick and s[overall.name].leads]
    comparison.tied = [system.name for system in tied]
    for system in tied:
        differences = system[overall.name].by_source(less=best)
        needed = sources_needed(differences, math.comb(len(comparison.systems), 2))
        more = max(needed / differences.sources - 1, 0.1) * differences.counts.sum()
        rounded = math.ceil(float(f"{more:.2g}")) if more <= _MOST_EXAMPLES else None
        if abs(differences.mean) < overall.noise:
            rounded = None
        comparison.more_examples[system.name] = rounded


def pareto_front(points: Floats) -> Bools:
    """Which points no other point matches on every axis and beats on one."""
    ahead = points[:, None, :] - points[None, :, :]
    beats = (ahead > -1e-9).all(axis=2) & (ahead > 1e-9).any(axis=2)
    return np.asarray(~beats.any(axis=0))


def _correlation(
    systems: list[System], axes: tuple[str, str], points: Floats
) -> dict[str, float | None] | None:
    """Pearson's r over systems, negative for a trade-off. Its interval resamples sources."""
    value = float(pearson(*points.T)[0])
    if len(systems) < 3 or np.isnan(value):
        return None
    sample = systems[0][axes[0]].sample
    count = int(sample.sources.max()) + 1
    if count < MIN_SOURCES:
        return {"value": value, "low": None, "high": None}

    def totals(score: Score) -> Floats:
        values = np.nan_to_num(score.summary.influence, nan=score.summary.value)
        return np.bincount(sample.sources, values if score.higher_is_better else -values).astype(
            float
        )

    sides = np.array([[totals(system[axis]) for system in systems] for axis in axes])
    sides = sides[:, :, np.lexsort(sides.reshape(-1, count).round(9))]  # (2, systems, sources)
    draws = [pearson(w @ sides[0].T, w @ sides[1].T) for w in resamples(count, sample.seed, 500)]
    low, high = percentile_interval(np.concatenate(draws), count)
    return {"value": value, "low": defined(low), "high": defined(high)}
