"""Scoring the sets of outputs that raters see with metrics."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np

from manyref.data.example import Example
from manyref.metrics.base import Metric
from manyref.metrics.overall import Overall
from manyref.runtime.errors import InputError
from manyref.runtime.progress import log
from manyref.scoring.names import parse_metric
from manyref.scoring.scorer import Metrics, Scorer
from manyref.scoring.settings import Settings
from manyref.stats.types import Floats
from manyref.study.groups import SetGroup
from manyref.study.ratings import Item


def measure_sets(
    items: Sequence[Item], metrics: Metrics, **settings: Unpack[Settings]
) -> list[tuple[Metric, Floats]]:
    """Return each metric with its value for each item, (items,), which is NaN where it has none."""
    # A study holds its texts as raters see them, so nothing more is taken out of them.
    settings["keep_thinking"] = True
    with Scorer.for_one_call(metrics, **settings) as scorer:
        found = scorer.measure([[_as_scored(item) for item in items]])
    for note in found.run.notes:
        log.warning("note: %s", note)
    measured = []
    for metric in found.metrics:
        values = metric.summarise(found.values(metric)).per_example
        if values is None:
            raise InputError(
                f"{metric.name} has no value for one set, only for a whole file. Name another metric."
            )
        measured.append((metric, values))
    return measured


def _as_scored(item: Item) -> Example:
    """Return an item as an example. A lone output is repeated to the size of the sets beside it.

    `manyref score` compares sets of different sizes in the same way.
    """
    group, option = item
    example = group.as_example(option)
    if isinstance(group, SetGroup) and len(example.outputs) == 1:
        size = max(len(other.outputs) for other in group.options)
        return replace(example, outputs=example.outputs * size)
    return example


class Terms(NamedTuple):
    """The two terms that `overall` weighs, and the plain `diversity`. Each array is (items,).

    `useful` is the diversity of the good outputs. `signature` is that of `overall` without its
    weight.
    """

    quality: Floats
    useful: Floats
    diversity: Floats
    signature: str


def overall_terms(items: Sequence[Item], metric: str, **settings: Unpack[Settings]) -> Terms:
    """Measure the terms of `metric`, which must be `overall` with any options except a weight."""
    overall = parse_metric(metric)
    if overall.cls is not Overall:
        raise InputError(f"{metric} has no weight to fit. Only overall has one.")
    if overall.typed.keys() & {"weight", "fit"}:
        raise InputError(f"{metric} has its weight already. Leave that option out.")
    recipes = [
        overall.with_fields(name="overall's quality", weight=0.0),
        overall.with_fields(name="overall's diversity", weight=1.0),
        parse_metric("diversity").with_fields(alikeness=overall.fields["alikeness"]),
    ]
    (built, quality), (_, useful), (_, diversity) = measure_sets(items, recipes, **settings)
    assert isinstance(built, Overall)
    if np.isnan(quality).any():
        raise InputError(
            f"{metric} has no value for {np.isnan(quality).sum():,} of the {len(items):,} sets: "
            f"{built.undefined}. Name another quality, as in -m overall:quality=quality."
        )
    return Terms(quality, useful, diversity, built.terms)
