"""Writing a study's database: its raters, their tasks and their answers.

A task is one rater's work on one group, and has a screen for each criterion. A rater holds a task
on a lease, which lapses if the rater is idle, so that the group can go to someone else.

Nothing is on disk until `commit`, which saves either all the changes since the last one or none.
"""

import hashlib
import json
import random
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from manyref.study.groups import Group, group_of
from manyref.study.records import Rating, Records, Status

_ADD_ANSWER = "INSERT INTO answers VALUES (?, ?, ?, ?, ?)"
# The group that has the fewest raters, counting those who hold a lease on it. Among equals, one on a
# source that is new to this rater comes first.
_NEEDIEST_GROUP = """
SELECT id, (
    SELECT count(*) FROM tasks JOIN raters ON raters.id = rater
    WHERE group_id = groups.id AND (done OR lease > :now) AND failed <= :failures
) AS taken
FROM groups
WHERE open AND taken < :target
    AND id NOT IN (SELECT group_id FROM tasks WHERE rater = :rater AND group_id NOTNULL)
ORDER BY taken,
    example IN (SELECT example FROM tasks JOIN groups ON groups.id = group_id WHERE rater = :rater),
    random()
LIMIT 1
"""


class Task(NamedTuple):
    """A rater's task, at the screen of one criterion. The practice item is a task without a group."""

    id: int
    group: Group | None
    seed: int
    checked: bool  # whether one of the group's screens holds an attention check
    criterion: str


class Answer(NamedTuple):
    """What a rater gave on one screen."""

    ratings: list[float]  # in the order of the group's options
    passed: bool | None = None  # whether the attention check was passed, if there was one


