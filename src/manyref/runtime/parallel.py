"""Running jobs in order: in this thread, on every core, or on a Ray cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_T = TypeVar("_T")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(jobs: Iterable[Callable[[], _T]], heavy: bool, ray: str | None = None) -> Iterator[_T]:
    """Yield each job's result. A `heavy` job runs a model, which uses every core by itself."""
    if ray:
        from manyref.runtime.cluster import Workers

        workers = Workers(ray, heavy)
        yield from _pipeline(jobs, workers.submit, workers.result, 2 * workers.count)
    elif heavy:
        yield from (job() for job in jobs)
    else:
        with ThreadPoolExecutor(cores()) as pool:
            yield from _pipeline(jobs, pool.submit, lambda future: future.result(), 2 * cores())


def _pipeline(
    jobs: Iterable[Callable[[], _T]],
    submit: Callable[[Any], Any],
    result: Callable[[Any], _T],
    depth: int,
) -> Iterator[_T]:
    """Keep `depth` jobs under way, so that memory follows the chunk and not the input."""
    pending: deque[Any] = deque()
    for job in jobs:
        pending.append(submit(job))
        if len(pending) >= depth:
            yield result(pending.popleft())
    while pending:
        yield result(pending.popleft())
