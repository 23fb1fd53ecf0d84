"""Working out what lead a comparison of systems could detect."""

import math
from collections.abc import Sequence
from statistics import mean

from scipy.special import stdtrit

from manyref.runtime.errors import plural
from manyref.stats.intervals import ALPHA, MIN_SOURCES, POWER
from manyref.study.comparison.shares import FEWEST_RATERS
from manyref.study.groups import SetGroup, sources_of
from manyref.study.wording import Wording
from manyref.study.workload import Plan, Workload

_RATERS_CORRELATE = 0.4  # the assumed correlation between two raters' verdicts on one group
_CROWD = 100  # a study that needs more raters gets advice on needing fewer
_HOPELESS = 0.6  # a gap in win rate so large that only a broken system would show it


def detectable_gap(systems: int, per_screen: float, sources: int, raters_per_group: int) -> float:
    """Return the gap between two systems' win rates that the report finds four times in five."""
    # The next three are variances. They assume equally good systems, so that a set's rank on a screen
    # is uniform. The win rates have a fixed sum, which widens the gap between any two.
    on_one_screen = (per_screen + 1) / (12 * (per_screen - 1))
    of_a_gap = 2 * on_one_screen * systems / (systems - 1)
    per_source = of_a_gap * (_RATERS_CORRELATE + (1 - _RATERS_CORRELATE) / raters_per_group)
    tail = ALPHA / 2 / math.comb(systems, 2)
    errors = stdtrit(sources - 1, 1 - tail) + stdtrit(sources - 1, POWER)
    return float(errors * math.sqrt(per_source / sources))


def outlook(groups: Sequence[SetGroup], wording: Wording) -> Plan:
    """Say how many raters a study needs, and the smallest lead that it is likely to find."""
    plan, sources = Plan.of(groups, wording), len(set(sources_of(groups)))
    if sources < MIN_SOURCES:
        plan.warnings.append(
            f"This study cannot give an answer. It has {plural(sources, 'source')}, and a test "
            f"needs {MIN_SOURCES}. `report` would only name the highest win rate. Add sources."
        )
        return plan
    systems = len({option.system for group in groups for option in group.options})
    per_screen = mean(len(group.options) for group in groups)
    gap = detectable_gap(systems, per_screen, sources, wording.raters_per_group)
    example = f"{0.5 + gap / 2:.0%} against {0.5 - gap / 2:.0%}"
    plan.lines.append(
        f"It can detect a lead of about {100 * gap:.0f} points in win rate, such as {example}, with a "
        f"chance of {POWER:.0%}. With four times as many sources, it could detect half that lead."
    )
    if gap > _HOPELESS:
        plan.warnings.append(
            "This study is unlikely to give an answer. Add sources, or compare fewer systems."
        )
    raters = Workload.of(groups, wording).raters
    if raters > _CROWD:
        plan.lines.append(
            "To need fewer raters, name fewer systems with --system, or show less with --outputs."
        )
    if raters < FEWEST_RATERS:
        plan.warnings.append(
            f"With fewer than {FEWEST_RATERS} raters, the result describes only them. Lower "
            "groups_per_rater in study.toml to share the work among more people."
        )
    return plan
