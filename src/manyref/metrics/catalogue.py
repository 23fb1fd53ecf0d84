"""What each metric means, needs and costs, read from the metrics themselves."""

import inspect
from typing import NamedTuple

from manyref.metrics.names import COUNTS, RECOMMENDED, REDUCTIONS, family_of
from manyref.runtime.options import Option
from manyref.similarity.registry import similarities


class Description(NamedTuple):
    """One line of `manyref metrics`."""

    name: str
    meaning: str
    needs: str
    cost: str


def _summary(cls: type) -> str:
    return (inspect.getdoc(cls) or "").partition("\n")[0]


def describe(name: str) -> tuple[Description, dict[str, Option]]:
    """One metric and its options."""
    name = name.partition(":")[0].strip()
    family = family_of(
        f"{name[:-1]}2" if name.endswith("-N") else f"{name}-2" if name in COUNTS else name
    )
    meaning, cost = _summary(family.metric), "no model"
    if family.similarity:
        meaning, cost = f"{_summary(family.similarity[0])} {meaning}", family.similarity[0].cost
    elif family.name in RECOMMENDED:
        cost = "three models, 0.9 GB, which the recommended three share"
    return Description(name, meaning, _needs(family.metric.axis), cost), family.options


def _needs(axis: str) -> str:
    return "references" if axis == "accuracy" else "outputs"


def overview() -> dict[str, list[Description]]:
    """Every similarity, reduction and count, under headings."""
    return {
        "Recommended, each from 0 to 1": [describe(name)[0] for name in RECOMMENDED],
        "Similarities (X)": [
            Description(name, _summary(cls), "", cls.cost)
            for name, (cls, _) in similarities().items()
        ],
        "Forms of a similarity": [
            Description(f"{prefix}X", _summary(cls), _needs(cls.axis), "")
            for prefix, cls in REDUCTIONS.items()
        ],
        "Counts, per example or pooled as corpus-distinct-N and corpus-entropy-N": [
            describe(f"{name}-N")[0] for name in COUNTS
        ],
    }
