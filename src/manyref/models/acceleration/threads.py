"""Running batches side by side, each on one core.

torch spreads a single batch over the cores, but not the Python and the compiled kernels between its
products. Those would keep the other cores waiting, most of all in int8.
"""

import math
import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from typing import TypeVar

import numpy as np
import torch

_Result = TypeVar("_Result")

_JOBS_PER_ROUND = 4  # of each thread. With more, a progress bar would stand still for long


def even_batches(lengths: Sequence[int], budget: int, threads: int) -> list[slice]:
    """Cut sequences into batches of about `budget` tokens or fewer, equally many for each thread."""
    ends = np.cumsum(lengths)
    count = threads * math.ceil(ends[-1] / (budget * threads))
    cuts = np.searchsorted(ends, np.linspace(0, ends[-1], count + 1), side="right")
    return [slice(start, stop) for start, stop in pairwise(cuts.tolist()) if start < stop]


def side_by_side(jobs: Iterable[Callable[[], _Result]], count: int) -> Iterator[_Result]:
    """Yield each job's result in turn. `count` threads run them, each with one thread of torch's."""
    everyone, usual = threading.Barrier(count), torch.get_num_threads()

    def use_one_core(_: int) -> None:
        torch.get_num_threads()  # a thread's first call to torch would undo the setting
        torch.set_num_threads(1)
        everyone.wait()  # so that each thread takes one of these calls

    with ThreadPoolExecutor(count) as pool:
        try:
            list(pool.map(use_one_core, range(count)))
        finally:
            everyone.abort()
            torch.set_num_threads(usual)  # the latest setting is also that of any later thread
        # The caller gets results only between rounds. While the cores are busy, each of its own
        # calls to torch would wait some milliseconds for them.
        remaining = iter(jobs)
        while some := list(islice(remaining, _JOBS_PER_ROUND * count)):
            yield from list(pool.map(operator.call, some))
