"""`manyref.rerank`: keeping the k of a source's samples that give the best overall score."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum, auto
from typing import Any, Unpack

import numpy as np

from manyref.data.arguments import from_rows
from manyref.data.cells import spelled_list
from manyref.data.example import Example, is_blank
from manyref.data.systems import merge
from manyref.metrics.best_set import BestSet
from manyref.metrics.qualities import UnitMean
from manyref.quality.column import column_values
from manyref.quality.consensus import Consensus
from manyref.quality.recommended import JUNK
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
    best_set = Recipe(BestSet, fields).with_options({"weight": str(weight)})
    if encoder:
        best_set = best_set.with_options({"encoder": str(encoder)})
    if "references" in Builder().metric(best_set).needs:
        raise InputError(
            f"reranking sees no references, and {quality} needs them. Add against=source."
        )
    # A low consensus shows a rare answer, and not junk.
    screen = QUALITY if quality == "consensus" else rated
    junk_screen = Recipe(UnitMean, {"name": "screen", "label": "rerank", "quality": screen})

    with Scorer.for_one_call([best_set, junk_screen], **settings) as scorer:
        found = scorer.measure([[replace(example, references=()) for example in examples]])
    if short := sum(len(example.outputs) < k for example in examples):
        progress.log.warning(
            "%s had fewer than %d outputs, and kept them all.", plural(short, "example"), k
        )
    if doubt := found.metrics[0].doubt:
        progress.log.warning("%s", doubt)
    ranks, qualities = (found.per_output(metric).arrays() for metric in found.metrics)
    return [
        _keeping(example, _best_first(example.outputs, own.tolist(), quality.tolist())[:k])
        for example, own, quality in zip(examples, ranks, qualities, strict=True)
    ]


class _Tier(IntEnum):
    """The order in which outputs are kept. Even a repeated answer is worth more than junk."""

    ANSWER = auto()
    REPEATED_ANSWER = auto()
    JUNK = auto()
    REPEATED_JUNK = auto()
    NOT_CHOSEN = auto()
    BLANK = auto()


def _best_first(outputs: Sequence[str], ranks: list[float], qualities: list[float]) -> list[int]:
    """The outputs' positions, best first. Copies share a rank, and one not chosen has NaN."""
    places: list[tuple[_Tier, float]] = []
    seen: set[float] = set()
    for output, rank, quality in zip(outputs, ranks, qualities, strict=True):
        if math.isnan(rank):
            places.append((_Tier.BLANK if is_blank(output) else _Tier.NOT_CHOSEN, 0))
        elif quality < JUNK:
            places.append((_Tier.REPEATED_JUNK if rank in seen else _Tier.JUNK, rank))
        else:
            places.append((_Tier.REPEATED_ANSWER if rank in seen else _Tier.ANSWER, rank))
        seen.add(rank)
    return sorted(range(len(places)), key=places.__getitem__)


def _keeping(example: Example, kept: list[int]) -> Example:
    """An example with only some outputs, and only their entries of any column that has one each."""
    columns = dict(example.columns)
    for name, cell in example.columns.items():
        if isinstance(cell, str) and cell.lstrip().startswith("["):  # a list, as CSV spells it
            with contextlib.suppress(InputError):
                cell = spelled_list(cell) or column_values(example, name)
        if isinstance(cell, list | tuple | np.ndarray) and len(cell) == len(example.outputs):
            columns[name] = [cell[n] for n in kept]
    return replace(example, outputs=tuple(example.outputs[n] for n in kept), columns=columns)
