"""Reading a study's database: its ratings, and what became of each rater."""

import json
import time
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

from manyref.study.database import connect
from manyref.study.groups import Group, group_of
from manyref.study.wording import read_wording


class Status(StrEnum):
    """The state of a rater's visit. The first four states end the visit, and never change."""

    FINISHED = "finished"
    FAILED = "failed"  # failed too many attention checks
    STOPPED = "stopped"
    WITHDREW = "withdrew"  # stopped, and had the ratings deleted
    WORKING = "working"
    IDLE = "idle"  # has sent nothing for longer than `lease_minutes`


class Rater(NamedTuple):
    """One person's visit to the study. Times are in seconds since the epoch."""

    id: int
    participant: str | None
    status: Status
    groups: int  # the number that the rater has finished
    checks: int  # the number of attention checks shown
    failed: int
    excluded: bool  # whether failed checks keep the ratings out of the analysis
    consented: float
    last_seen: float

    @property
    def is_active(self) -> bool:
        """Whether the visit has not ended yet."""
        return self.status in (Status.WORKING, Status.IDLE)


class Rating(NamedTuple):
    """One number that a rater gave."""

    rater: int
    group: Group
    option: int
    criterion: str
    value: float
    excluded: bool


_RATERS = """
SELECT id, participant, outcome, failed, consented,
    (SELECT count(group_id) FROM tasks WHERE rater = raters.id AND done),
    (SELECT count(passed) FROM answers JOIN tasks ON tasks.id = task WHERE rater = raters.id),
    (SELECT max(time) FROM answers JOIN tasks ON tasks.id = task WHERE rater = raters.id)
FROM raters
"""


class Records:
    """Reads a study's database. Only one thread may use it at a time."""

    def __init__(self, folder: Path) -> None:
        self.wording = read_wording(folder)
        self._db = connect(folder / "ratings.sqlite", self.wording.max_failed_checks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def _number(self, query: str, *values: Any) -> int | None:
        """Run a query for one number, and return None if it finds no row."""
        rows = self._db.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    @property
    def simulated(self) -> bool:
        """Whether the ratings come from simulated raters."""
        return bool(self._number("SELECT 1 FROM facts WHERE name = 'simulated'"))

    def ratings(self) -> list[Rating]:
        """Return every rating except those of the practice item, in the order of the raters' tasks."""
        rows = self._db.execute(
            "SELECT rater, group_id, criterion, ratings, failed > ? FROM answers "
            "JOIN tasks ON tasks.id = task JOIN raters ON raters.id = rater "
            "WHERE group_id NOTNULL ORDER BY task, answers.rowid",
            (self.wording.max_failed_checks,),
        ).fetchall()
        groups = {group.id: group for group in self.given_out()}
        return [
            Rating(rater, groups[group], option, criterion, value, bool(excluded))
            for rater, group, criterion, values, excluded in rows
            for option, value in enumerate(json.loads(values))
        ]

    def given_out(self) -> list[Group]:
        """Return the groups that any rater has been shown."""
        query = "SELECT content FROM groups WHERE id IN (SELECT group_id FROM tasks)"
        return [group_of(json.loads(content)) for (content,) in self._db.execute(query).fetchall()]

    def raters(self) -> list[Rater]:
        """Return everyone who has given consent."""
        return [self._rater_of(row) for row in self._db.execute(_RATERS).fetchall()]

    def rater(self, rater: int) -> Rater:
        """Return the rater who has this number."""
        return self._rater_of(self._db.execute(_RATERS + "WHERE id = ?", (rater,)).fetchall()[0])

    def _rater_of(self, row: tuple[Any, ...]) -> Rater:
        number, participant, outcome, failed, consented, groups, checks, answered = row
        last_seen, excluded = answered or consented, failed > self.wording.max_failed_checks
        if outcome:
            status = Status(outcome)
        elif excluded:
            status = Status.FAILED
        elif time.time() - last_seen < 60 * self.wording.lease_minutes:
            status = Status.WORKING
        else:
            status = Status.IDLE
        return Rater(
            number, participant, status, groups, checks, failed, excluded, consented, last_seen
        )

    def raters_of_groups(self) -> list[int]:
        """Count the raters who have finished each open group, without those who failed their checks."""
        rows = self._db.execute(
            "SELECT (SELECT count(*) FROM tasks JOIN raters ON raters.id = rater "
            "WHERE group_id = groups.id AND done AND failed <= ?) FROM groups WHERE open",
            (self.wording.max_failed_checks,),
        ).fetchall()
        return [count for (count,) in rows]
