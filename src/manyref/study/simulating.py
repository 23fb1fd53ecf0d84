"""Simulated raters with known tastes: a rehearsal of what a study of this size can detect."""

import shutil
from pathlib import Path
from typing import Unpack

import numpy as np

from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath
from manyref.scoring.settings import Settings
from manyref.stats.diversity import overall_score
from manyref.study.fitting import overall_terms
from manyref.study.groups import read_groups
from manyref.study.store import Store
from manyref.study.wording import read_wording

_SHIFT = 1.5  # how fast the weight of accuracy rises with |d|


def simulate(
    folder: StrPath,
    out: StrPath,
    weight: float | None = None,
    boundary: float | None = None,
    noise: float = 0.5,
    metric: str = "overall",
    **settings: Unpack[Settings],
) -> None:
    """Copy a study's groups to `out`, and fill it with ratings that are labelled as simulated.

    Overall ratings follow `overall` with this `weight`, or turn from diversity to accuracy at this
    `boundary`. With neither, every rating is random. `noise` is relative to the signal's spread.
    """
    source, target = Path(folder), Path(out)
    groups = read_groups(source)
    if weight is not None and boundary is not None:
        raise InputError("give --weight or --boundary, not both.")
    if target.exists():
        raise InputError(f"{target} exists. Name a new folder, so that no real rating is mixed in.")
    options = [(group, n) for group in groups for n in range(len(group.options))]
    accuracy, diversity, far = np.array(
        [(g.options[n].accuracy, g.options[n].diversity, abs(g.distance)) for g, n in options]
    ).T
    tastes = {}
    if weight is not None or boundary is not None:
        tastes = {"accuracy": accuracy, "diversity": diversity}
    if weight is not None:
        quality, useful, _ = overall_terms(options, metric, **settings).T
        tastes["overall"] = overall_score(quality, useful, weight)
    elif boundary is not None:
        share = 0.5 + _SHIFT * (far - boundary)
        tastes["overall"] = share * accuracy + (1 - share) * diversity
    signals = {
        name: (values - values.mean()) / (values.std() or 1) for name, values in tastes.items()
    }
    first = {group.id: at for at, (group, n) in enumerate(options) if not n}

    target.mkdir(parents=True)
    for name in ("study.json", "study.toml", "groups.jsonl"):
        shutil.copy(source / name, target)
    seed = settings.get("seed", 0)
    store, rng = Store(target, read_wording(target), seed), np.random.default_rng(seed)
    store.open_groups(groups, simulated=True)
    while (rater := store.rater(store.enrol()) or 0) and store.task(rater):
        level, spread = rng.normal(0, 0.3), rng.uniform(0.2, 0.5)
        while task := store.task(rater):
            logs = rng.normal(0, noise, len(task.group.options) if task.group else 0)
            if task.group and task.criterion in signals:
                logs += signals[task.criterion][first[task.group.id] :][: len(logs)]
            store.answer(
                rater, task, (store.wording.standard * np.exp(level + spread * logs)).tolist()
            )
    store.close()
