"""`manyref study simulate`: a rehearsal with raters whose tastes are known."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from manyref.runtime.errors import InputError, suggest
from manyref.runtime.files import StrPath
from manyref.scoring.settings import Settings
from manyref.stats.diversity import overall_score
from manyref.stats.types import Floats
from manyref.study.folder import Kind, read_groups
from manyref.study.measuring import overall_terms
from manyref.study.ratings import Item
from manyref.study.store import Answer, Store
from manyref.study.tastes import SimulatedRater, by_group, items_of, turning_taste
from manyref.study.tradeoff.analysis import geometry_of
from manyref.study.wording import read_wording

_GROUPS_AT_ONCE = 200


def simulate(
    folder: StrPath,
    out: StrPath,
    weight: float | None = None,
    boundary: float | None = None,
    prefer: str | None = None,
    noise: float = 0.5,
    metric: str = "overall",
    **settings: Unpack[Settings],
) -> None:
    """Copy a study's groups to `out`, and fill it with ratings that are labelled as simulated.

    Overall ratings follow `overall` with this `weight`, turn from diversity to accuracy at this
    `boundary`, or `prefer` one system. With none of them, every rating is random. `noise` is
    relative to the signal's spread.
    """
    source, target = Path(folder), Path(out)
    groups, kind = read_groups(source), read_wording(source).kind
    if [weight, boundary, prefer].count(None) < 2:
        raise InputError("give only one of --weight, --boundary and --prefer.")
    if boundary is not None and kind is Kind.COMPARISON:
        raise InputError("a comparison has no boundary. Give --prefer or --weight.")
    if prefer is not None and kind is Kind.TRADEOFF:
        raise InputError("this study compares no systems. Give --boundary or --weight.")
    if target.exists():
        raise InputError(f"{target} exists. Name a new folder, so that no real rating is mixed in.")

    items, tastes = items_of(groups), {}
    if weight is not None:
        terms = overall_terms(items, metric, **settings)
        tastes["overall"] = overall_score(terms.quality, terms.useful, weight)
        tastes |= {"quality": terms.quality, "diversity": np.nan_to_num(terms.diversity)}
    elif boundary is not None:
        tastes["overall"] = turning_taste(items, boundary)
    elif prefer is not None:
        tastes["overall"] = _taste_for(items, prefer)
    if tastes and kind is Kind.TRADEOFF:
        tastes["accuracy"], tastes["diversity"], _ = geometry_of(items)
    likings = {criterion: by_group(groups, taste) for criterion, taste in tastes.items()}

    target.mkdir(parents=True)
    for name in ("study.json", "study.toml", "groups.jsonl"):
        shutil.copy(source / name, target)
    seed = settings.get("seed", 0)
    rng = np.random.default_rng(seed)
    with Store(target, seed) as store:
        store.mark_simulated()
        # Giving out a task looks at every open group, so a large study is rated in parts.
        for part in np.array_split(np.arange(len(groups)), 1 + len(groups) // _GROUPS_AT_ONCE):
            store.open_groups(groups[n] for n in part)
            _rate_everything(store, likings, noise, rng)
        store.open_groups(groups)
        store.commit()


def _taste_for(items: Sequence[Item], system: str) -> Floats:
    systems = [group.as_example(option).system for group, option in items]
    if system not in systems:
        raise InputError(f"the study has no system {system!r}.{suggest(system, systems)}")
    return np.array([1.0 if name == system else 0.0 for name in systems])


def _rate_everything(
    store: Store, likings: dict[str, dict[str, Floats]], noise: float, rng: np.random.Generator
) -> None:
    """Send in raters until the open groups are full.

    `likings` holds, by criterion and by group, how much each option is liked.
    """
    while rater := store.enrol(rng.bytes(16).hex(), origin={}):
        person = SimulatedRater(store.wording, noise, rng)
        while task := store.next_task(rater):
            if task.group is None:
                ratings = []  # the practice item
            elif task.criterion in likings:
                ratings = person.rate(likings[task.criterion][task.group.id])
            else:
                ratings = person.rate(np.zeros(len(task.group.options)))
            store.answer(rater, task, Answer(ratings))
