"""Choosing each sample's next token. A draw depends only on its chances, its seed and the step."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manyref.models.generators.strategy import Strategy
from manyref.runtime.compiled import kernel, summing_kernel
from manyref.stats.types import Hashes, Ints
from manyref.text.hashing import mix

_BLOCK = 256  # tokens whose chances are summed at once, on the way to the drawn one


def choose(logits: Tensor, rows: Ints, seeds: Hashes, step: int, strategy: Strategy) -> Ints:
    """A token for each seed, from row `rows[i]` of (rows, vocabulary). Overwrites the logits."""
    on_cpu = logits.device.type == "cpu"
    if strategy.greedy:
        best = logits.numpy().argmax(axis=1) if on_cpu else logits.argmax(1).cpu().numpy()
        return np.asarray(best[rows])
    temperature, top_p = strategy.settings["temperature"], strategy.settings["top_p"]
    chances = torch.softmax(logits.div_(temperature), 1, out=logits)
    if on_cpu:
        return _draw(chances.numpy(), rows, seeds, step, top_p)
    return _draw_on_device(chances, rows, seeds, step, top_p)


def _draw_on_device(chances: Tensor, rows: Ints, seeds: Hashes, step: int, top_p: float) -> Ints:
    """What `_draw` does, without copying the chances to the host."""
    tokens, waiting = np.empty(len(rows), dtype=np.int64), np.arange(len(rows))
    left = chances[torch.from_numpy(rows)]  # (waiting, vocabulary), with 0 for a token ruled out
    attempt = 0
    while len(waiting):
        attempt += 1
        shares = left.new_tensor(_uniform(seeds[waiting], step, attempt))[:, None]
        totals = left.cumsum(1)
        drawn = (totals <= shares * totals[:, -1:]).sum(1, keepdim=True)
        drawn = torch.where(drawn < left.shape[1], drawn, left.argmax(1, keepdim=True))
        left *= left > left.gather(1, drawn)
        tokens[waiting] = drawn[:, 0].cpu().numpy()
        outside = (left.sum(1) >= top_p) & (top_p < 1)
        waiting, left = waiting[outside.cpu().numpy()], left[outside]
    return tokens


@kernel
def _uniform(seeds: Hashes, step: int, attempt: int) -> NDArray[np.float64]:
    """For each seed, return a random number from 0 to 1 for this attempt at this step's token."""
    shares = np.empty(len(seeds))
    for n in range(len(seeds)):
        state = mix(seeds[n], np.uint64(step))
        for _ in range(attempt):
            state = mix(state, np.uint64(1))
        shares[n] = (state >> np.uint64(11)) / 2.0**53
    return shares


@kernel
def _draw(chances: NDArray[np.float32], rows: Ints, seeds: Hashes, step: int, top_p: float) -> Ints:
    """Sample from each row's nucleus without sorting it.

    A token is in the nucleus if the likelier tokens hold less than `top_p`. After a draw outside
    it, the next is from those likelier tokens, which include the whole nucleus.
    """
    tokens = np.empty(len(rows), dtype=np.int64)
    for n in range(len(rows)):
        row, attempt = chances[rows[n]], 0
        floor, mass = np.float32(0), 1.0
        while True:
            attempt += 1
            target = _uniform(seeds[n : n + 1], step, attempt)[0] * mass
            start = 0
            while start + _BLOCK < len(row):
                block = _mass_above(row[start : start + _BLOCK], floor)
                if block > target:
                    break
                start, target = start + _BLOCK, target - block
            token = -1
            for at in range(start, min(start + _BLOCK, len(row))):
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
