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
from manyref.study.store import Store
from manyref.study.tastes import items_of, simulated_ratings, turning_taste
from manyref.study.tradeoff.analysis import geometry_of
from manyref.study.wording import read_wording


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
    """Copy a study's groups to `out`, and fill the copy with ratings that are labelled as simulated.

    The raters agree with `overall` at this `weight`, or turn from diversity to accuracy at this
    `boundary`, or `prefer` one system. If none of the three is given, every rating is random.
    `noise` is the error in a rating, as a multiple of the standard deviation of the raters' true
    scores.
    """
    source, target = Path(folder), Path(out)
    groups, wording = read_groups(source), read_wording(source)
    kind = wording.kind
    if not groups:
        raise InputError(f"{source / 'groups.jsonl'} is empty, so there is nothing to rate.")
    if [weight, boundary, prefer].count(None) < 2:
        raise InputError("give only one of --weight, --boundary and --prefer.")
    if boundary is not None and kind is Kind.COMPARISON:
        raise InputError("a comparison of systems has no boundary. Give --prefer or --weight.")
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
    tastes = {name: tastes.get(name, np.zeros(len(items))) for name in wording.criteria}

    target.mkdir(parents=True)
    for name in ("study.json", "study.toml", "groups.jsonl"):
        shutil.copy(source / name, target)
    ratings = simulated_ratings(groups, wording, tastes, noise, settings.get("seed", 0))
    with Store(target) as store:
        store.open_groups(groups)
        store.add_simulated(ratings)
        store.commit()


def _taste_for(items: Sequence[Item], system: str) -> Floats:
    systems = [group.as_example(option).system for group, option in items]
    if system not in systems:
        raise InputError(f"the study has no system {system!r}.{suggest(system, systems)}")
    return np.array([1.0 if name == system else 0.0 for name in systems])
