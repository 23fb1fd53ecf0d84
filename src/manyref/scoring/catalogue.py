"""What each metric means, needs and costs, read from the metrics themselves."""

import inspect
import re
from typing import NamedTuple

from manyref.quality.base import Quality
from manyref.runtime.options import Option
from manyref.scoring import families
from manyref.scoring.recipe import IfReferences, Recipe
from manyref.similarity.base import Similarity


class Description(NamedTuple):
    """What `manyref metrics` says of one metric."""

    name: str
    meaning: str
    needs: str
    cost: str


def describe(name: str) -> tuple[Description, dict[str, Option]]:
    """Describe one metric, and list its options. N or K may stand for the number in its name."""
    name = name.partition(":")[0].strip()
    numbered = (
        f"{name}-2" if f"{name}-" in families.NUMBERED else re.sub(r"(?<=[-@])[NK]$", "2", name)
    )
    recipe = families.family_of(numbered)
    classes = [part.cls for part in recipe.tree()]
    explained = [recipe.cls]
    if families.split_form(numbered)[1]:  # a form of a quality or similarity
        explained = [cls for cls in classes if issubclass(cls, Similarity | Quality)] + explained
    meaning = " ".join(map(_summary, explained))
    if recipe.fields.get("pooled"):
        meaning += " The outputs of all the examples form one pool."
    options = recipe.options | families.with_judge(recipe).options
    return Description(name, meaning, _needs(recipe), _cost(recipe)), options


def overview() -> dict[str, list[Description]]:
    """Every metric and form, under headings."""
    qualities, similarities = [], []
    for name, recipe in families.scorers().items():
        if families.is_similarity(recipe):
            similarities.append(Description(name, _summary(recipe.cls), "", _cost(recipe)))
        else:
            qualities.append(_plain(name, recipe))
    sets = [_plain(name, recipe) for name, recipe in families.SET_METRICS.items()]
    sets += [describe(start + ("K" if "@" in start else "N"))[0] for start in families.NUMBERED]
    every = {entry.name: entry for entry in (*qualities, *sets)}
    return {
        "Recommended": [every[name] for name in families.RECOMMENDED],
        "Other qualities (Q)": [q for q in qualities if q.name not in families.RECOMMENDED],
        "Similarities (X). Each is a quality too, by an output's closest reference": similarities,
        "Forms of a quality": [
            Description(f"{prefix}Q", _summary(cls), "", "")
            for prefix, cls in families.QUALITY_FORMS.items()
        ],
        "Forms of a similarity": [
            Description(f"{prefix}X", _summary(cls), _needs(Recipe(cls)), "")
            for prefix, cls in families.SIMILARITY_FORMS.items()
        ],
        "Other metrics of a set": [s for s in sets if s.name not in families.RECOMMENDED],
    }


def _plain(name: str, recipe: Recipe) -> Description:
    return Description(name, _summary(recipe.cls), _needs(recipe), _cost(recipe))


def _summary(cls: type) -> str:
    return (inspect.getdoc(cls) or "").partition("\n")[0]


def _needs(recipe: Recipe) -> str:
    classes = [part.cls for part in recipe.tree()]
    needs = {need: None for cls in classes for need in cls.own_needs}
    if IfReferences in classes:
        needs.pop("references", None)
    return " and ".join(needs) or "outputs"


def _cost(recipe: Recipe) -> str:
    items = (item for part in recipe.tree() for item in part.cls.cost.split("; ") if item)
    return "; ".join(dict.fromkeys(items)) or "no model"
