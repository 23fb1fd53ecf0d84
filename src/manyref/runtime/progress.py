"""Progress of long work. Silent until a front end installs a display."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[int], None]
Display = Callable[[str, int], AbstractContextManager[Advance]]

log = logging.getLogger("manyref")

_displays: list[Display] = []


def task(label: str, total: int) -> AbstractContextManager[Advance]:
    """Track `total` steps; the context yields a function that counts finished ones."""
    return _displays[-1](label, total) if _displays else nullcontext(lambda steps: None)


@contextmanager
def shown(display: Display) -> Iterator[None]:
    """Send the tasks started in this block to `display`."""
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()
