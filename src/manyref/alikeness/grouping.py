"""Sums of alikeness, and the groups of outputs that give the same answer."""

from collections.abc import Callable, Sequence

import numpy as np

from manyref.stats.diversity import Kernel
from manyref.stats.types import Floats, Ints

# The chance that each of some answers is the same as each of some others, (rows, columns).
Chances = Callable[[Sequence[int], Sequence[int]], Floats]

SAME = 0.5  # the chance above which two answers count as one
BLOCK = 512  # answers on each side of a table that is held at once


def bareness(answer: str) -> tuple[int, str]:
    """Return the key that sorts answers for grouping. The shortest has the least padding around it."""
    return len(answer), answer


def blocks_of(items: Sequence[int]) -> list[Sequence[int]]:
    """Split the items into blocks of at most BLOCK."""
    return [items[start : start + BLOCK] for start in range(0, len(items), BLOCK)]


def total_alikeness(chances: Chances, repeats: Ints) -> Floats:
    """Sum each answer's alikeness to every copy of every answer, itself included: (n,)."""
    everyone = range(len(repeats))
    return np.concatenate([chances(block, everyone) @ repeats for block in blocks_of(everyone)])


def leaders_of(chances: Chances, count: int) -> Ints:
    """Group the answers, and return for each the *leader* that stands for its group, (count,).

    In turn, each answer joins the leader that it is most alike to, or leads a new group. Comparing
    with leaders alone keeps a chain of near matches from becoming one group.
    """
    leaders: list[int] = []
    led_by = np.empty(count, dtype=np.int64)
    for block in blocks_of(range(count)):
        candidates = [*leaders, *block]
        leading = np.arange(len(candidates)) < len(leaders)
        for place, alike in enumerate(chances(block, candidates), len(leaders)):
            best = int(np.where(leading, alike, 0).argmax())
            if not leading[best] or alike[best] <= SAME:
                best, leading[place] = place, True
            led_by[candidates[place]] = candidates[best]
        leaders = np.array(candidates)[leading].tolist()
    return led_by


def kernel_of(chances: Chances, count: int) -> Kernel:
    """A kernel that is 1 within a group, so that rewording an answer adds no diversity.

    Between groups it is their leaders' alikeness, squared. That is at most a quarter, and close to
    0 for answers that clearly differ, so the effective number of answers is near that of groups.
    """
    led_by = leaders_of(chances, count)

    def kernel(rows: Sequence[int], columns: Sequence[int]) -> Floats:
        return chances(led_by[list(rows)].tolist(), led_by[list(columns)].tolist()) ** 2

    return kernel
