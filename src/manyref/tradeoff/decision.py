"""From scores to a decision: paired tests, the Pareto front and the pick."""

import numpy as np

from manyref.metrics.scores import Score, defined
from manyref.stats.correlation import pearson
from manyref.stats.intervals import holm, paired_p_values, percentile_interval, resamples
from manyref.stats.types import Bools, Floats
from manyref.tradeoff.results import Comparison, System


def merit(score: Score) -> float:
    """A score's value, turned so that higher is better."""
    return score.summary.value if score.higher_is_better else -score.summary.value


def rank_against_best(systems: list[System], metric: str) -> System | None:
    """Find the best system on a metric, and give the others their p-values against it.

    The best is chosen from the data, so the correction counts every pair of systems.
    """
    scored = [system for system in systems if system[metric].value is not None]
    if not scored:
        return None
    best = max(scored, key=lambda system: merit(system[metric]))
    if others := [system[metric] for system in scored if system is not best]:
        differences = (
            np.array([s.summary.influence for s in others]) - best[metric].summary.influence
        )
        adjusted = holm(paired_p_values(differences), len(scored) * (len(scored) - 1) // 2)
        for score, p_value in zip(others, adjusted.tolist(), strict=True):
            score.p_value = p_value
    return best


def pareto_front(points: Floats) -> Bools:
    """Which points no other point matches on every axis and beats on one."""
    ahead = points[:, None, :] - points[None, :, :]
    beats = (ahead > -1e-9).all(axis=2) & (ahead > 1e-9).any(axis=2)
    return np.asarray(~beats.any(axis=0))


def decide(
    comparison: Comparison, axes: tuple[str, str] | None, overall: str | None, seed: int
) -> None:
    """Fill in the tests, the front, the correlation between the axes, and the pick."""
    best = {metric: rank_against_best(comparison.systems, metric) for metric in comparison.metrics}
    placed = [s for s in comparison.systems if axes and all(s[a].value is not None for a in axes)]
    if axes and placed:
        points = np.array([[merit(system[axis]) for axis in axes] for system in placed])
        comparison.axes = axes
        comparison.front = [
            s.name for s, on in zip(placed, pareto_front(points), strict=True) if on
        ]
        comparison.correlation = _correlation(placed, axes, points, seed)
    if overall and (pick := best.get(overall)) is not None:
        comparison.pick = pick.name
        comparison.tied = [s.name for s in comparison.systems if s is not pick and s[overall].leads]


def _correlation(
    systems: list[System], axes: tuple[str, str], points: Floats, seed: int
) -> dict[str, float | None] | None:
    """Pearson's r over systems, negative for a trade-off. Its interval resamples examples."""
    value = float(pearson(*points.T)[0])
    if len(systems) < 3 or np.isnan(value):
        return None
    sides = [
        np.array([np.nan_to_num(s[a].summary.influence, nan=s[a].summary.value) for s in systems])
        * (1 if systems[0][a].higher_is_better else -1)
        for a in axes
    ]
    count = systems[0].examples
    draws = [pearson(w @ sides[0].T, w @ sides[1].T) for w in resamples(count, seed, 500)]
    low, high = percentile_interval(np.concatenate(draws), count)
    return {"value": value, "low": defined(low), "high": defined(high)}
