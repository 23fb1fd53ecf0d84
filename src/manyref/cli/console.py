"""What every command prints through: results, notes and progress."""

import json
import logging
import shutil
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from manyref.display.tables import WIDTH
from manyref.display.text import printable
from manyref.runtime.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress

_BAR_AFTER = 1.0  # seconds of work before a bar appears
_LINE_EVERY = 30.0  # seconds between lines of progress in a log


def width() -> int:
    """The terminal's width. A file or a pipe gets the default width."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else WIDTH


def print_json(value: object) -> None:
    """Print a result as JSON."""
    print(json.dumps(value, indent=2, allow_nan=False))


def print_notes(notes: Iterable[str], label: str = "note") -> None:
    """Print remarks to standard error."""
    for note in notes:
        print(f"{label}: {printable(note)}", file=sys.stderr)


def print_definition(name: str, text: str, name_width: int = 18) -> None:
    """Print a name, with its description wrapped beside it."""
    label = f"  {name:{name_width}} "
    wrapper = textwrap.TextWrapper(
        min(width(), WIDTH), label, " " * len(label), break_on_hyphens=False
    )
    print(wrapper.fill(text))


class Messages(logging.Handler):
    """Prints the library's log to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print one message."""
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


@dataclass(eq=False)
class _Task:
    label: str
    total: int
    done: int = 0


def _progress_line(tasks: list[_Task]) -> str:
    """A line with the outermost task's count, and the share that is done of the innermost task."""
    outer, inner = tasks[0], tasks[-1]
    line = f"{outer.label}: {outer.done:,} of {outer.total:,}"
    return line if inner is outer else f"{line} ({inner.label}: {inner.done / inner.total:.0%})"


class ProgressDisplay:
    """Shows bars on a terminal, and an occasional line in a log. Quick work shows nothing."""

    def __init__(self) -> None:
        self._began = self._printed = time.monotonic()
        self._bars: Progress | None = None
        self._tasks: list[_Task] = []  # those under way in a log, outermost first

    @contextmanager
    def __call__(self, label: str, total: int) -> Iterator[Advance]:
        """Show one task's progress. The block gets a function to call with the steps that it has done."""
        if not total:
            yield lambda steps: None
        elif sys.stderr.isatty():
            yield from self._bar(label, total)
        else:
            yield from self._lines(label, total)

    def _lines(self, label: str, total: int) -> Iterator[Advance]:
        task = _Task(label, total)

        def advance(steps: int) -> None:
            task.done += steps
            if time.monotonic() - self._printed > _LINE_EVERY:
                self._printed = time.monotonic()
                print(_progress_line(self._tasks), file=sys.stderr, flush=True)

        self._tasks.append(task)
        try:
            yield advance
        finally:
            self._tasks.remove(task)

    def _bar(self, label: str, total: int) -> Iterator[Advance]:
        from rich.console import Console
        from rich.progress import Progress

        bars = self._bars = self._bars or Progress(
            console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        task = bars.add_task(label, total=total)

        def advance(steps: int) -> None:
            bars.advance(task, steps)
            if time.monotonic() - self._began > _BAR_AFTER:
                bars.start()

        try:
            yield advance
        finally:
            bars.remove_task(task)
            if not bars.tasks and bars.live.is_started:
                bars.stop()
