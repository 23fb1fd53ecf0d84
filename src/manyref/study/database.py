"""The tables of ratings.sqlite, and the upgrade of a database that an older manyref wrote."""

import sqlite3
from pathlib import Path

from manyref.runtime.errors import InputError

VERSION = 2

_CREATE_VERSION_1 = """
CREATE TABLE facts (name TEXT PRIMARY KEY);
-- A group stays as it was rated, even when a later groups.jsonl drops it.
CREATE TABLE groups (id TEXT PRIMARY KEY, example TEXT, content TEXT, open INTEGER);
CREATE TABLE raters (
    id INTEGER PRIMARY KEY, participant TEXT UNIQUE, origin TEXT, consented REAL,
    failed INTEGER DEFAULT 0
);
CREATE TABLE visits (token_hash TEXT PRIMARY KEY, rater INTEGER);
-- The practice item is a task without a group.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY, rater INTEGER, group_id TEXT, seed INTEGER, checked INTEGER,
    lease REAL, done INTEGER DEFAULT 0, UNIQUE (rater, group_id)
);
CREATE INDEX tasks_by_group ON tasks (group_id);
-- Ratings are a JSON list in the order of the group's options. `passed` is NULL without a check.
CREATE TABLE answers (
    task INTEGER, criterion TEXT, ratings TEXT, passed INTEGER, time REAL,
    PRIMARY KEY (task, criterion)
);
"""
# `outcome` is how a visit ended, and NULL until it does. Version 1 did not record that, but it
# gave a rater a new task until there was none left to give.
_UPGRADE_TO_VERSION_2 = """
ALTER TABLE raters ADD COLUMN outcome TEXT;
UPDATE raters SET outcome = iif(failed > {max_failed_checks:d}, 'failed', 'finished')
WHERE id IN (SELECT rater FROM tasks WHERE group_id NOTNULL)
    AND id NOT IN (SELECT rater FROM tasks WHERE NOT done);
"""


def connect(path: Path, max_failed_checks: int) -> sqlite3.Connection:
    """Open or create the database, and upgrade it to the current version.

    Every commit goes into the file itself and not into a log beside it, so a copy of it is
    complete.
    """
    path.touch(mode=0o600)
    database = sqlite3.connect(path, timeout=10, check_same_thread=False)
    try:
        _make_ready(database, path, max_failed_checks)
    except InputError:
        database.close()
        raise
    except sqlite3.DatabaseError as error:
        database.close()
        raise InputError(f"cannot open {path}: {error}. It is left as it is.") from error
    return database


def _make_ready(database: sqlite3.Connection, path: Path, max_failed_checks: int) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    (journal,) = database.execute("PRAGMA journal_mode").fetchone()
    if version > VERSION:
        raise InputError(f"{path} was made by a newer manyref. Upgrade to open it.")
    if version == 0 and journal == "wal":
        raise InputError(f"{path} is empty without {path}-wal. Put that file back beside it.")
    # Version 1 kept a write-ahead log. Changing the mode moves its contents into the file.
    database.executescript("PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA;")
    steps = [_CREATE_VERSION_1, _UPGRADE_TO_VERSION_2.format(max_failed_checks=max_failed_checks)]
    if due := "".join(steps[version:]):
        database.executescript(f"BEGIN; {due} PRAGMA user_version = {VERSION}; COMMIT;")
