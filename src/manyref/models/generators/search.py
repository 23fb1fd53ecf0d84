"""Beam search and sampling over a `Stepper`, with the results of transformers' `generate`."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manyref.models.generators.rules import Rules
from manyref.models.generators.seq2seq import Seq2Seq
from manyref.models.generators.stepping import Stepper, stepper_for
from manyref.runtime.compiled import kernel, summing_kernel
from manyref.stats.types import Hashes, Ints
from manyref.text.hashing import mix


def _scores(
    stepper: Stepper, rules: Rules, states: Tensor, history: Ints, owners: Ints, log: bool
) -> Iterator[tuple[slice, Tensor]]:
    """Blocks of rows with their logits, or log-probabilities, after the rules."""
    size = stepper.model.hardware.batch_tokens // 8
    for part in (slice(start, start + size) for start in range(0, len(states), size)):
        scores = stepper.logits(states[part])
        stepper.model.hardware.finite(scores[:, rules.start])
        scores = torch.log_softmax(scores, 1, out=scores) if log else scores
        yield part, rules.apply(scores, history[part], owners[part])


def beam_search(
    model: Seq2Seq, rules: Rules, sources: Sequence[Tensor], beams: int, shift: Tensor | None
) -> list[list[list[int]]]:
    """Each source's finished sequences, best first. A source that is done leaves the batch."""
    stepper = stepper_for(model, sources, rules.steps)
    owners = parents = np.arange(len(sources))
    history, totals = (
        np.full((len(sources), 1), rules.start),
        np.zeros(len(sources), dtype=np.float32),
    )
    width = max(2, 1 + len(rules.ends)) * beams  # enough to go on, however many of them end
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in sources]
    for length in range(1, rules.steps + 1):
        states = stepper.step(
            history[:, -1].copy(), parents, owners, None if shift is None else shift[owners]
        )
        # One beam is greedy search, whose penalties transformers applies to the logits.
        tops = [
            s.topk(min(width, s.shape[1]))
            for _, s in _scores(stepper, rules, states, history, owners, log=beams > 1)
        ]
        values, tokens = (torch.cat(side).cpu().numpy() for side in zip(*tops, strict=True))
        values += totals[:, None]
        kept: list[tuple[int, int]] = []
        for owner, start, count in zip(
            *np.unique(owners, return_index=True, return_counts=True), strict=True
        ):
            ranked = np.argsort(-values[start : start + count], axis=None, kind="stable")[:width]
            running, done = [], finished[owner]
            for rank, cell in enumerate(ranked.tolist()):
                row, column = divmod(start * values.shape[1] + cell, values.shape[1])
                if values[row, column] == -np.inf:
                    break
                if tokens[row, column] not in rules.ends and length < rules.steps:
                    running.append((row, column))
                elif rank < beams:
                    sequence = [*history[row, 1:].tolist(), int(tokens[row, column])]
                    done.append((values[row, column] / length**rules.length_penalty, sequence))
            done[:] = sorted(done, key=lambda entry: -entry[0])[:beams]
            if running and (
                len(done) < beams
                or (beams > 1 and _may_improve(rules, values[running[0]], length, done[-1][0]))
            ):
                kept += running[:beams]
        if not kept:
            break
        parents, columns = np.array(kept).T.copy()
        history = np.column_stack([history[parents], tokens[parents, columns]])
        owners, totals = owners[parents], values[parents, columns]
    return [[sequence for _, sequence in done] for done in finished]


def _may_improve(rules: Rules, best: float, length: int, worst_finished: float) -> bool:
    if rules.early_stopping == "never" and rules.length_penalty > 0:
        length = rules.steps
    return rules.early_stopping is not True and best / length**rules.length_penalty > worst_finished


def sample(
    model: Seq2Seq,
    rules: Rules,
    sources: Sequence[Tensor],
    owners: Ints,
    seeds: Hashes,
    top_p: float,
    temperature: float,
    shifts: Tensor,
    shift_of: Ints,
) -> list[list[int]]:
    """One sequence for each entry of `owners`, greedily at a temperature of 0.

    Samples share a row for as long as they have the same shift, `shifts[shift_of[i]]`, and the
    same tokens. A sample depends on its seed, and not on the others.
    """
    stepper = stepper_for(model, sources, rules.steps)
    results: list[list[int]] = [[] for _ in owners]
    live = np.arange(len(owners))
    _, leaders, row_of = np.unique(shift_of, return_index=True, return_inverse=True)
    history, parents = np.full((len(leaders), 1), rules.start), np.arange(len(leaders))
    for length in range(1, rules.steps + 1):
        shift = shifts[shift_of[leaders]] if len(shifts) else None
        states = stepper.step(history[:, -1].copy(), parents, owners[leaders], shift)
        tokens = np.empty(len(live), dtype=np.int64)
        for part, scores in _scores(stepper, rules, states, history, owners[leaders], log=False):
            mine = (row_of >= part.start) & (row_of < part.stop)
            rows = row_of[mine] - part.start
            if temperature:
                chances = torch.softmax(scores.div_(temperature), 1, out=scores).cpu().numpy()
                tokens[mine] = _draw(chances, rows, seeds[live[mine]], length, top_p)
            else:
                tokens[mine] = scores.cpu().numpy().argmax(axis=1)[rows]
        ended = np.isin(tokens, rules.ends) | (length == rules.steps)
        for n, row, token in zip(live[ended], row_of[ended], tokens[ended].tolist(), strict=True):
            results[n] = [*history[row, 1:].tolist(), token]
        live, keys = live[~ended], (row_of << 32 | tokens)[~ended]
        if not len(live):
            break
        keys, first, row_of = np.unique(keys, return_index=True, return_inverse=True)
        leaders, parents = live[first], keys >> 32
        history = np.column_stack([history[parents], keys & 0xFFFFFFFF])
    return results


@kernel
def _draw(chances: NDArray[np.float32], rows: Ints, seeds: Hashes, step: int, top_p: float) -> Ints:
    """Sample from each row's nucleus without sorting it.

    A token is in the nucleus if the likelier tokens hold less than `top_p`. After a draw outside
    it, the next is from those likelier tokens, which include the whole nucleus.
    """
    tokens = np.empty(len(rows), dtype=np.int64)
    for n in range(len(rows)):
        row, state = chances[rows[n]], mix(seeds[n], np.uint64(step))
        floor, mass = np.float32(0), 1.0
        while True:
            state = mix(state, np.uint64(1))
            target = (state >> np.uint64(11)) / 2.0**53 * mass
            start = 0
            while start + 256 < len(row):
                block = _mass_above(row[start : start + 256], floor)
                if block > target:
                    break
                start, target = start + 256, target - block
            token = -1
            for at in range(start, min(start + 256, len(row))):
                if row[at] > floor:
                    token, target = at, target - row[at]
                    if target < 0:
                        break
            tokens[n] = token if token >= 0 else row.argmax()  # rounding ran past the end
            floor = row[tokens[n]]
            mass = _mass_above(row, floor) if top_p < 1 else 0.0
            if mass < top_p:
                break
    return tokens


@summing_kernel
def _mass_above(chances: NDArray[np.float32], floor: np.float32) -> float:
    total = 0.0
    for at in range(len(chances)):
        total += chances[at] if chances[at] > floor else 0.0
    return total
