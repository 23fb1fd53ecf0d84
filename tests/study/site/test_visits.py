"""Every way in which a visit can begin and end, over HTTP."""

import asyncio
import csv
import re
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from manyref.study.site import context
from manyref.study.wording import read_wording
from tests.studies import EVIL, SECRET, filled_form, finish, raters_in, ratings_in, start

CODES = {
    "completion_code": "DONE1",
    "failed_code": "FAIL2",
    "declined_code": "NO3",
    "full_code": "FULL4",
}


def past_practice(client, **origin):
    html = start(client, **origin)
    while "Practice" in html:
        html = client.post("rate", data=filled_form(html)).text
    return html


def codes_on(html):
    return [code for code in CODES.values() if code in html]


def later(monkeypatch):
    tomorrow = time.time() + 86400
    monkeypatch.setattr("time.time", lambda: tomorrow)


@pytest.mark.parametrize("with_codes", [True, False])
def test_each_ending_says_what_happens_next(site, folder, with_codes):
    codes = CODES if with_codes else {"completion_code": "DONE1"}
    browser = site(2, raters_per_group=1, check_every=1, **codes)
    refuser, careless, quitter, careful, late = (browser() for _ in range(5))
    link = re.search(r'href="(declined[^"]*)"', refuser.get("/?PROLIFIC_PID=refuser").text)[1]
    declined = refuser.get(link).text
    failed = finish(careless, start(careless, PROLIFIC_PID="careless"), attentive=False)
    start(quitter, PROLIFIC_PID="quitter")
    stopped = quitter.post("stop").text
    finished = finish(careful, start(careful, PROLIFIC_PID="careful"))
    full = late.get("/?PROLIFIC_PID=late").text

    assert "another\nnumber on 2 of 2" in failed
    assert ("This study is full" in full, "<form" in full) == (True, False)
    assert codes_on(finished) == ["DONE1"]
    for html, code in ((declined, "NO3"), (failed, "FAIL2"), (stopped, "NO3"), (full, "FULL4")):
        assert codes_on(html) == ([code] if with_codes else [])
        assert ("return your submission" in html) is not with_codes
    assert {rater.participant: rater.status for rater in raters_in(folder)} == {
        "careless": "failed",
        "quitter": "stopped",
        "careful": "finished",
    }


def test_a_study_that_fills_while_someone_reads_the_consent_keeps_nothing_of_them(site, folder):
    browser = site(1, raters_per_group=1)
    slow, quick = browser(), browser()
    assert "I agree" in slow.get("/?PROLIFIC_PID=slow").text
    start(quick)  # still at the practice item, with the only group held
    assert "is full" in slow.post("consent", data={"agree": "yes", "PROLIFIC_PID": "slow"}).text
    assert len(raters_in(folder)) == 1


def test_a_finished_rater_keeps_the_code_when_a_place_comes_free(site, monkeypatch):
    browser = site(2, raters_per_group=1, completion_code="DONE1")
    idle, eager, phone, next_day = (browser() for _ in range(4))
    start(idle)
    assert "DONE1" in finish(eager, start(eager, PROLIFIC_PID="eager"))
    assert "DONE1" in start(phone, PROLIFIC_PID="eager")  # although the study is full
    later(monkeypatch)
    for path in ("rate", "/", "/?PROLIFIC_PID=eager", "stop"):
        assert "DONE1" in eager.get(path).text
    assert "DONE1" in eager.post("stop", data={"delete": "yes"}).text
    assert "Practice" in start(next_day)  # the idle rater's lease has expired


def test_start_pressed_twice_makes_one_rater(site, folder):
    browser = site()
    first, second = browser(), browser()
    first.get("/")
    second.cookies = dict(first.cookies)  # the second request leaves before the first is answered
    pages = [client.post("consent", data={"agree": "yes"}).text for client in (first, second)]
    assert filled_form(pages[0]) == filled_form(pages[1]) != {}
    assert len(raters_in(folder)) == 1


def test_blocked_cookies_get_a_message_and_make_no_rater(site, folder):
    client = site()()
    client.cookies.jar._policy.set_allowed_domains([])
    html = start(client, PROLIFIC_PID="p1")
    assert "blocks cookies" in html
    assert 'href="./?PROLIFIC_PID=p1"' in html
    assert "were not saved" in client.post("rate", data={"rating-1": "80"}).text
    assert raters_in(folder) == []


def test_two_people_at_one_computer(site, folder):
    client = site(groups_per_rater=1)()
    assert 'href="switch"' in finish(client, start(client))
    assert "I agree" in client.post("switch").text
    past_practice(client)
    assert "Not you?" in client.get("/").text
    assert "Practice" in start(client, PROLIFIC_PID="third")
    assert [(r.participant, r.groups) for r in raters_in(folder)] == [
        (None, 1),
        (None, 0),
        ("third", 0),
    ]


@pytest.mark.parametrize(
    "unfilled", ["{{%PROLIFIC_PID%}}", "{{PROLIFIC_PID}}", "${e://Field/PROLIFIC_PID}", "", " "]
)
def test_an_unfilled_id_is_refused(site, folder, unfilled):
    client = site()()
    assert client.get(f"/?PROLIFIC_PID={unfilled}").status_code == 400
    assert "no participant id" in start(client, PROLIFIC_PID=unfilled)
    assert raters_in(folder) == []


