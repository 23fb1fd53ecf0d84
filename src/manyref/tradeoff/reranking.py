"""`manyref.rerank`: k of a source's samples, for the best expected overall score."""

import math
from dataclasses import replace
from typing import Any, Unpack

from manyref.data.arguments import from_rows
from manyref.data.example import Example, is_blank
from manyref.data.systems import merge
from manyref.metrics.best_set import BestSet
from manyref.quality.consensus import Consensus
from manyref.runtime import progress
from manyref.runtime.errors import InputError, plural
from manyref.scoring.families import ALIKENESS, QUALITY
from manyref.scoring.names import parse_quality
from manyref.scoring.recipe import Builder, Recipe
from manyref.scoring.scorer import Scorer
from manyref.scoring.settings import Settings
from manyref.similarity.custom import Function

_CONSENSUS = Recipe(Consensus, {"label": "consensus", "screen": QUALITY, "alikeness": ALIKENESS})


def rerank(
    examples: Any,
    k: int,
    quality: str | Function = "quality",
    weight: float = 0.5,
    encoder: str | None = None,
    **settings: Unpack[Settings],
) -> list[Example]:
    """Keep the k outputs of each example that make the best set. References are never looked at.

    `quality` is any quality that needs no references, such as "column:NAME", or "consensus".
    """
    if k < 1:
        raise InputError(f"-k is the number of outputs to keep, so it cannot be {k}.")
    examples = merge(from_rows(examples))
    if not examples:
        raise InputError("there are no examples to rerank.")
    rated = _CONSENSUS if quality == "consensus" else parse_quality(quality)
    fields = {"name": "rerank", "k": k, "quality": rated, "alikeness": ALIKENESS}
    recipe = Recipe(BestSet, fields).with_options({"weight": str(weight)})
    if encoder:
        recipe = recipe.with_options({"encoder": str(encoder)})
    if "references" in Builder().metric(recipe).needs:
        raise InputError(
            f"reranking sees no references, and {quality} needs them. Add against=source."
        )

    with Scorer.for_one_call(recipe, **settings) as scorer:
        found = scorer.measure([[replace(example, references=()) for example in examples]])
    if short := sum(len(example.outputs) < k for example in examples):
        progress.log.warning(
            "%s had fewer than %d outputs, and kept them all.", plural(short, "example"), k
        )
    if doubt := found.metrics[0].doubt:
        progress.log.warning("%s", doubt)
    ranks = (found.per_output["rerank"][start:end].tolist() for start, end in found.spans[0])
    return [_keeping(example, own, k) for example, own in zip(examples, ranks, strict=True)]


def _keeping(example: Example, ranks: list[float], k: int) -> Example:
    """The chosen outputs, best first. Too few are made up with repeats, and last with blanks."""
    first: dict[float, int] = {}
    for n, rank in enumerate(ranks):
        first.setdefault(rank, n)

    def place(n: int) -> tuple[bool, bool, float]:
        if math.isnan(ranks[n]):
            return True, is_blank(example.outputs[n]), 0
        return False, first[ranks[n]] != n, ranks[n]

    kept = sorted(range(len(ranks)), key=place)[:k]
    columns = {
        name: [cell[n] for n in kept]
        if isinstance(cell, list) and len(cell) == len(example.outputs)
        else cell
        for name, cell in example.columns.items()
    }
    return replace(example, outputs=tuple(example.outputs[n] for n in kept), columns=columns)
