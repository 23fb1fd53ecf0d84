"""Stopping a run that nobody is waiting for.

The run ends at its next step, so its models stay loaded.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from manyref.runtime import progress

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Cancelled(Exception):
    """The run was asked to stop."""


@contextmanager
def cancellable(stop: threading.Event) -> Iterator[None]:
    """Make the work in this block raise Cancelled at its next report of progress, once `stop` is set."""
    token = _stop.set(stop)
    try:
        _check()
        with progress.shown(_watched):
            yield
    finally:
        _stop.reset(token)


def _check(steps: int = 0) -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Cancelled


@contextmanager
def _watched(label: str, total: int) -> Iterator[progress.Advance]:
    _check()
    yield _check
