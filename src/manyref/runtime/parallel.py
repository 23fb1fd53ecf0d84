"""Running jobs in this thread, on every core, or on a Ray cluster, and sending requests in parallel."""

import itertools
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_T = TypeVar("_T")
_Item = TypeVar("_Item")


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(
    jobs: Iterable[Callable[[], _T]], heavy: bool, ray: str | None = None, device: str = "auto"
) -> Iterator[_T]:
    """Yield each job's result. A `heavy` job runs a model, which uses every core by itself."""
    if ray:
        from manyref.runtime.cluster import Workers

        workers = Workers(ray, heavy, device)
        yield from pipeline(jobs, workers.submit, workers.result, 2 * workers.count)
    elif heavy:
        yield from (job() for job in jobs)
    else:
        with ThreadPoolExecutor(cores()) as pool:
            yield from pipeline(jobs, pool.submit, lambda future: future.result(), 2 * cores())


def pipeline(
    jobs: Iterable[Callable[[], _T]],
    submit: Callable[[Any], Any],
    result: Callable[[Any], _T],
    depth: int,
) -> Iterator[_T]:
    """Yield the jobs' results in order. At most `depth` are under way, which bounds the memory in use."""
    pending: deque[Any] = deque()
    for job in jobs:
        pending.append(submit(job))
        if len(pending) >= depth:
            yield result(pending.popleft())
    while pending:
        yield result(pending.popleft())


def as_finished(
    work: Callable[[_Item], _T], items: Iterable[_Item], concurrency: int
) -> Iterator[tuple[_Item, _T]]:
    """Yield each item with its result as it arrives, with at most `concurrency` under way.

    This is for requests that may cost money. After an error nothing more is started, but what is
    under way is still yielded before the error is raised. The threads are daemons, unlike an
    executor's, so that Ctrl-C does not wait for a slow server.
    """
    finished: queue.SimpleQueue[tuple[_Item, _T] | BaseException] = queue.SimpleQueue()

    def attempt(item: _Item) -> None:
        try:
            finished.put((item, work(item)))
        except BaseException as error:
            finished.put(error)

    waiting, running = iter(items), 0
    errors: list[BaseException] = []
    while True:
        for item in itertools.islice(waiting, 0 if errors else concurrency - running):
            threading.Thread(target=attempt, args=(item,), daemon=True).start()
            running += 1
        if not running:
            break
        outcome = finished.get()
        running -= 1
        if isinstance(outcome, BaseException):
            errors.append(outcome)
        else:
            yield outcome
    if errors:
        raise errors[0]
