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
from manyref.quality.recommended import JUNK, Sensible
from manyref.runtime import progress
from manyref.runtime.errors import InputError, plural
from manyref.scoring.families import ALIKENESS, QUALITY
from manyref.scoring.names import parse_quality
from manyref.scoring.recipe import Builder, Recipe
from manyref.scoring.scorer import Scorer
from manyref.scoring.settings import Settings
from manyref.similarity.custom import Function
from manyref.tradeoff.readability import MANY, check_readable

_CONSENSUS = Recipe(Consensus, {"label": "consensus", "screen": QUALITY, "alikeness": ALIKENESS})
# This stands in for a missing source. Nearly any text answers it, but a refusal does not.
_ANY_REQUEST = "Give me an example."
_OR_CONSENSUS = "--quality consensus keeps what the samples agree on, even if that is junk."


def rerank(
    examples: Any,
    k: int,
    quality: str | Function = "quality",
    weight: float = 0.5,
    encoder: str | None = None,
    **settings: Unpack[Settings],
) -> list[Example]:
    """Keep the k outputs of each example that make the best set. References are never looked at.

    `quality` is any quality that needs no references, such as "column:NAME", or "consensus". If
    many examples have no source, the default is "consensus".
    """
    if k < 1:
        raise InputError(f"-k is the number of outputs to keep, so it cannot be {k}.")
    examples = merge(from_rows(examples))
    if not examples:
        raise InputError("there are no examples to rerank.")
    without_source = sum(1 for example in examples if not example.source)
    is_fallback = quality == "quality" and without_source > MANY * len(examples)
    if is_fallback:
        progress.log.info("Without sources, the answers that the samples agree on are preferred.")
        quality = "consensus"
    # A low consensus shows a rare answer, so only the quality inside it can tell what is junk.
    screen = QUALITY if quality == "consensus" else parse_quality(quality)
    best_set = _best_set(k, _CONSENSUS if quality == "consensus" else screen, weight, encoder)
    if "references" in Builder().metric(best_set).needs:
        raise InputError(
            f"reranking sees no references, and {quality} needs them. Add against=source."
        )
    junk_screen = Recipe(UnitMean, {"name": "screen", "label": "rerank", "quality": screen})
    stand_in = _ANY_REQUEST if screen.cls is Sensible else None
    shown = [replace(e, references=(), source=e.source or stand_in) for e in examples]

    with Scorer.for_one_call([best_set, junk_screen], **settings) as scorer:
        if quality != "consensus" or is_fallback:
            _, prepared = scorer.start([shown])
            check_readable(prepared[1], examples, _OR_CONSENSUS)
        found = scorer.measure([shown])
    if short := sum(len(example.outputs) < k for example in examples):
        progress.log.warning(
            "%s had fewer than %d outputs, and kept them all.", plural(short, "example"), k
        )
    ranks, qualities = (found.per_output(metric).arrays() for metric in found.metrics)
    return [
        _keeping(example, _best_first(example.outputs, own.tolist(), quality.tolist())[:k])
        for example, own, quality in zip(examples, ranks, qualities, strict=True)
    ]


def _best_set(k: int, quality: Recipe, weight: float, encoder: str | None) -> Recipe:
    fields = {"name": "rerank", "k": k, "quality": quality, "alikeness": ALIKENESS}
    options = {"weight": str(weight)} | ({"encoder": str(encoder)} if encoder else {})
    return Recipe(BestSet, fields).with_options(options)


class _Tier(IntEnum):
    """The order in which outputs are kept. Even a repeated answer is worth more than junk."""

    ANSWER = auto()
    REPEATED_ANSWER = auto()
    JUNK = auto()
    REPEATED_JUNK = auto()
    NOT_CHOSEN = auto()
    BLANK = auto()


def _best_first(outputs: Sequence[str], ranks: list[float], qualities: list[float]) -> list[int]:
    """The outputs' positions, best first. Copies share a rank, which is NaN if they were not chosen."""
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
    """An example with only some of its outputs. Columns with a value per output are cut to match."""
    columns = dict(example.columns)
    for name, cell in example.columns.items():
        if isinstance(cell, str) and cell.lstrip().startswith("["):  # a list, as CSV spells it
            with contextlib.suppress(InputError):
                cell = spelled_list(cell) or column_values(example, name)
        if isinstance(cell, list | tuple | np.ndarray) and len(cell) == len(example.outputs):
            columns[name] = [cell[n] for n in kept]
    return replace(example, outputs=tuple(example.outputs[n] for n in kept), columns=columns)