class Store(Records):
    """Gives tasks to raters, and keeps their answers."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._unsaved = False

    def commit(self) -> None:
        """Put the changes on disk.

        If one change failed it undid the others too, so this then raises an error.
        """
        if self._unsaved:
            self._unsaved = False
            try:
                self._db.execute("COMMIT")
            finally:
                self._db.rollback()

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        """Add a block's changes to the open transaction. An error in the block undoes the whole transaction."""
        if not self._unsaved:
            self._db.execute("BEGIN")
            self._unsaved = True
        elif not self._db.in_transaction:
            raise sqlite3.OperationalError("an earlier change of this commit failed")
        try:
            yield self._db
        except BaseException:
            self._db.rollback()
            raise

    def open_groups(self, groups: Iterable[Group]) -> None:
        """Make these the groups that new tasks come from.

        A group that a rater has already been given keeps the content that it had then.
        """
        with self._change() as db:
            db.execute("UPDATE groups SET open = 0")
            db.executemany(
                "INSERT INTO groups VALUES (?, ?, ?, 1) ON CONFLICT (id) DO UPDATE SET open = 1, content = "
                "iif(EXISTS (SELECT 1 FROM tasks WHERE group_id = groups.id), content, excluded.content)",
                [(group.id, group.example, json.dumps(asdict(group))) for group in groups],
            )

    def add_simulated(self, ratings: Iterable[Rating]) -> None:
        """Label the study as simulated for good, and fill it with raters who have all finished."""
        now = time.time()
        with self._change() as db:
            db.execute("INSERT INTO facts VALUES ('simulated')")
            for (rater, group), of_task in groupby(ratings, lambda r: (r.rater, r.group.id)):
                db.execute(
                    "INSERT OR IGNORE INTO raters (id, consented, outcome) VALUES (?, ?, ?)",
                    (rater, now, Status.FINISHED.value),
                )
                task = db.execute(
                    "INSERT INTO tasks (rater, group_id, done) VALUES (?, ?, 1)", (rater, group)
                ).lastrowid
                for criterion, of_screen in groupby(of_task, lambda r: r.criterion):
                    values = json.dumps([rating.value for rating in of_screen])
                    db.execute(_ADD_ANSWER, (task, criterion, values, None, now))

    def holder(self, token: str) -> int | None:
        """Return the number of the rater whose browser holds this token, if there is one."""
        return self._number("SELECT rater FROM visits WHERE token_hash = ?", _hashed(token))

    def participant(self, participant: str | None) -> int | None:
        """Return the number of the rater who has this id on Prolific, if there is one."""
        return self._number("SELECT id FROM raters WHERE participant = ?", participant)

    def has_room(self) -> bool:
        """Return whether a new rater would get a group."""
        return self._neediest_group(rater=None) is not None

    def enrol(self, token: str, origin: Mapping[str, str]) -> int | None:
        """Record a visitor's consent, and return their number as a rater, or None if the study is full.

        A participant who has been here before goes on as the same rater, with the new token.
        """
        participant = origin.get("PROLIFIC_PID")
        with self._change() as db:
            if (rater := self.participant(participant)) is None:
                if (group := self._neediest_group(rater=None)) is None:
                    return None
                rater = db.execute(
                    "INSERT INTO raters (participant, origin, consented) VALUES (?, ?, ?)",
                    (participant, json.dumps(dict(origin)), time.time()),
                ).lastrowid
                assert rater is not None
                # A real group is reserved too, so that the study cannot fill during the practice.
                self._lease(rater, None)
                self._lease(rater, group)
            db.execute("INSERT INTO visits VALUES (?, ?)", (_hashed(token), rater))
        return rater

    def next_task(self, rater: int) -> Task | None:
        """Return the screen that the rater should do now, or None if nothing is left for them."""
        with self._change():
            return self._advance(rater)

    def answer(self, rater: int, task: Task, answer: Answer) -> None:
        """Keep an answer and renew the rater's lease. Then give them the next task, or end their visit."""
        with self._change() as db:
            values = json.dumps(answer.ratings)
            db.execute(_ADD_ANSWER, (task.id, task.criterion, values, answer.passed, time.time()))
            db.execute(
                "UPDATE tasks SET lease = ? WHERE rater = ? AND NOT done",
                (self._lease_end(), rater),
            )
            if answer.passed is False:
                db.execute("UPDATE raters SET failed = failed + 1 WHERE id = ?", (rater,))
            self._advance(rater)

    def answered(self, rater: int, task: str, criterion: str) -> tuple[Task, Answer] | None:
        """Find a screen that the rater has already answered, by the task and criterion that its form names."""
        rows = self._db.execute(
            "SELECT task, ratings, passed FROM answers JOIN tasks ON tasks.id = task "
            "WHERE rater = ? AND task = ? AND criterion = ?",
            (rater, task, criterion),
        ).fetchall()
        if not rows:
            return None
        number, ratings, passed = rows[0]
        answer = Answer(json.loads(ratings), None if passed is None else bool(passed))
        return self._task(number, criterion), answer

    def stop(self, rater: int, delete: bool) -> None:
        """End an open visit at the rater's wish, and `delete` the ratings if asked."""
        with self._change() as db:
            if not self.rater(rater).is_active:
                return
            self._end(rater, Status.WITHDREW if delete else Status.STOPPED)
            if delete:
                db.execute(
                    "DELETE FROM answers WHERE task IN (SELECT id FROM tasks WHERE rater = ?)",
                    (rater,),
                )
                db.execute("DELETE FROM tasks WHERE rater = ?", (rater,))

    def _advance(self, rater: int) -> Task | None:
        """Return the rater's next screen. Lease them a new group if need be, or end their visit."""
        if self._number("SELECT outcome NOTNULL FROM raters WHERE id = ?", rater):
            return None
        task, state = self._open_task(rater), self.rater(rater)
        if state.excluded:
            self._end(rater, Status.FAILED)
            return None
        if task:
            return task
        if state.groups < self.wording.groups_per_rater and (group := self._neediest_group(rater)):
            self._lease(rater, group)
            return self._open_task(rater)
        if state.groups:
            self._end(rater, Status.FINISHED)
        return None

    def _open_task(self, rater: int) -> Task | None:
        """Return the rater's first unanswered screen, and mark any task that has none left as done."""
        query = "SELECT min(id) FROM tasks WHERE rater = ? AND NOT done"
        while task := self._number(query, rater):
            rows = self._db.execute("SELECT criterion FROM answers WHERE task = ?", (task,))
            answered = {criterion for (criterion,) in rows}
            if unanswered := [name for name in self.wording.criteria if name not in answered]:
                return self._task(task, unanswered[0])
            self._db.execute("UPDATE tasks SET done = 1 WHERE id = ?", (task,))
        return None

    def _task(self, task: int, criterion: str) -> Task:
        [(content, seed, checked)] = self._db.execute(
            "SELECT content, seed, checked FROM tasks LEFT JOIN groups ON groups.id = group_id "
            "WHERE tasks.id = ?",
            (task,),
        )
        group = group_of(json.loads(content)) if content else None
        return Task(task, group, seed, bool(checked), criterion)

    def _neediest_group(self, rater: int | None) -> str | None:
        settings = {
            "now": time.time(),
            "failures": self.wording.max_failed_checks,
            "target": self.wording.raters_per_group,
            "rater": rater,
        }
        rows = self._db.execute(_NEEDIEST_GROUP, settings).fetchall()
        return rows[0][0] if rows else None

    def _lease(self, rater: int, group: str | None) -> None:
        """Give a rater a task. Its group counts as taken until the lease ends."""
        earlier = self._number("SELECT count(group_id) FROM tasks WHERE rater = ?", rater) or 0
        every = self.wording.check_every
        checked = group is not None and every > 0 and earlier % every == 0
        self._db.execute(
            "INSERT INTO tasks (rater, group_id, seed, checked, lease) VALUES (?, ?, ?, ?, ?)",
            (rater, group, random.getrandbits(62), checked, self._lease_end()),
        )

    def _lease_end(self) -> float:
        return time.time() + 60 * self.wording.lease_minutes

    def _end(self, rater: int, outcome: Status) -> None:
        self._db.execute("UPDATE raters SET outcome = ? WHERE id = ?", (outcome.value, rater))
        self._db.execute("UPDATE tasks SET lease = 0 WHERE rater = ? AND NOT done", (rater,))


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
