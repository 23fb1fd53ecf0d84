"""How raters weigh accuracy against diversity, as an option moves from the plane to a reference."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manyref.stats.regression import bootstrap_fits, centred
from manyref.stats.types import Floats
from manyref.study.groups import OptionGroup
from manyref.study.ratings import FEWEST_SOURCES, Criterion, Item

_POINTS = 9  # the number of distances at which the weight is reported


def geometry_of(items: Sequence[Item]) -> Floats:
    """Return each item's accuracy, its diversity, and its group's distance from the plane, (3, items)."""
    rows = []
    for group, option in items:
        assert isinstance(group, OptionGroup)
        chosen = group.options[option]
        rows.append((chosen.accuracy, chosen.diversity, abs(group.distance)))
    return np.array(rows).T


def analyse_tradeoff(overall: Criterion | None, seed: int) -> dict[str, Any]:
    """Regress the overall rating on accuracy and diversity, with effects that change with |d|.

    |d| is a group's distance from the plane midway between the references.
    """
    if overall is None or overall.source_count < FEWEST_SOURCES:
        finding = f"There are too few ratings. A finding needs overall ratings on {FEWEST_SOURCES} sources."
        return {"weights": [], "boundary": None, "holds": None, "finding": finding}
    accuracy, diversity, far = geometry_of(overall.options)[:, overall.items]
    features = np.column_stack([accuracy, accuracy * far, diversity, diversity * far, far])
    fits = bootstrap_fits(centred(features, overall.raters), overall.scores, overall.sources, seed)

    # An effect is the one on the plane, and its growth is per unit of |d|. Each is (1 + resamples,).
    accuracy_effect, accuracy_growth, diversity_effect, diversity_growth, _ = fits.T

    weights: list[dict[str, Any]] = []
    for distance in np.linspace(far.min(), far.max(), _POINTS):
        for_accuracy = accuracy_effect + accuracy_growth * distance
        for_diversity = diversity_effect + diversity_growth * distance
        total, share = for_accuracy + for_diversity, None
        # A share is defined only where the two together clearly raise the rating.
        if overall.estimate(total)["low"] > 1e-9:
            share = overall.estimate(for_accuracy / total)
        lean = overall.estimate(for_accuracy - for_diversity)
        weights.append({"distance": float(distance), "accuracy": share, "lean": lean})

    near_plane, near_reference = weights[0]["lean"], weights[-1]["lean"]
    holds = near_plane["high"] < 0 < near_reference["low"]
    boundary = None
    if holds or near_reference["high"] < 0 < near_plane["low"]:
        crossing = (diversity_effect - accuracy_effect) / (accuracy_growth - diversity_growth)
        boundary = overall.estimate(crossing)
    finding = (
        f"Near the plane, raters {_favour(near_plane)}. Near a reference, they {_favour(near_reference)}. "
        f"That {'confirms' if holds else 'does not confirm'} the finding of Fang and Jiang (2022)."
    )
    return {"weights": weights, "boundary": boundary, "holds": holds, "finding": finding}


def _favour(lean: dict[str, float]) -> str:
    if lean["low"] > 0:
        return "favour accuracy"
    return "favour diversity" if lean["high"] < 0 else "show no clear preference"
