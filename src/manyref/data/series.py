"""A series holds one value per row, and makes Python objects only of the rows that are asked for.

Picking rows, joining series and mapping a function over them all give views. Reading a view in
blocks therefore needs the memory of one block, however many rows there are.
"""

import bisect
import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, Self, TypeVar, overload

import numpy as np

from manyref.data.keys import NOTHING, in_turn, key_of, keys_of
from manyref.stats.types import Bools, Floats, Hashes, Ints
from manyref.text.arrays import lengths_of, offsets_of

BLOCK = 2048  # rows that are made into objects at a time

Places = range | Ints  # positions of rows. A range must have the step 1
_T = TypeVar("_T", covariant=True)
_Result = TypeVar("_Result")


class Series(Sequence[_T]):
    """A read-only sequence with one value per row. A slice of a series is a list."""

    @abstractmethod
    def fetch(self, at: Places) -> list[_T]:
        """Make a list of the values at some positions."""

    @staticmethod
    def of(values: list[_Result] | range) -> "Series[_Result]":
        """A series that reads from a list or a range."""
        return _Listed(values)

    @staticmethod
    def of_numbers(values: Floats) -> "Series[float | None]":
        """A series that reads from an array, (rows,), and gives None for NaN."""
        return _Numbers(values)

    @staticmethod
    def same(value: _Result, count: int) -> "Series[_Result]":
        """A series with one value in every row."""
        return _Same(value, count)

    @staticmethod
    def joined(parts: Sequence["Series[_Result]"]) -> "Series[_Result]":
        """A series of the rows of each part in turn."""
        parts = [part for part in parts if len(part)]
        views = [part for part in parts if isinstance(part, _Taken)]
        # Scattered views of one series become one view, which is quicker to read across.
        are_scattered = len(views) == len(parts) > 1 and not isinstance(views[0].at, range)
        if are_scattered and all(view.whole is views[0].whole for view in views):
            return views[0].whole.take(np.concatenate([view.at for view in views]))
        return parts[0] if len(parts) == 1 else _Joined(parts)

    def take(self, at: Places) -> Self:
        """A view of the rows at some positions, in the order given."""
        at = simplified(at)
        return self if isinstance(at, range) and len(at) == len(self) else self._take(at)

    def _take(self, at: Places) -> Any:
        return _Taken(self, at)

    def map(self, function: Callable[..., _Result], *others: "Series[Any]") -> "Series[_Result]":
        """A view that holds `function(value, *values of the others)` for each row."""
        return _Mapped(function, [self, *others])

    def replaced(self, where: Bools, other: "Series[_T]") -> "Series[_T]":
        """A view that has the values of `other` in the rows that the mask `where` picks."""
        if where.all() or not where.any():
            return other if where.any() else self
        rows = np.arange(len(self))
        return Series.joined([self, other]).take(np.where(where, rows + len(self), rows))

    @functools.cached_property
    def _own_keys(self) -> Hashes:
        return keys_of(self, len(self))

    @property
    def keys(self) -> Hashes:
        """A hash of each row's value, (rows,), for the array operations in `keys`."""
        return self._own_keys

    @property
    def filled(self) -> Bools:
        """Whether each row holds something other than None, (rows,)."""
        filled: Bools = self.keys != NOTHING
        return filled

    def __getstate__(self) -> dict[str, Any]:
        # Another process hashes differently, so it must make its own keys.
        return {name: value for name, value in vars(self).items() if name != "_own_keys"}

    def blocks(self) -> Iterator[list[_T]]:
        """Yield all the values, as one list per block of rows."""
        rows = range(len(self))
        return (self.fetch(rows[start : start + BLOCK]) for start in rows[::BLOCK])

    def __iter__(self) -> Iterator[_T]:
        return chain.from_iterable(self.blocks())

    @overload
    def __getitem__(self, at: int) -> _T: ...
    @overload
    def __getitem__(self, at: slice) -> list[_T]: ...
    def __getitem__(self, at: int | slice) -> _T | list[_T]:
        rows = range(len(self))[at]
        if isinstance(rows, int):
            return self.fetch(range(rows, rows + 1))[0]
        return self.fetch(rows if rows.step == 1 else np.array(rows, dtype=np.int64))


def simplified(at: Places) -> Places:
    """The positions as a range if they are consecutive, and otherwise unchanged."""
    if isinstance(at, range) or not len(at) or at[-1] - at[0] != len(at) - 1:
        return at
    return range(at[0], at[-1] + 1) if (at[1:] > at[:-1]).all() else at


def as_index(at: Places) -> slice | Ints:
    """The positions as an index of an array. A range becomes a slice, which makes no copy."""
    return slice(at.start, at.stop) if isinstance(at, range) else at


