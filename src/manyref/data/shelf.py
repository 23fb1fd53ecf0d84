"""Keeping the values of a large run in a temporary file, so that memory does not grow with them."""

import functools
import mmap
import pickle
import tempfile
import weakref
from collections.abc import Iterable
from itertools import islice
from typing import IO, Any, TypeVar

import numpy as np

from manyref.data.series import BLOCK, Places, Series
from manyref.stats.types import Ints
from manyref.text.arrays import offsets_of

ROOM = 1_000_000  # values that a shelf keeps in memory
_PAGE = 64  # values that are stored together. Reading one value reads its whole page

_T = TypeVar("_T")


class Shelf:
    """Makes series of values. The first `room` values stay in memory, and the rest go to its file.

    The file has no name, and only its owner can read it. It is deleted with its last series.
    """

    def __init__(self, room: float | None = None) -> None:
        self._room = ROOM if room is None else room

    @functools.cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def keep(self, values: list[_T]) -> Series[_T]:
        """A series of a list that is not too long to hold at once."""
        self._room -= len(values)
        if self._room >= 0 or not values:
            return Series.of(values)
        pages = [pickle.dumps(values[n : n + _PAGE]) for n in range(0, len(values), _PAGE)]
        offsets = self._file.tell() + offsets_of(list(map(len, pages)))
        try:
            self._file.write(b"".join(pages))
            self._file.flush()
        except OSError as error:
            remedy = "A large run needs room there; TMPDIR names another folder."
            raise OSError(
                error.errno, f"{error.strerror}. {remedy}", tempfile.gettempdir()
            ) from error
        return _Shelved(self, offsets, len(values))

    def keep_all(self, values: Iterable[_T]) -> Series[_T]:
        """A series of any number of values."""
        rest = iter(values)
        return Series.joined(list(map(self.keep, iter(lambda: list(islice(rest, BLOCK)), []))))

    def read(self, starts: Ints, ends: Ints) -> list[Any]:
        """The values of some pages. A mapping has no position, so threads need no lock."""
        values: list[Any] = []
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
                values += pickle.loads(content[start:end])
        return values


class _Shelved(Series[_T]):
    def __init__(self, shelf: Shelf, offsets: Ints, count: int) -> None:
        self._shelf, self._offsets, self._count = shelf, offsets, count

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
        values = self._shelf.read(self._offsets[pages], self._offsets[pages + 1])
        return Series.of(values).fetch(wanted)

    def __reduce__(self) -> tuple[Any, ...]:
        return Series.of, (list(self),)
