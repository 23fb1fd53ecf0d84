"""Neural scores kept on disk, as hashes and numbers. A cache that fails is only a slower run."""

import os
import sqlite3
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from manyref.runtime.errors import InputError
from manyref.runtime.files import cache_folder

_DEFAULT_MEGABYTES = 1000
_ENTRY_BYTES = 100  # with its index entry and slack
_ENTRY = struct.Struct("<dI")  # a score, and a checksum of it with its key


def cache_file() -> Path:
    """The database. Its name carries the format's version."""
    return cache_folder() / "scores-1.sqlite"


def capacity() -> int:
    """How many scores fit in MANYREF_CACHE_MB. At 0 the cache is off."""
    typed = os.environ.get("MANYREF_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    try:
        return max(0, int(float(typed) * 1e6 / _ENTRY_BYTES))
    except (ValueError, OverflowError):
        raise InputError(
            f"MANYREF_CACHE_MB is {typed!r}. Set it to a number; 0 turns it off."
        ) from None


def lookup(keys: Sequence[bytes]) -> dict[bytes, float]:
    """The scores that are there, and undamaged."""
    found = {}
    with _failures_ignored(), _database() as database:
        for key in keys:
            for (entry,) in database.execute("SELECT entry FROM scores WHERE key = ?", (key,)):
                if isinstance(entry, bytes) and len(entry) == _ENTRY.size:
                    score = _ENTRY.unpack(entry)[0]
                    if entry == _pack(key, score):
                        found[key] = score
    return found


def store(scores: Mapping[bytes, float]) -> None:
    """Add scores, and drop the oldest beyond the capacity."""
    entries = [(key, _pack(key, score)) for key, score in scores.items()][-capacity() :]
    with _failures_ignored(), _database() as database:
        room = capacity() - len(entries)
        database.execute(
            "DELETE FROM scores WHERE rowid <= (SELECT max(rowid) FROM scores) - ?", (room,)
        )
        database.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?)", entries)


def clear() -> None:
    """Remove every score."""
    for suffix in ("", "-journal"):
        Path(f"{cache_file()}{suffix}").unlink(missing_ok=True)


def _pack(key: bytes, score: float) -> bytes:
    return _ENTRY.pack(score, zlib.crc32(key + struct.pack("<d", score)))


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