class _Listed(Series[Any]):
    def __init__(self, values: list[Any] | range) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def fetch(self, at: Places) -> list[Any]:
        if not isinstance(at, range):
            return list(map(self._values.__getitem__, at.tolist()))
        part = self._values[at.start : at.stop]
        return part if isinstance(part, list) else list(part)


class _Numbers(Series[float | None]):
    def __init__(self, values: Floats) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def fetch(self, at: Places) -> list[float | None]:
        values = self._values[as_index(at)]
        numbers = values.astype(object)
        numbers[np.isnan(values)] = None
        return list(numbers.tolist())


class _Same(Series[_T]):
    def __init__(self, value: _T, count: int) -> None:
        self._value, self._count = value, count

    def __len__(self) -> int:
        return self._count

    def fetch(self, at: Places) -> list[_T]:
        return [self._value] * len(at)

    def _take(self, at: Places) -> Series[_T]:
        return _Same(self._value, len(at))

    @property
    def keys(self) -> Hashes:
        return np.full(self._count, key_of(self._value))


class _Taken(Series[_T]):
    def __init__(self, whole: Series[_T], at: Places) -> None:
        self.whole, self.at = whole, at

    def __len__(self) -> int:
        return len(self.at)

    def fetch(self, at: Places) -> list[_T]:
        return self.whole.fetch(self._in_whole(at))

    def _take(self, at: Places) -> Series[_T]:
        return self.whole.take(self._in_whole(at))

    def _in_whole(self, at: Places) -> Places:
        if isinstance(at, range):
            return self.at[at.start : at.stop]
        return at + self.at.start if isinstance(self.at, range) else self.at[at]

    @property
    def keys(self) -> Hashes:
        return self.whole.keys[as_index(self.at)]


class _Mapped(Series[_T]):
    def __init__(self, function: Callable[..., _T], arguments: list[Series[Any]]) -> None:
        self._function, self._arguments = function, arguments

    def __len__(self) -> int:
        return len(self._arguments[0])

    def fetch(self, at: Places) -> list[_T]:
        return list(map(self._function, *(series.fetch(at) for series in self._arguments)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Listed, (list(self),)  # the function may be one that cannot be pickled


class _Joined(Series[_T]):
    def __init__(self, parts: Sequence[Series[_T]]) -> None:
        self._parts, self._starts = parts, list(accumulate(map(len, parts), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def fetch(self, at: Places) -> list[_T]:
        values: list[_T] = []
        if isinstance(at, range):
            for part, rows in self._overlaps(at):
                values += part.fetch(rows)
            return values
        owners = np.searchsorted(self._starts, at, side="right") - 1
        order, offsets = in_turn(owners)
        for n in np.flatnonzero(lengths_of(offsets)).tolist():
            values += self._parts[n].fetch(at[order[offsets[n] : offsets[n + 1]]] - self._starts[n])
        is_in_order = isinstance(simplified(order), range)
        return values if is_in_order else _Listed(values).fetch(order.argsort())

    def _take(self, at: Places) -> Series[_T]:
        if not isinstance(at, range):
            return _Taken(self, at)
        return Series.joined([part.take(rows) for part, rows in self._overlaps(at)])

    def _overlaps(self, at: range) -> Iterator[tuple[Series[_T], range]]:
        """Yield each part that holds some of the rows, with the rows' positions in that part."""
        first = bisect.bisect_right(self._starts, at.start) - 1
        for n in range(first, bisect.bisect_left(self._starts, at.stop)):
            start, end = self._starts[n], self._starts[n + 1]
            yield self._parts[n], range(max(at.start, start) - start, min(at.stop, end) - start)

    @property
    def keys(self) -> Hashes:
        return np.concatenate([keys_of([], 0), *(part.keys for part in self._parts)])


class Grouped(Series[tuple[_T, ...]]):
    """A tuple of values per row: row i holds `items[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, items: Series[_T], offsets: Ints) -> None:
        self.items, self.offsets = items, offsets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Ints:
        """The number of items in each row, (rows,)."""
        return lengths_of(self.offsets)

    def fetch(self, at: Places) -> list[tuple[_T, ...]]:
        """Make a tuple of the items of each row at some positions."""
        places, offsets = self.locate(at)
        items = tuple(self.items.fetch(places))
        return [items[start:end] for start, end in pairwise(offsets.tolist())]

    def locate(self, at: Places) -> tuple[Places, Ints]:
        """The positions of some rows' items, and the offsets that divide those into the rows."""
        if isinstance(at, range):
            offsets = self.offsets[at.start : at.start + len(at) + 1]
            return range(offsets[0], offsets[-1]), offsets - offsets[0]
        starts = self.offsets[at]
        sizes = self.offsets[at + 1] - starts
        offsets = offsets_of(sizes)
        return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes), offsets