def test_bad_numbers_save_nothing_and_an_outdated_form_says_so(site, folder):
    client = site(check_every=0)()
    form = filled_form(past_practice(client))
    for bad in ("0", "-5", "nan", "lots", "", "1e9", "1,000"):
        answer = client.post("rate", data=form | {"rating-2": bad})
        assert (answer.status_code, "Answer 2 needs" in answer.text) == (422, True)
    assert ratings_in(folder) == []
    for _ in range(2):  # a double click
        assert "question 2 of 3" in client.post("rate", data=form | {"rating-1": "12,5"}).text
    outdated = client.post("rate", data=form | {"rating-1": "99"})
    assert (outdated.status_code, "You sent 99;" in outdated.text) == (409, True)
    client.post("switch")
    start(client)
    assert "were not saved" in client.post("rate", data=form).text  # the first person's tab
    values = [rating.value for rating in ratings_in(folder)]
    assert (len(values), values.count(12.5), values.count(99)) == (3, 1, 0)


def test_a_rater_who_withdraws_is_deleted_and_replaced(site, folder):
    browser = site(1, raters_per_group=1)
    client = browser()
    client.post("rate", data=filled_form(past_practice(client)))
    assert len(ratings_in(folder)) == 3
    assert "are deleted" in client.post("stop", data={"delete": "yes"}).text
    assert ratings_in(folder) == []
    assert "Practice" in start(browser())


def test_balance_checks_and_the_researchers_pages(site, monkeypatch):
    browser = site(raters_per_group=2, groups_per_rater=4, check_every=1)
    careless, gone = browser(), browser()
    finish(careless, start(careless, PROLIFIC_PID="careless"), attentive=False)
    start(gone, PROLIFIC_PID="gone")
    later(monkeypatch)
    for n in range(3):  # 6 groups, 2 raters for each, and 4 groups for each rater
        client = browser()
        assert "Thank you" in finish(client, start(client, PROLIFIC_PID=f"person{n}"))
    assert "is full" in browser().get("/").text
    for path in ("progress", "export/ratings.csv", "export/benchmark.jsonl"):
        statuses = [
            client.get(path, auth=auth).status_code for auth in (None, ("a", "guess"), SECRET)
        ]
        assert statuses == [401, 401, 200]

    progress = client.get("progress", auth=SECRET).text
    assert "6 of 6 groups" in progress
    assert ">person0,person1,person2</textarea>" in progress
    statuses = re.findall(r'<td class="left \w+">([^<]*)</td>\n<td class="left">(\w+)', progress)
    assert statuses[:3] == [
        ("failed the checks, left out", "careless"),
        ("left without finishing", "gone"),
        ("finished", "person0"),
    ]
    exported = client.get("export/ratings.csv", auth=SECRET).text
    assert "person" not in exported + client.get("export/benchmark.jsonl", auth=SECRET).text
    rows = list(csv.DictReader(exported.lstrip("\ufeff").splitlines()))
    assert all(row["option"].startswith("'" + EVIL) for row in rows)
    counted = Counter(row["group"] for row in rows if row["excluded"] == "False")
    assert set(counted.values()) == {2 * 3 * 3}
    assert {row["rater"] for row in rows if row["excluded"] == "True"} == {"r1"}


@pytest.mark.parametrize("failing", [False, True])
def test_requests_that_share_a_commit_are_all_saved_or_all_told(site, folder, failing):
    browser = site(check_every=0)
    clients = [browser() for _ in range(4)]
    forms = [filled_form(past_practice(client)) for client in clients]
    with closing(sqlite3.connect(folder / "ratings.sqlite")) as database:
        if failing:  # as if the disk filled at the third rater's answer
            database.execute(
                f"CREATE TRIGGER disk BEFORE INSERT ON answers WHEN new.task = {forms[2]['task']} "
                "BEGIN SELECT raise(ROLLBACK, 'disk full'); END"
            )

        async def submit(client, form):
            transport = httpx.ASGITransport(client.app)
            async with httpx.AsyncClient(transport=transport, cookies=dict(client.cookies)) as own:
                return (await own.post("http://127.0.0.1/rate", data=form)).status_code

        async def together():
            return await asyncio.gather(*map(submit, clients, forms))

        # In a thread, since Playwright may hold this one's event loop.
        with ThreadPoolExecutor(1) as thread:
            statuses = thread.submit(asyncio.run, together()).result()
        acknowledged = {rater for rater, status in enumerate(statuses, 1) if status == 303}
        assert {rating.rater for rating in ratings_in(folder)} == acknowledged
        assert statuses[2] == (503 if failing else 303)
        database.execute("DROP TRIGGER IF EXISTS disk")
    for client, form in zip(clients, forms, strict=True):
        assert "question 2 of 3" in client.post("rate", data=form).text
    assert len(ratings_in(folder)) == 4 * 3


def test_limits_on_requests(site, monkeypatch):
    monkeypatch.setattr(context, "RATER_REQUESTS", 10)
    client = site()()
    start(client)
    assert client.post("rate", content=b"x" * (context.MAX_BODY + 1)).status_code == 413
    for path in ("consent", "rate", "stop", "switch"):
        assert client.post(path, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert 429 in (client.get("rate").status_code for _ in range(21))


def test_wording_that_was_saved_on_windows_is_read_alike(site, folder):
    site()
    clean, path = read_wording(folder), folder / "study.toml"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_wording(folder) == clean


def test_bad_settings_are_refused_and_risky_ones_warned_of(site, folder, cli, caplog):
    site(max_failed_checks=0, completion_code="DONE1")
    assert "two failed checks" in caplog.text
    for setting in ("standard = -1", "[criteria]", "[practice]\noptions = []", "markdown = true"):
        (folder / "study.toml").write_text(setting)
        assert re.search("cannot be|unknown setting", cli("study", "serve", folder, status=2).err)
