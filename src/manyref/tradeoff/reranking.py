"""`manyref.rerank`: k of a source's samples, for the best expected overall score."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from manyref.data.arguments import from_rows
from manyref.data.example import Example
from manyref.data.systems import merge
from manyref.metrics.chunk import Chunk, Group
from manyref.metrics.engine import chunks, prepare, rows_of
from manyref.metrics.judge import Judge
from manyref.metrics.names import Parser, with_options
from manyref.metrics.overall import MAX_CAP, Overall
from manyref.metrics.planner import Grid, Planner
from manyref.metrics.recommended import soundness
from manyref.metrics.scoring import Settings, start_run
from manyref.runtime import progress
from manyref.runtime.errors import InputError, plural
from manyref.similarity.base import Texts
from manyref.stats.diversity import Kernel, maximum_diversity, overall_score, useful_diversity
from manyref.stats.types import Floats, Ints

_REFERENCES = 3  # how many unseen references the samples stand in for
_VOTERS = 500  # the most samples that each one is compared with
_SHORTLIST = 60  # candidates beyond k


def rerank(
    examples: Any,
    k: int,
    quality: str = "consensus",
    weight: float = 0.5,
    encoder: str | None = None,
    **settings: Unpack[Settings],
) -> list[Example]:
    """Keep the k outputs of each example that make the best set. References are never looked at.

    `quality` is "consensus", "free", "column:NAME", or a metric that compares with the source.
    """
    if k < 1:
        raise InputError(f"-k is the number of outputs to keep, so it cannot be {k}.")
    examples = merge(from_rows(examples))
    options = {"weight": str(weight), "quality": "free" if quality == "consensus" else quality}
    options |= {"encoder": str(encoder)} if encoder else {}
    metric = Parser().metric(with_options("overall:nli=none", options))
    if not isinstance(metric, Overall) or "references" in metric.needs:
        raise InputError(
            f"reranking sees no references, and {quality} needs them. Add against=source."
        )
    blind = [replace(example, references=()) for example in examples]
    run = start_run([blind], **settings)
    prepare([metric], run)
    if short := sum(len(example.outputs) < k for example in examples):
        progress.log.warning(
            "%s had fewer than %d outputs, and kept them all.", plural(short, "example"), k
        )

    results = list(examples)
    with progress.task("Reranking", len(examples)) as advance:
        for part in chunks([blind], [metric]):
            rows = rows_of([blind[part]], [metric], human=False)
            chunk = Chunk(rows)
            groups = chunk.groups(rows)
            planner = Planner(
                chunk.texts, (request for group in groups for request in metric.requests(group))
            )
            for group in groups:
                for n, at in enumerate(group.at + part.start):
                    picks = _pick(
                        metric, group.subset([n]), planner, k, quality == "consensus", run.seed
                    )
                    results[at] = _keeping(examples[at], [chunk.texts[text] for text in picks], k)
            advance(len(rows))
    return results


def _pick(
    metric: Overall, group: Group, planner: Planner, k: int, consensus: bool, seed: int
) -> list[int]:
    """The ids of up to k distinct outputs of a group of one row."""
    if not group.outputs.size:
        return []
    order = sorted(range(group.outputs.shape[1]), key=lambda n: planner.texts[group.outputs[0, n]])
    ids, repeats, source = group.outputs[0, order], group.repeats[0, order], int(group.source[0])
    kernel, cap = metric.judge.content(planner.texts, ids, source), float(min(k, MAX_CAP))
    if consensus:
        rng = np.random.default_rng(seed)
        quality = _consensus(metric.judge, planner.texts, ids, repeats, rng)
        quality *= soundness(metric.judge, planner.texts, ids, np.full(len(ids), source))
        stand_ins = rng.choice(len(ids), (20, _REFERENCES), p=repeats / repeats.sum()).tolist()
        cap = float(np.mean([maximum_diversity(kernel, items, cap) for items in stand_ins]))
    else:
        quality = metric.qualities(group, planner)[1][0, order]
    return [
        int(ids[n])
        for n in _best_set(kernel, quality, min(k, len(ids)), cap, metric.diversity_weight)
    ]


def _consensus(
    judge: Judge, texts: Texts, ids: Ints, repeats: Ints, rng: np.random.Generator
) -> Floats:
    """Each sample's expected closeness to the best of a few others, drawn as if references."""
    voters = np.sort(rng.permutation(len(ids))[:_VOTERS])
    expected = []
    for part in np.array_split(np.arange(len(ids)), 1 + len(ids) // _VOTERS):
        grid = Grid(ids[None, part], ids[None, voters], repeats[None, voters])
        close = judge.closeness(judge.matcher.pairs(texts, *grid.pairs())).reshape(len(part), -1)
        order = close.argsort(axis=1)
        votes = np.take_along_axis(repeats[voters] - (part[:, None] == voters), order, 1).cumsum(
            axis=1
        )
        chances = np.diff((votes / votes[:, -1:].clip(1)) ** _REFERENCES, axis=1, prepend=0)
        expected.append((chances * np.take_along_axis(close, order, 1)).sum(axis=1))
    return np.concatenate(expected)


def _best_set(kernel: Kernel, quality: Floats, k: int, cap: float, weight: float) -> list[int]:
    """Add the output that helps most until there are k; then try replacing each of a few once."""
    shortlist = np.argsort(-quality, kind="stable")[: k + _SHORTLIST].tolist()
    table, quality = kernel(shortlist, shortlist), quality[shortlist]

    def value(members: list[int]) -> float:
        useful = useful_diversity(lambda a, b: table[a][:, b], members, quality[members], cap)
        return float(overall_score(quality[members].sum() / k, np.array(useful), weight))

    def best_addition(members: list[int]) -> int:
        free = [n for n in range(len(shortlist)) if n not in members]
        return free[0] if len(members) >= MAX_CAP else max(free, key=lambda n: value([*members, n]))

    chosen: list[int] = []
    for _ in range(k):
        chosen.append(best_addition(chosen))
    for _ in range(k if k <= 5 else 0):
        chosen = [*chosen[1:], best_addition(chosen[1:])]
    return [shortlist[n] for n in sorted(chosen)]


def _keeping(example: Example, picks: list[str], k: int) -> Example:
    """The picks, best first. Too few are made up with repeats, and last with blanks."""
    first = {text: n for n, text in reversed(list(enumerate(example.outputs)))}
    kept = [first[text] for text in picks]
    rank = {text: n for n, text in enumerate(picks)}
    spare = sorted(
        set(range(len(example.outputs))) - set(kept),
        key=lambda n: rank.get(example.outputs[n], len(rank)),
    )
    kept = (kept + spare)[:k]
    columns = {
        name: [cell[n] for n in kept]
        if isinstance(cell, list) and len(cell) == len(example.outputs)
        else cell
        for name, cell in example.columns.items()
    }
    return replace(example, outputs=tuple(example.outputs[n] for n in kept), columns=columns)
