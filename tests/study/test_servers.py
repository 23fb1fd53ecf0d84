"""Rating a study and trying the playground: over HTTP on loopback, and in a real browser."""

import csv
import re
import sqlite3
from collections import Counter

import httpx
import pytest
from playwright.sync_api import expect

from manyref.study import server
from manyref.study.groups import read_groups
from manyref.study.store import Store
from manyref.study.wording import read_wording
from tests.studies import EVIL, filled_form, make_study, serving

SECRET = ("anyone", "the researcher's secret")


def rater(url, **origin):
    client = httpx.Client(base_url=url, follow_redirects=True, trust_env=False)
    return client, client.post("consent", data={"agree": "yes", **origin}).text


def finish(client, html, attentive=True):
    while "<form" in html:
        html = client.post("rate", data=filled_form(html, attentive)).text
    return html


def stored(folder):
    return Store(folder, read_wording(folder))


def test_a_whole_visit_by_keyboard_on_a_phone(tmp_path, page):
    folder = make_study(tmp_path / "study", groups_per_rater=2, completion_code="C0&DE")
    with serving("study", "serve", folder) as url:
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(url + "?PROLIFIC_PID=p<1>&STUDY_ID=s")
        page.get_by_label("I agree").check()
        page.keyboard.press("Enter")
        for screen in range(9):
            expect(page.locator("#step")).to_contain_text(f"question {screen % 3 + 1}")
            if screen == 4:  # the tab is closed, and the link opened on another device
                page.context.clear_cookies()
                page.goto(url + "?PROLIFIC_PID=p<1>")
                page.get_by_label("I agree").check()
                page.get_by_role("button").click()
                expect(page.locator("#step")).to_have_text("Item 1 of 2, question 2 of 3")
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
            assert page.locator("img").count() == 0
            assert not re.search(
                r"g\d|0\.\d{3}", page.inner_html("main")
            )  # no ids, scores or distances
            form = filled_form(page.content())
            page.get_by_label("Answer 1").focus()
            for key in (key for key in form if key.startswith("rating")):
                page.keyboard.type(form[key])
                page.keyboard.press("Tab")
            page.keyboard.press("Enter")
        expect(page.locator("#code")).to_have_text("C0&DE")
        assert page.get_by_role("link").get_attribute("href").endswith("complete?cc=C0%26DE")
    ratings = stored(folder).ratings()
    assert len(ratings) == 2 * 3 * 3
    assert all(rating.value == 10 * (rating.option + 1) for rating in ratings)
    assert [(r["participant"], r["checks"], r["failed"]) for r in stored(folder).raters()] == [
        ("p<1>", 1, 0)
    ]


def test_a_rating_counts_once_and_survives_kill_9_and_new_groups(tmp_path):
    folder = make_study(tmp_path / "study", check_every=0)
    with serving("study", "serve", folder) as url:
        client, html = rater(url)
        for _ in range(3):
            html = client.post("rate", data=filled_form(html)).text
        form = filled_form(html)
        for bad in ("0", "-5", "nan", "lots", "", "1e9"):
            assert client.post("rate", data=form | {"rating-2": bad}).status_code == 422
        for typed in ("12,5", "99"):
            html = client.post("rate", data=form | {"rating-1": typed}).text
    (folder / "groups.jsonl").write_text("")
    with serving("study", "serve", folder) as url:
        assert (
            httpx.get(url + "rate", cookies=client.cookies, trust_env=False).text.count(
                "question 2 of 3"
            )
            == 1
        )
    values = [rating.value for rating in stored(folder).ratings()]
    assert (len(values), values.count(12.5), values.count(99)) == (3, 1, 0)


def test_balance_checks_and_the_researchers_pages(tmp_path):
    folder = make_study(tmp_path / "study", raters_per_group=2, groups_per_rater=4, check_every=1)
    with serving("study", "serve", folder) as url:
        finish(*rater(url), attentive=False)
        people = 0
        while "Thank you" in finish(*rater(url, PROLIFIC_PID=f"person{people}")):
            people += 1
        assert people == 3  # 6 groups, 2 raters each, and 4 groups for each rater
        client, html = rater(url)
        assert "nothing to rate" in html
        for path in ("progress", "export/ratings.csv", "export/benchmark.jsonl"):
            assert [
                client.get(path, auth=auth).status_code for auth in (None, ("a", "guess"), SECRET)
            ] == [401, 401, 200]
        assert "6 of 6 groups" in client.get("progress", auth=SECRET).text
        exported = client.get("export/ratings.csv", auth=SECRET).text
        assert "person" not in exported + client.get("export/benchmark.jsonl", auth=SECRET).text

        assert client.post("rate", content=b"x" * (server.MAX_BODY + 1)).status_code == 413
        assert (
            client.post(
                "consent", data={"agree": "yes"}, headers={"Sec-Fetch-Site": "cross-site"}
            ).status_code
            == 403
        )
        assert 429 in (client.get("rate").status_code for _ in range(2 * server.RATER_REQUESTS + 1))
    rows = list(csv.DictReader(exported.lstrip("\ufeff").splitlines()))
    assert all(row["option"].startswith("'" + EVIL) for row in rows)
    assert set(Counter(row["group"] for row in rows if row["excluded"] == "False").values()) == {
        2 * 3 * 3
    }
    assert {row["rater"] for row in rows if row["excluded"] == "True"} == {"r1"}


def test_a_lease_expires(tmp_path, monkeypatch):
    folder = make_study(tmp_path / "study", 1, raters_per_group=1)
    store = stored(folder)
    store.open_groups(read_groups(folder))
    idle, eager = (store.rater(store.enrol()) for _ in range(2))
    while not (task := store.task(idle)).group:
        store.answer(idle, task, [])
    assert store.task(eager) is None
    monkeypatch.setattr("time.time", lambda: 1e10)
    assert store.task(eager) is not None


def test_bad_settings_and_newer_databases_are_refused(tmp_path, cli):
    folder = make_study(tmp_path / "study", standard=-1)
    assert "standard cannot be -1" in cli("study", "serve", folder, status=2).err
    (folder / "study.toml").write_text('[criteria]\nwit = "Is it funny?"')
    assert list(read_wording(folder).criteria) == ["wit"]
    sqlite3.connect(folder / "ratings.sqlite").execute("PRAGMA user_version = 2")
    with pytest.raises(ValueError, match="newer manyref"):
        stored(folder)


def test_the_playground(page, models):
    bartscore = f"bartscore:model={models('bart')}"
    with serving("playground", "-m", bartscore) as url:
        page.goto(url)
        page.get_by_label("References").fill("a b\nc")
        page.get_by_label("Outputs").fill(f"a b\n{EVIL}")
        page.get_by_label(bartscore).check()
        page.get_by_role("button", name="Score").click()
        expect(page.locator("#results table")).to_have_count(3, timeout=60000)
        assert page.locator("#results table").nth(1).locator("td").all_inner_texts()[1:3] == [
            "100",
            "0",
        ]
        assert "".join(page.locator(".token").all_text_contents()) == f"a b{EVIL}"
        page.get_by_label("References").fill("")
        page.get_by_role("button", name="Score").click()
        expect(page.get_by_role("status")).to_contain_text("has no references")

        attempt = {
            "source": "",
            "references": ["a"],
            "outputs": ["a"],
            "metrics": ["custom:function=os:getcwd"],
        }
        assert "not offered" in httpx.post(url + "score", json=attempt, trust_env=False).text
        assert (
            httpx.get(url, headers={"Host": "elsewhere.example"}, trust_env=False).status_code
            == 400
        )
