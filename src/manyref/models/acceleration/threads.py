"""Running batches side by side, each on one core.

torch spreads a single batch over the cores, but not the Python and the compiled kernels between its
products. In int8 the products are so quick that those would keep the other cores waiting.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from manyref.runtime.parallel import pipeline

_Result = TypeVar("_Result")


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
        yield from pipeline(jobs, pool.submit, lambda future: future.result(), 2 * count)
