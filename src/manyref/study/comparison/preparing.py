"""`manyref study compare`: from systems' outputs to groups of whole sets."""

import hashlib
import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any

from manyref.data.arguments import from_rows
from manyref.report.pages import render
from manyref.runtime.errors import InputError, listed, plural
from manyref.runtime.files import StrPath, write_text
from manyref.study.comparison.outlook import outlook
from manyref.study.comparison.sets import Choice, choose_sets
from manyref.study.comparison.shares import FEWEST_RATERS
from manyref.study.folder import Kind, check_target, read_design, write_study
from manyref.study.groups import SetGroup
from manyref.study.markup import answer_html
from manyref.study.records import Records
from manyref.study.wording import USUAL_QUOTAS, default_wording, read_wording
from manyref.study.workload import Plan, group_minutes, reading_minutes

_MOST_PER_SCREEN = 4  # sets on one screen, unless the user asks for more
_SCREEN_MINUTES = 5  # a screen gets more than two sets only if it takes no longer to read
_VISIT_MINUTES = 15
_FEWEST_GROUPS_EACH = 2  # so that a rater can meet two attention checks
_CHECKS_EACH = 3
_SHUFFLES = 20  # the number of random splits of a source's sets that are tried
_PREVIEWED = 6  # groups


def prepare_comparison(
    examples: Any, out: StrPath, choice: Choice | None = None, per_screen: int | None = None
) -> Plan:
    """Make a comparison of systems in `out`, and return its plan.

    An existing study's ratings, wording and secret are never replaced.
    """
    folder, choice, notes = Path(out), choice or Choice(), list[str]()
    check_target(folder, Kind.COMPARISON)
    whole = choose_sets(from_rows(examples), choice, notes)
    _check_against_ratings(folder, whole)
    systems = [option.system for option in whole[0].options]
    per_screen = min(per_screen or _readable_count(whole), len(systems))
    groups = _split(whole, per_screen, random.Random(choice.seed))

    design = {**choice._asdict(), "systems": systems, "per_screen": per_screen}
    write_study(folder, Kind.COMPARISON, design, groups, _fitting_wording(groups))
    wording = read_wording(folder)
    plan = replace(outlook(groups, wording), notes=notes)
    sizes = sorted({len(group.options) for group in groups})
    plan.lines.insert(
        0,
        f"{len(systems)} systems on {plural(len(whole), 'example')} make {plural(len(groups), 'group')}. "
        f"A group is one screen, with the outputs of {' or '.join(map(str, sizes))} systems.",
    )
    if any(len({len(option.outputs) for option in group.options}) > 1 for group in whole):
        notes.append(
            "Some sets are larger than others, so the ratings will also reflect how many outputs "
            "a system gives. To show only the first N outputs of each, give --outputs N."
        )
    if bare := [group for group in whole if not group.source and not group.references]:
        plan.warnings.append(
            f"Raters cannot tell what was asked in {plural(len(bare), 'example')} with no source "
            "or reference. Give sources with -s, or describe the task in study.toml."
        )
    page = render(
        "comparison_preview.html",
        "manyref.study",
        groups=groups[:_PREVIEWED],
        plan=plan,
        wording=wording,
        answer_html=answer_html,
    )
    write_text(folder / "preview.html", page)
    return plan


def _check_against_ratings(folder: Path, whole: Sequence[SetGroup]) -> None:
    """Refuse to change the systems, or their texts, once raters have seen them."""
    if not (folder / "ratings.sqlite").exists():
        return
    with Records(folder) as records:
        given = records.given_out()
    if not given:
        return
    before = [group.as_example(n) for group in given for n in range(len(group.options))]
    now = {(g.example, o.system): (g.source, tuple(o.outputs)) for g in whole for o in g.options}
    design = read_design(folder)
    if set(design["systems"]) != {system for _, system in now}:
        raise InputError(
            f"raters in {folder} have compared {listed(design['systems'])}. Name a new folder."
        )
    for old in before:
        if now.get((str(old.id), old.system)) not in (None, (old.source, old.outputs)):
            raise InputError(
                f"raters in {folder} have seen other texts for {old.system} on example {old.id}. "
                "Name a new folder."
            )


def _readable_count(whole: Sequence[SetGroup]) -> int:
    """Return how many sets of this length a rater can be asked to read on one screen."""
    minutes = mean(reading_minutes(option.outputs) for group in whole for option in group.options)
    fitting = [n for n in range(3, _MOST_PER_SCREEN + 1) if n * minutes <= _SCREEN_MINUTES]
    return max(fitting, default=2)


def _split(whole: Sequence[SetGroup], per_screen: int, rng: random.Random) -> list[SetGroup]:
    """Share each source's sets among screens, so that all pairs of systems meet about as often."""
    count = len(whole[0].options)
    screens = min(math.ceil(count / per_screen), count // 2)  # no set is left alone
    met: Counter[tuple[int, int]] = Counter()

    def pairs(blocks: list[list[int]]) -> list[tuple[int, int]]:
        return [pair for block in blocks for pair in combinations(block, 2)]

    groups = []
    for group in whole:
        orders = [rng.sample(range(count), count) for _ in range(_SHUFFLES)]
        splits = [[sorted(order[n::screens]) for n in range(screens)] for order in orders]
        blocks = min(splits, key=lambda split: sum(met[pair] for pair in pairs(split)))
        met.update(pairs(blocks))
        for block in blocks:
            sets = [group.options[n] for n in block]
            content = ascii((group.source, group.references, [(s.system, s.outputs) for s in sets]))
            key = hashlib.sha256(content.encode()).hexdigest()[:10]
            groups.append(replace(group, id=f"{group.example}-{key}", options=sets))
    return groups


def _fitting_wording(groups: Sequence[SetGroup]) -> str:
    """Return the default study.toml, with quotas that suit the length of these texts."""
    minutes = group_minutes(groups, criteria=1)
    # With three raters per group, this quota makes work for twice the fewest raters that are needed.
    shared_widely = 3 * len(groups) // (2 * FEWEST_RATERS)
    each = max(_FEWEST_GROUPS_EACH, min(int(_VISIT_MINUTES / minutes), shared_widely))
    return default_wording(
        Kind.COMPARISON,
        groups_per_rater=each,
        lease_minutes=max(USUAL_QUOTAS["lease_minutes"], math.ceil(3 * minutes)),
        check_every=min(USUAL_QUOTAS["check_every"], max(1, each // _CHECKS_EACH)),
    )
