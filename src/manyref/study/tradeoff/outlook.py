"""Finding out what a trade-off study could detect, by simulating it."""

from collections.abc import Sequence

import numpy as np

from manyref.runtime.errors import plural
from manyref.study.groups import OptionGroup, sources_of
from manyref.study.ratings import FEWEST_SOURCES, Criterion
from manyref.study.tastes import items_of, simulated_ratings, turning_taste
from manyref.study.tradeoff.analysis import analyse_tradeoff
from manyref.study.wording import Wording
from manyref.study.workload import Plan

_REHEARSALS = 20
_NOISE = 1.7  # three raters then have an ICC of about 0.5
_SAME = 1e-3  # cosines closer than this count as equal
_MOST_GROUPS = 500  # no more are simulated, since a larger study can only detect more


def outlook(groups: Sequence[OptionGroup], wording: Wording) -> Plan:
    """Say how many raters a study needs, and how often it would confirm a finding that is true."""
    plan, sources = Plan.of(groups, wording), len(set(sources_of(groups)))
    if "overall" not in wording.criteria:
        plan.warnings.append(
            'study.toml has no criterion named "overall", so `report` gives no finding.'
        )
        return plan
    if sources < FEWEST_SOURCES:
        plan.warnings.append(
            f"This study cannot give an answer. Its groups come from {plural(sources, 'source')}, "
            f"and `report` and `fit` need {FEWEST_SOURCES}. Add sources, or give more outputs per source."
        )
        return plan
    telling = len(set(sources_of([group for group in groups if _tells_apart(group)])))
    if telling < FEWEST_SOURCES:
        plan.warnings.append(
            "This study cannot give an answer on the weight of accuracy. Where the fixed outputs are "
            "the references themselves, diversity is exactly 1 minus accuracy. The two vary independently on "
            f"{plural(telling, 'source')}, and {FEWEST_SOURCES} are needed. Use --fixed 1, lower "
            "--close, or give more outputs."
        )
        return plan
    groups = groups[:_MOST_GROUPS]
    distances = np.abs([group.distance for group in groups])
    boundary = float(distances.min() + distances.max()) / 2
    found = len([seed for seed in range(_REHEARSALS) if _confirms(groups, wording, boundary, seed)])
    plan.lines.append(
        f"The report found the expected preference in {found} of {_REHEARSALS} simulations of this "
        "study. The simulated raters agree about as well as crowd workers do. They favour diversity "
        f"in answers that lie within {boundary:.2f} of the plane midway between the references, and "
        "accuracy in the others."
    )
    if found < _REHEARSALS / 2:
        plan.warnings.append(
            "This study is unlikely to give an answer. Add sources, give more outputs per source, or "
            "raise raters_per_group in study.toml and prepare again."
        )
    return plan


def _tells_apart(group: OptionGroup) -> bool:
    """Return whether any option's diversity is more than just 1 minus its accuracy."""
    return any(abs(option.accuracy + option.diversity - 1) > _SAME for option in group.options)


def _confirms(groups: Sequence[OptionGroup], wording: Wording, boundary: float, seed: int) -> bool:
    """Return whether one run with simulated raters confirms the finding of Fang and Jiang (2022)."""
    tastes = {"overall": turning_taste(items_of(groups), boundary)}
    ratings = list(simulated_ratings(groups, wording, tastes, _NOISE, seed))
    return bool(analyse_tradeoff(Criterion.of(ratings), seed)["holds"])
