"""`manyref study report`: agreement, and how people weigh accuracy against diversity."""

from pathlib import Path
from typing import Any

import numpy as np

from manyref.runtime.files import StrPath
from manyref.scoring.scores import defined
from manyref.stats.intervals import percentile_interval
from manyref.stats.regression import bootstrap_fits, centred
from manyref.stats.reliability import icc, krippendorff_alpha
from manyref.stats.types import Floats
from manyref.study.groups import FORMAT
from manyref.study.ratings import FEWEST_SOURCES, Criterion, by_criterion, open_store

_POINTS = 9  # distances at which the weight is reported


def estimate(draws: Floats, sources: int) -> dict[str, Any]:
    """A value with its interval, from the value followed by its resamples."""
    low, high = percentile_interval(draws[1:], sources)
    return {"value": defined(draws[0]), "low": defined(low), "high": defined(high)}


def analyse(folder: StrPath, seed: int = 0) -> dict[str, Any]:
    """The figures of the report, as `--json` prints them."""
    store = open_store(Path(folder))
    criteria, raters = by_criterion(store), store.raters()
    return {
        "format": FORMAT,
        "simulated": store.simulated,
        "raters": len(raters),
        "excluded": sum(rater["excluded"] for rater in raters),
        "checks": sum(rater["checks"] for rater in raters),
        "failed_checks": sum(rater["failed"] for rater in raters),
        "agreement": {name: _agreement(criterion) for name, criterion in criteria.items()},
        **_tradeoff(criteria.get("overall"), seed),
    }


def _agreement(criterion: Criterion) -> dict[str, Any]:
    figures: dict[str, Any] = {"ratings": len(criterion.logs)}
    for suffix, values in (("", criterion.scores), ("_of_logs", criterion.logs)):
        units = [unit.tolist() for unit in criterion.units(values)]
        figures |= {
            f"icc{suffix}": defined(icc(units)),
            f"alpha{suffix}": defined(krippendorff_alpha(units)),
        }
    return figures


def _tradeoff(overall: Criterion | None, seed: int) -> dict[str, Any]:
    """Regress the overall rating on both cosines, with effects that change linearly with |d|."""
    if overall is None or (sources := int(overall.sources.max()) + 1) < FEWEST_SOURCES:
        finding = f"The data cannot decide: it needs overall ratings for {FEWEST_SOURCES} sources or more."
        return {"weights": [], "boundary": None, "holds": None, "finding": finding}
    table = np.array(
        [
            (g.options[n].accuracy, g.options[n].diversity, abs(g.distance))
            for g, n in overall.options
        ]
    )
    accuracy, diversity, far = table[overall.items].T
    features = np.column_stack([accuracy, accuracy * far, diversity, diversity * far, far])
    fits = bootstrap_fits(centred(features, overall.raters), overall.scores, overall.sources, seed)

    weights = []
    for distance in np.linspace(far.min(), far.max(), _POINTS):
        for_accuracy, for_diversity = (fits[:, n] + fits[:, n + 1] * distance for n in (0, 2))
        total = for_accuracy + for_diversity
        # A share is defined only where the two together clearly raise the rating.
        share = (
            estimate(for_accuracy / total, sources)
            if (estimate(total, sources)["low"] or 0) > 1e-9
            else None
        )
        weights.append(
            {
                "distance": float(distance),
                "accuracy": share,
                "lean": estimate(for_accuracy - for_diversity, sources),
            }
        )

    near_plane, near_reference = (weights[n]["lean"] for n in (0, -1))
    holds = near_plane["high"] < 0 < near_reference["low"]  # type: ignore[index]
    reverse = near_reference["high"] < 0 < near_plane["low"]  # type: ignore[index]
    boundary = (
        estimate((fits[:, 2] - fits[:, 0]) / (fits[:, 1] - fits[:, 3]), sources)
        if holds or reverse
        else None
    )
    finding = f"Near the plane, raters {_favour(near_plane)}. Near a reference, they {_favour(near_reference)}. "
    finding += (
        "That is the published finding."
        if holds
        else "That does not confirm the published finding."
    )
    return {"weights": weights, "boundary": boundary, "holds": holds, "finding": finding}


def _favour(lean: Any) -> str:
    if lean["low"] > 0 or lean["high"] < 0:
        return "favour accuracy" if lean["low"] > 0 else "favour diversity"
    return "show no clear preference"
