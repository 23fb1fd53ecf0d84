"""Beam search and sampling over a `Stepper`, with the results of transformers' `generate`."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from manyref.models.generators.rules import Rules
from manyref.models.generators.sampling import choose
from manyref.models.generators.stepping import Stepper
from manyref.models.generators.strategy import Strategy
from manyref.stats.types import Hashes, Ints


def _next_scores(
    stepper: Stepper, rules: Rules, history: Ints, parents: Ints, step: int, log: bool
) -> Iterator[tuple[slice, Tensor]]:
    """Take a step. Yield blocks of rows with their logits, or log-probabilities, after the rules."""
    states = stepper.step(history[:, -1], parents)
    size = stepper.hardware.batch_tokens // 8
    for start in range(0, len(states), size):
        part = slice(start, start + size)
        scores = stepper.head.logits(states[part])
        stepper.hardware.finite(scores[:, 0])
        scores = torch.log_softmax(scores, 1, out=scores) if log else scores
        yield part, rules.apply(scores, history[part], step)


def beam_search(
    stepper: Stepper, rules: Rules, sources: int, strategy: Strategy
) -> list[list[int]]:
    """Each source's k best sequences in turn, best first. A source that is done leaves the batch."""
    beams, history, parents = strategy.width, rules.openings(sources), np.arange(sources)
    opening, totals = history.shape[1], np.zeros(sources, dtype=np.float32)
    width = max(2, 1 + len(rules.ends)) * beams  # enough to go on, however many of them end
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in range(sources)]
    for step in range(1, rules.steps + 1):
        # One beam is greedy search, whose penalties transformers applies to the logits.
        blocks = _next_scores(stepper, rules, history, parents, step, log=beams > 1)
        tops = [scores.topk(min(width, scores.shape[1])) for _, scores in blocks]
        values, tokens = (torch.cat(side).cpu().numpy() for side in zip(*tops, strict=True))
        values += totals[:, None]
        kept: list[tuple[int, int]] = []  # cells of `values` and `tokens`, which are (rows, width)
        for source, start, count in zip(
            *np.unique(stepper.origins, return_index=True, return_counts=True), strict=True
        ):
            ranked = np.argsort(-values[start : start + count], axis=None, kind="stable")[:width]
            running, done = [], finished[source]
            for rank, cell in enumerate(ranked.tolist()):
                row, column = divmod(start * values.shape[1] + cell, values.shape[1])
                if values[row, column] == -np.inf:
                    break
                if tokens[row, column] not in rules.ends and step < rules.steps:
                    running.append((row, column))
                elif rank < beams:
                    sequence = [*history[row, opening:].tolist(), int(tokens[row, column])]
                    done.append((values[row, column] / step**rules.length_penalty, sequence))
            done[:] = sorted(done, key=lambda entry: -entry[0])[:beams]
            if running and (
                len(done) < beams
                or (beams > 1 and _may_improve(rules, values[running[0]], step, done[-1][0]))
            ):
                kept += running[:beams]
        if not kept:
            break
        parents, columns = np.array(kept).T
        history = np.column_stack([history[parents], tokens[parents, columns]])
        totals = values[parents, columns]
    return [done[min(n, len(done) - 1)][1] for done in finished for n in range(strategy.k)]


def _may_improve(rules: Rules, best: float, length: int, worst_finished: float) -> bool:
    if rules.early_stopping == "never" and rules.length_penalty > 0:
        length = rules.steps
    return rules.early_stopping is not True and best / length**rules.length_penalty > worst_finished


def sample(
    stepper: Stepper, rules: Rules, seeds: Sequence[Hashes], strategy: Strategy
) -> list[list[int]]:
    """A sequence for each seed of each source. Samples share a row until their tokens differ."""
    history, parents = rules.openings(len(seeds)), np.arange(len(seeds))
    opening, every_seed = history.shape[1], np.concatenate(seeds)
    live = np.arange(len(every_seed))  # the samples that have not ended
    row_of = np.repeat(parents, list(map(len, seeds)))  # per live sample
    results: list[list[int]] = [[] for _ in live]
    for step in range(1, rules.steps + 1):
        tokens = np.empty(len(live), dtype=np.int64)
        for part, logits in _next_scores(stepper, rules, history, parents, step, log=False):
            mine = (row_of >= part.start) & (row_of < part.stop)
            rows = row_of[mine] - part.start
            tokens[mine] = choose(logits, rows, every_seed[live[mine]], step, strategy)
        ended = np.isin(tokens, rules.ends) | (step == rules.steps)
        for n, row, token in zip(live[ended], row_of[ended], tokens[ended].tolist(), strict=True):
            results[n] = [*history[row, opening:].tolist(), token]
        live, row_of, tokens = live[~ended], row_of[~ended], tokens[~ended]
        if not len(live):
            break
        continued = row_of << 32 | tokens  # one number for a row with its next token
        _, first, new_row_of = np.unique(continued, return_index=True, return_inverse=True)
        parents, row_of = row_of[first], new_row_of
        history = np.column_stack([history[parents], tokens[first]])
    return results
