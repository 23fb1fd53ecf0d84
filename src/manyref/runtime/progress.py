"""Reporting the progress of long work. Nothing is shown until a front end installs a display."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]

log = logging.getLogger("manyref")

_displays: list[Display] = []


def task(label: str, total: int) -> AbstractContextManager[Advance]:
    """Track a task of `total` steps. The context yields a function to call with each count of steps done."""
    return _displays[-1](label, total) if _displays else nullcontext(lambda steps: None)


@contextmanager
def shown(display: Display) -> Iterator[None]:
    """Send the tasks started in this block to `display`."""
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()
