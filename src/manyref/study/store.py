"""A study's database. Each write is on disk before it returns."""

import hashlib
import json
import random
import secrets
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from manyref.runtime.errors import InputError
from manyref.study.groups import OptionGroup
from manyref.study.wording import Wording

VERSION = 1
_PRIME = 2**31 - 1  # for a random order of rows, since SQLite's own takes no seed
_SCHEMA = f"""
BEGIN;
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
PRAGMA user_version = {VERSION};
COMMIT;
"""
# The raters that a group has, or is about to have.
_TAKEN = """(
    SELECT count(*) FROM tasks JOIN raters ON raters.id = rater
    WHERE group_id = groups.id AND (done OR lease > :now) AND failed <= :failures
)"""


class Task(NamedTuple):
    """One rater's work on one group, or on the practice item. `number` is 0 for practice."""

    id: int
    group: OptionGroup | None
    seed: int
    checked: bool
    number: int
    criterion: str  # the next one to rate


class Rating(NamedTuple):
    """One number that a rater gave."""

    rater: int
    group: OptionGroup
    option: int
    criterion: str
    value: float
    excluded: bool


class Store:
    """Raters, their tasks and their answers. One thread uses it at a time."""

    def __init__(self, folder: Path, wording: Wording, seed: int | None = None) -> None:
        """With a `seed`, tasks are assigned the same way every time."""
        self._rng = random.Random(seed)
        self.wording, path = wording, folder / "ratings.sqlite"
        path.touch(mode=0o600)
        self._db = sqlite3.connect(path, timeout=10, check_same_thread=False)
        try:
            version = self._one("PRAGMA user_version")
            if version > VERSION:
                raise InputError(f"{path} was made by a newer manyref. Upgrade to open it.")
            if not version and self._one("PRAGMA journal_mode") == "wal":
                self._db.close()
                raise InputError(
                    f"{path} is empty without {path}-wal. Put that file back beside it."
                )
            # This takes in any write-ahead log, and from now on the file itself holds every commit.
            self._db.executescript(
                "PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL;"
                + ("" if version else _SCHEMA)
            )
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot open {path}: {error}. It is left as it is.") from error

    def _one(self, query: str, *values: Any) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def close(self) -> None:
        """Let go of the file."""
        self._db.close()

    @property
    def simulated(self) -> bool:
        """Whether the ratings come from simulated raters."""
        return bool(self._one("SELECT 1 FROM facts WHERE name = 'simulated'"))

    def open_groups(self, groups: Iterable[OptionGroup], simulated: bool = False) -> None:
        """Make these the groups that new tasks come from."""
        with self._db as db:
            db.execute("UPDATE groups SET open = 0")
            db.executemany(
                "INSERT INTO groups VALUES (?, ?, ?, 1) ON CONFLICT (id) DO UPDATE SET open = 1, "
                "content = iif(EXISTS (SELECT 1 FROM tasks WHERE group_id = groups.id), content, excluded.content)",
                [(group.id, group.example, json.dumps(group.to_row())) for group in groups],
            )
            if simulated:
                db.execute("INSERT INTO facts VALUES ('simulated')")
                db.commit()
                db.execute("PRAGMA synchronous = OFF")

    def enrol(self, participant: str | None = None, origin: dict[str, str] | None = None) -> str:
        """Record consent, and give a token for the visit. A known participant resumes."""
        token = secrets.token_urlsafe(24)
        with self._db as db:
            rater = (
                self.participant(participant)
                or db.execute(
                    "INSERT INTO raters (participant, origin, consented) VALUES (?, ?, ?)",
                    (participant, json.dumps(origin or {}), time.time()),
                ).lastrowid
            )
            db.execute("INSERT INTO visits VALUES (?, ?)", (_hashed(token), rater))
        return token

    def participant(self, participant: str | None) -> int | None:
        """The rater who has this participant id."""
        rater: int | None = self._one("SELECT id FROM raters WHERE participant = ?", participant)
        return rater

    def rater(self, token: str) -> int | None:
        """The rater who holds this token."""
        rater: int | None = self._one(
            "SELECT rater FROM visits WHERE token_hash = ?", _hashed(token)
        )
        return rater

    def groups_done(self, rater: int) -> int:
        """How many groups a rater has finished."""
        return int(self._one("SELECT count(group_id) FROM tasks WHERE rater = ? AND done", rater))

    def task(self, rater: int) -> Task | None:
        """The rater's open task, or a new one, or None when there is no more to do."""
        query = (
            "SELECT tasks.id, content, seed, checked FROM tasks LEFT JOIN groups ON groups.id = group_id "
            "WHERE rater = ? AND NOT done"
        )
        while found := self._db.execute(query, (rater,)).fetchone() or self._assign(rater):
            if found is True:
                continue
            task, content, seed, checked = found
            if criterion := self._unanswered(task):
                group = OptionGroup.from_row(json.loads(content)) if content else None
                return Task(
                    task,
                    group,
                    seed,
                    bool(checked),
                    self.groups_done(rater) + 1 if group else 0,
                    criterion,
                )
            with self._db as db:  # its last criterion has been removed from study.toml
                db.execute("UPDATE tasks SET done = 1 WHERE id = ?", (task,))
        return None

    def _unanswered(self, task: int) -> str | None:
        answered = {
            name
            for (name,) in self._db.execute("SELECT criterion FROM answers WHERE task = ?", (task,))
        }
        return next((name for name in self.wording.criteria if name not in answered), None)

    def _assign(self, rater: int) -> bool:
        """Lease the group that has fewest raters, if possible on a source new to this one."""
        wording, done = self.wording, self.groups_done(rater)
        if (
            done >= wording.groups_per_rater
            or self._one("SELECT failed FROM raters WHERE id = ?", rater)
            > wording.max_failed_checks
        ):
            return False
        found = self._db.execute(
            f"SELECT id, {_TAKEN} AS taken FROM groups WHERE open AND taken < :target "
            "AND id NOT IN (SELECT group_id FROM tasks WHERE rater = :rater AND group_id NOTNULL) "
            "ORDER BY taken, example IN (SELECT example FROM tasks JOIN groups ON groups.id = group_id "
            "WHERE rater = :rater), (groups.rowid * :salt + :shift) % :prime LIMIT 1",
            {
                "now": time.time(),
                "failures": wording.max_failed_checks,
                "target": wording.raters_per_group,
                "rater": rater,
                "prime": _PRIME,
                "salt": self._rng.randrange(1, _PRIME),
                "shift": self._rng.randrange(_PRIME),
            },
        ).fetchone()
        if found:
            group = found[0] if self._one("SELECT 1 FROM tasks WHERE rater = ?", rater) else None
            checked = bool(group and wording.check_every and done % wording.check_every == 0)
            with self._db as db:
                db.execute(
                    "INSERT INTO tasks (rater, group_id, seed, checked, lease) VALUES (?, ?, ?, ?, ?)",
                    (rater, group, self._rng.getrandbits(62), checked, self._lease_end()),
                )
        return bool(found)

    def _lease_end(self) -> float:
        return time.time() + 60 * self.wording.lease_minutes

    def answer(
        self, rater: int, task: Task, ratings: Sequence[float], passed: bool | None = None
    ) -> None:
        """Keep the ratings of a task's current criterion, and renew its lease."""
        with self._db as db:
            db.execute(
                "INSERT INTO answers VALUES (?, ?, ?, ?, ?)",
                (task.id, task.criterion, json.dumps(ratings), passed, time.time()),
            )
            db.execute(
                "UPDATE tasks SET lease = ?, done = ? WHERE id = ?",
                (self._lease_end(), not self._unanswered(task.id), task.id),
            )
            if passed is False:
                db.execute("UPDATE raters SET failed = failed + 1 WHERE id = ?", (rater,))

    def ratings(self) -> list[Rating]:
        """Every rating but those of the practice item."""
        groups = {
            key: OptionGroup.from_row(json.loads(content))
            for key, content in self._db.execute("SELECT id, content FROM groups")
        }
        rows = self._db.execute(
            "SELECT rater, group_id, criterion, ratings, failed > ? FROM answers JOIN tasks ON tasks.id = task "
            "JOIN raters ON raters.id = rater WHERE group_id NOTNULL ORDER BY task, answers.rowid",
            (self.wording.max_failed_checks,),
        )
        return [
            Rating(rater, groups[group], option, criterion, value, bool(excluded))
            for rater, group, criterion, values, excluded in rows
            for option, value in enumerate(json.loads(values))
        ]

    def raters(self) -> list[dict[str, Any]]:
        """For each rater: the participant id, groups finished, and checks seen and failed."""
        rows = self._db.execute(
            "SELECT id, participant, (SELECT count(group_id) FROM tasks WHERE rater = raters.id AND done), "
            "(SELECT count(passed) FROM answers JOIN tasks ON tasks.id = task WHERE rater = raters.id), "
            "failed, failed > ? FROM raters",
            (self.wording.max_failed_checks,),
        )
        return [
            dict(
                zip(
                    ("rater", "participant", "groups", "checks", "failed", "excluded"),
                    row,
                    strict=True,
                )
            )
            for row in rows
        ]

    def finished_raters(self) -> list[int]:
        """For each open group, how many raters who count have finished it."""
        settings = {"now": float("inf"), "failures": self.wording.max_failed_checks}
        return [
            count
            for (count,) in self._db.execute(f"SELECT {_TAKEN} FROM groups WHERE open", settings)
        ]


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
