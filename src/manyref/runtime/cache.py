"""Keeping costly scores on disk, as hashes and numbers. If the cache fails, a run is only slower."""

import hashlib
import os
import sqlite3
import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from manyref.runtime.errors import InputError
from manyref.runtime.files import cache_folder

_DEFAULT_MEGABYTES = 1000
_OVERHEAD = 88  # bytes per entry beside its content: the key, the index and slack
_CHECKSUM = 4  # bytes at the end of an entry


def cache_file() -> Path:
    """The path of the database. Its name carries the format's version."""
    return cache_folder() / "scores-1.sqlite"


def capacity() -> int:
    """The bytes that MANYREF_CACHE_MB allows. At 0 the cache is off."""
    typed = os.environ.get("MANYREF_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    try:
        return max(0, int(float(typed) * 1e6))
    except (ValueError, OverflowError):
        raise InputError(
            f"MANYREF_CACHE_MB is {typed!r}. Set it to a number; 0 turns it off."
        ) from None


def key_of(content: object) -> bytes:
    """Hash everything that some scores depend on: texts, numbers, and tuples or lists of them."""
    return hashlib.blake2b(ascii(content).encode(), digest_size=16).digest()


def lookup(keys: Sequence[bytes]) -> dict[bytes, Sequence[float]]:
    """The scores stored under some keys. A missing or damaged entry is left out."""
    found: dict[bytes, Sequence[float]] = {}
    with _failures_ignored(), _database() as database:
        for key in keys:
            for (entry,) in database.execute("SELECT entry FROM scores WHERE key = ?", (key,)):
                if isinstance(entry, bytes) and entry == _sealed(key, entry[:-_CHECKSUM]):
                    found[key] = array("d", entry[:-_CHECKSUM])
    return found


def store(entries: Mapping[bytes, Sequence[float]]) -> None:
    """Add entries, each a few numbers, and drop the oldest beyond the capacity.

    A row's id is the number of bytes ever stored before it, so the oldest are a range of ids.
    """
    sealed = [(key, _sealed(key, array("d", scores).tobytes())) for key, scores in entries.items()]
    with _failures_ignored(), _database() as database:
        database.execute("BEGIN IMMEDIATE")
        last = "SELECT rowid + length(entry) FROM scores ORDER BY rowid DESC LIMIT 1"
        (end,) = database.execute(last).fetchone() or (0,)
        rows, end = [], end + _OVERHEAD
        for key, entry in sealed:
            rows.append((end, key, entry))
            end += len(entry) + _OVERHEAD
        oldest = end - capacity()
        database.execute("DELETE FROM scores WHERE rowid < ?", (oldest,))
        database.executemany(
            "INSERT OR REPLACE INTO scores (rowid, key, entry) VALUES (?, ?, ?)",
            (row for row in rows if row[0] >= oldest),
        )


def clear() -> None:
    """Remove every cached score."""
    for suffix in ("", "-journal"):
        Path(f"{cache_file()}{suffix}").unlink(missing_ok=True)


def _sealed(key: bytes, content: bytes) -> bytes:
    return content + zlib.crc32(key + content).to_bytes(_CHECKSUM, "little")


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_file(), timeout=30)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB UNIQUE, entry BLOB)")
        yield database


@contextmanager
def _failures_ignored() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError):  # read-only, full or busy
        pass
    except sqlite3.DatabaseError:  # corrupt
        with suppress(OSError):
            clear()
