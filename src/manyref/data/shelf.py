"""Keeping the values of a large run in a temporary file, so that memory does not grow with them."""

import functools
import mmap
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, islice, pairwise
from typing import IO, Any, Generic, TypeVar

import numpy as np

from manyref.data.series import BLOCK, Places, Series
from manyref.stats.types import Ints

ROOM = 1_000_000  # values that a shelf keeps in memory
_PAGE = 16  # values that are stored together. Reading one value reads its whole page

_T = TypeVar("_T")


class Shelf:
    """Stores series. The first `room` values stay in memory, and the rest go to a temporary file.

    The file has no name, and only its owner can read it. It is deleted when none of the series is
    in use any more.
    """

    def __init__(self, room: float | None = None) -> None:
        self._room = ROOM if room is None else room

    @functools.cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def keep(self, values: Iterable[_T]) -> Series[_T]:
        """Store any number of values, and return them as a series."""
        writer: Writer[_T] = Writer(self)
        rest = iter(values)
        while block := list(islice(rest, BLOCK)):
            writer.extend(block)
        return writer.series()

    def has_room_for(self, count: int) -> bool:
        """Reserve memory for `count` values, if there is room. After one refusal, all are refused."""
        self._room -= count
        return self._room >= 0

    def write(self, pages: Sequence[list[Any]]) -> list[int]:
        """Append pages to the file, and return the offsets at which each starts and the last ends."""
        contents = list(map(pickle.dumps, pages))
        offsets = list(accumulate(map(len, contents), initial=self._file.tell()))
        try:
            self._file.write(b"".join(contents))
            self._file.flush()
        except OSError as error:
            remedy = "A large run needs room there; TMPDIR names another folder."
            raise OSError(
                error.errno, f"{error.strerror}. {remedy}", tempfile.gettempdir()
            ) from error
        return offsets

    def read(self, spans: Ints) -> list[Any]:
        """Read the values of some pages. `spans` has each page's start and end, (pages, 2)."""
        values: list[Any] = []
        # Unlike seeking and reading, a mapping needs no lock between threads.
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            for start, end in spans.tolist():
                values += pickle.loads(content[start:end])
        return values


class Writer(Generic[_T]):
    """Stores one series on a shelf, a block of values at a time. Writers may share a shelf."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._in_memory: list[_T] = []
        self._waiting: list[_T] = []  # values that are too few to fill a page
        self._spans, self._stored = array("q"), 0

    def extend(self, values: Sequence[_T]) -> None:
        """Add some values to the end of the series."""
        if self._shelf.has_room_for(len(values)):
            self._in_memory += values
        else:
            self._waiting += values
            self._store(len(self._waiting) // _PAGE * _PAGE)

    def series(self) -> Series[_T]:
        """Finish the series, and return it."""
        if not self._stored and not self._waiting:
            return Series.of(self._in_memory)
        self._store(len(self._waiting))
        stored: Series[_T] = _Stored(self._shelf, np.reshape(self._spans, (-1, 2)), self._stored)
        return Series.joined([Series.of(self._in_memory), stored]) if self._in_memory else stored

    def _store(self, count: int) -> None:
        pages = [self._waiting[start : start + _PAGE] for start in range(0, count, _PAGE)]
        self._spans.extend(chain.from_iterable(pairwise(self._shelf.write(pages))))
        self._stored += count
        del self._waiting[:count]


class _Stored(Series[_T]):
    def __init__(self, shelf: Shelf, spans: Ints, count: int) -> None:
        self._shelf, self._spans, self._count = shelf, spans, count

    def __len__(self) -> int:
        return self._count

    def fetch(self, at: Places) -> list[_T]:
        wanted: Places
        if isinstance(at, range):
            pages = np.arange(at.start // _PAGE, (at.stop + _PAGE - 1) // _PAGE)
            wanted = range(at.start % _PAGE, at.start % _PAGE + len(at))
        else:
            pages, page_of = np.unique(at // _PAGE, return_inverse=True)
            wanted = page_of * _PAGE + at % _PAGE
        return Series.of(self._shelf.read(self._spans[pages])).fetch(wanted)

    def __reduce__(self) -> tuple[Any, ...]:
        return Series.of, (list(self),)
