"""What a study has stored stays whole.

released_study.zip holds a study that manyref 0.1.0 served until it was killed, so all its ratings
are in ratings.sqlite-wal. Its folder `expected` holds what that version exported and reported.
"""

import json
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from manyref.study.database import VERSION
from manyref.study.site.server import study_app
from tests.studies import (
    client_for,
    filled_form,
    finish,
    make_study,
    raters_in,
    ratings_in,
    serving,
    start,
)


@pytest.fixture
def released(write):
    shutil.unpack_archive(Path(__file__).with_name("released_study.zip"))
    return Path("study")


def answers_in_a_copy(folder):
    """How many screens' answers ratings.sqlite holds with no other file beside it."""
    copy = shutil.copy(folder / "ratings.sqlite", folder.parent / "copy.sqlite")
    with closing(sqlite3.connect(copy)) as database:
        return database.execute("SELECT count(*) FROM answers").fetchone()[0]


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_file_itself_holds_every_acknowledged_rating(tmp_path, ending):
    folder = make_study(tmp_path / "study")
    with serving("study", "serve", folder, ending=ending) as url:
        html = start(client := client_for(url))
        for sent in range(1, 6):
            html = client.post("rate", data=filled_form(html)).text
            assert answers_in_a_copy(folder) == sent
    assert answers_in_a_copy(folder) == 5
    assert [path.name for path in folder.glob("ratings.*")] == ["ratings.sqlite"]

    (folder / "groups.jsonl").write_text("")  # the rater keeps the group that was given out
    restarted = TestClient(study_app(folder), cookies=dict(client.cookies))
    assert "question 3 of 3" in restarted.get("rate").text


def test_a_released_study_opens_whole(released, cli):
    cli("study", "export", released)
    for name in ("ratings.csv", "benchmark.jsonl"):
        assert (released / name).read_bytes() == Path("expected", name).read_bytes()
    report = json.loads(cli("study", "report", released, "--json").out)
    expected = json.loads(Path("expected/report.json").read_text())
    expected["finding"] = expected["finding"].replace(
        "the published finding", "the finding of Fang and Jiang (2022)"
    )
    for key in ("raters", "excluded", "checks", "failed_checks", "holds", "finding"):
        assert report[key] == expected[key]
    assert report["agreement"]["overall"] == pytest.approx(expected["agreement"]["overall"])
    assert answers_in_a_copy(released) > 60


def test_a_released_database_without_its_log_is_left_for_the_log_to_return(released, cli):
    log = (released / "ratings.sqlite-wal").rename("elsewhere")
    assert "ratings.sqlite-wal" in cli("study", "export", released, status=2).err
    log.replace(released / "ratings.sqlite-wal")
    cli("study", "export", released)
    assert (released / "ratings.csv").read_bytes() == Path("expected/ratings.csv").read_bytes()


def test_a_released_study_goes_on(released, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 4e9)  # long after its last rating
    before = ratings_in(released)
    statuses = {rater.participant: rater.status for rater in raters_in(released)}
    finished = dict.fromkeys(("first", "second", "third"), "finished")
    assert statuses == {"careless": "failed", **finished, "halfway": "idle"}
    cookies = json.loads(Path("expected/cookies.json").read_text())
    client = TestClient(study_app(released), cookies=cookies)
    assert filled_form(html := client.get("/").text)
    assert "Thank you" in finish(client, html)
    after = ratings_in(released)
    assert len(after) > len(before)
    assert all(rating in after for rating in before)


def test_a_newer_database_is_refused(released, cli):
    with closing(sqlite3.connect(released / "ratings.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {VERSION + 1}")
    assert "newer manyref" in cli("study", "export", released, status=2).err
