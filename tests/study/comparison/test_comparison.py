"""`study compare`, and what `report`, `fit` and `export` make of its ratings."""

import csv
import json
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from pytest import approx

from manyref.study.folder import read_groups
from manyref.study.records import Records
from manyref.study.simulating import simulate
from manyref.study.site.server import study_app
from tests.studies import EVIL, filled_form, finish, make_comparison, ratings_in, start, system_rows

METRICS = ("-m", "self-bleu", "-m", "column:backwards")


def rows_with_a_column(**sizes):
    return [row | {"backwards": -int(row["system"][-1])} for row in system_rows(**sizes)]


def overall_figures(cli, folder, *metrics):
    report = json.loads(cli("study", "report", folder, *metrics, "--json").out)
    return report["criteria"]["overall"]


def rate_it_all(folder):
    """Raters who give system k a score of 10 (k + 1) come until it is full. It gives their number."""
    app, raters = study_app(Path(folder)), 0
    while "Thank you" in finish(client := TestClient(app), start(client)):
        raters += 1
    return raters


@pytest.mark.slow
def test_from_a_file_to_a_verdict(cli, write):
    printed = cli("study", "compare", write("runs.jsonl", rows_with_a_column()), "--out", "study")
    assert "It can detect a lead of about" in printed.out
    assert "warning" not in printed.err
    assert f"needs {rate_it_all('study')} raters" in printed.out

    overall = overall_figures(cli, "study", *METRICS)
    assert (overall["pick"], overall["tied"], overall["sources"]) == ("model-2", [], 24)
    assert [(s["name"], s["value"], s["mean_score"]) for s in overall["systems"]] == [
        ("model-2", 1, 30),
        ("model-1", 0.5, 20),
        ("model-0", 0, 10),
    ]
    assert 0.8 < overall["systems"][0]["low"] < 0.9  # 24 sources cannot prove a rate of 100%
    assert [(m["name"], m["beats_chance"], m["first"]) for m in overall["metrics"]] == [
        ("self-bleu", True, "model-2"),
        ("column:backwards", False, "model-0"),
    ]
    assert (overall["metrics"][1]["value"], overall["other_raters"]["value"]) == (0, 1)
    text = cli("study", "report", "study", *METRICS).out
    assert "Raters prefer model-2." in text
    assert "self-bleu agreed best" in text
    assert (
        "no value for one set"
        in cli("study", "report", "study", "-m", "corpus-distinct-2", status=2).err
    )

    cli("study", "export", "study")
    rows = list(csv.DictReader(Path("study/ratings.csv").read_text("utf-8-sig").splitlines()))
    assert Counter((row["system"], row["rating"]) for row in rows) == {
        (f"model-{k}", f"{10 * (k + 1)}.0"): 24 * 3 for k in range(3)
    }
    results = json.loads(cli("meta", "study/benchmark.jsonl", "-m", "distinct-2", "--json").out)[
        "results"
    ]
    assert {(result["aspect"], result["examples"]) for result in results} == {("overall", 72)}


def test_raters_are_blind_and_the_order_is_random(tmp_path):
    app, orders = study_app(make_comparison(tmp_path / "study", check_every=0)), Counter()
    for _ in range(6):
        html = start(client := TestClient(app))
        while form := filled_form(html):
            assert "model-" not in html
            orders[tuple(form[f"rating-{n}"] for n in (1, 2, 3))] += 1
            html = client.post("rate", data=form).text
    del orders["100", "100", "100"]  # the practice item
    assert len(orders) >= 5  # of 6


@pytest.mark.parametrize("copies", [1, 5])
def test_six_sources_cannot_give_an_answer_under_any_number_of_ids(cli, write, copies):
    rows = [row | {"id": f"{row['id']}-{n}"} for n in range(copies) for row in system_rows(6)]
    printed = cli("study", "compare", write("runs.jsonl", rows), "--out", "study")
    assert "warning: This study cannot give an answer. It has 6 sources" in printed.err
    cli("study", "simulate", "study", "--out", "sim", "--prefer", "model-1", "--noise", 0)
    overall = overall_figures(cli, "sim", "-m", "self-bleu")
    assert (overall["pick"], overall["tied"], overall["systems"][0]["low"]) == (None, [], None)
    text = cli("study", "report", "sim", "-m", "self-bleu").out
    assert "model-1 has the highest win rate, 100%, but there are too few examples to test" in text
    assert "SIMULATED" in text


def test_systems_that_are_level_are_both_named(cli, write):
    make_comparison(Path("study"), [row | {"same": 1} for row in system_rows(3, systems=2)])
    cli("study", "simulate", "study", "--out", "sim", "--noise", 0)  # every rating is a tie
    text = cli("study", "report", "sim", "-m", "column:same").out
    assert "model-0 and model-1 share the highest win rate, 50%" in text

    cli("study", "simulate", "study", "--out", "liked", "--prefer", "model-1")
    (metric,) = overall_figures(cli, "liked", "-m", "column:same")["metrics"]
    assert (metric["value"], metric["first"]) == (0.5, "model-0 and model-1")


def test_many_systems_meet_evenly_and_long_sets_come_in_twos(tmp_path):
    groups = read_groups(make_comparison(tmp_path / "short", system_rows(21, systems=8)))
    met = Counter(pair for g in groups for pair in combinations([o.system for o in g.options], 2))
    assert (len(groups), len(met)) == (42, 28)
    assert 7 <= min(met.values()) <= max(met.values()) <= 11  # 9 on average
    groups = read_groups(make_comparison(tmp_path / "long", system_rows(1, systems=5, words=400)))
    assert sorted(len(group.options) for group in groups) == [2, 3]


def test_what_raters_are_not_shown(cli, write):
    rows = system_rows(30)
    rows[0]["source"] = "another source"
    for row in rows:
        row["outputs"][0] = "<think>I am model-x.</think>" + row["outputs"][0]
    options = ("--system", "model-0", "--system", "model-2", "--limit", 25, "--outputs", 2)
    notes = cli("study", "compare", write("runs.jsonl", rows), "--out", "study", *options).err
    assert "1 example where the systems' sources differ" in notes
    assert "25 of the 29 examples" in notes
    groups = read_groups(Path("study"))
    assert (len(groups), "model-x" in str(groups)) == (25, False)
    assert {(o.system, len(o.outputs)) for g in groups for o in g.options} == {
        ("model-0", 2),
        ("model-2", 2),
    }


@pytest.mark.parametrize("shared", [True, False])
def test_a_system_prompt_is_shown_only_if_every_system_had_it(tmp_path, shared):
    rows = system_rows(1)
    for row in rows:
        prompt = "Be brief." if shared else f"Be brief. You are {row['system']}."
        row["messages"] = [
            {"role": "system", "content": prompt},
            {"role": "user", "content": row["source"]},
        ]
    client = TestClient(study_app(make_comparison(tmp_path / "study", rows)))
    html = client.post("rate", data=filled_form(start(client))).text
    assert ("source 0" in html, "Be brief." in html) == (True, shared)


def test_raters_see_who_said_what_in_a_chat(tmp_path):
    turns = [("user", "Name a pet."), ("assistant", "A cat."), ("user", "Another?")]
    chat = [{"role": role, "content": text} for role, text in turns]
    rows = [row | {"source": chat} for row in system_rows(1)]
    client = TestClient(study_app(make_comparison(tmp_path / "study", rows)))
    html = client.post("rate", data=filled_form(start(client))).text
    assert re.findall(r"<dt>(.*?)</dt><dd[^>]*>(.*?)</dd>", html) == [
        ("Request", "Name a pet."),
        ("Earlier reply", "A cat."),
        ("Request", "Another?"),
    ]


def test_a_verdict_that_is_not_on_overall_names_its_question(cli, write):
    toml = make_comparison(Path("study")) / "study.toml"
    toml.write_text(toml.read_text().replace('overall = "How good', 'humour = "How funny'))
    cli("study", "simulate", "study", "--out", "sim")
    assert "These verdicts are on humour" in cli("study", "report", "sim", "-m", "self-bleu").out


def test_refusals_lose_nothing(cli, write):
    def refusal(rows, *options):
        return cli(
            "study", "compare", write("runs.jsonl", rows), "--out", "study", *options, status=2
        ).err

    rows = system_rows(2)
    assert "two systems or more" in refusal(system_rows(systems=1))
    assert "Did you mean 'model-1'" in refusal(rows, "--system", "modle-1")
    cli("study", "compare", write("runs.jsonl", rows), "--out", "study")
    rate_it_all("study")
    before = Path("study/groups.jsonl").read_bytes()
    assert "have seen other texts" in refusal([row | {"outputs": ["new"]} for row in rows])
    assert "have compared" in refusal(system_rows(2, systems=4))
    assert "another kind" in cli("study", "prepare", "runs.jsonl", "--out", "study", status=2).err
    assert (
        "no boundary"
        in cli("study", "simulate", "study", "--out", "s", "--boundary", 0.1, status=2).err
    )
    assert Path("study/groups.jsonl").read_bytes() == before
    ratings = ratings_in(Path("study"))
    cli("study", "compare", write("runs.jsonl", system_rows(3)), "--out", "study")  # more examples
    assert len(read_groups(Path("study"))) == 3
    assert ratings_in(Path("study")) == ratings != []


@pytest.mark.parametrize(("options", "sizes"), [((), {1, 2}), (("--outputs", 9), {1, 2, 4})])
def test_no_system_shows_more_outputs_unless_that_is_asked_for(cli, write, options, sizes):
    counts = {"model-0": 1, "model-1": 2, "model-2": 4}
    rows = [row | {"outputs": list("abcd")[: counts[row["system"]]]} for row in system_rows(3)]
    cli("study", "compare", write("r.jsonl", rows), "--out", "study", *options)
    assert {len(o.outputs) for g in read_groups(Path("study")) for o in g.options} == sizes


def test_a_lone_output_is_scored_as_that_output_repeated(cli, write):
    rows = [
        row | {"outputs": row["outputs"][:1]} if row["system"] == "model-0" else row
        for row in system_rows(3)
    ]
    assert (
        "Some sets are larger"
        in cli("study", "compare", write("r.jsonl", rows), "--out", "study").err
    )
    cli("study", "simulate", "study", "--out", "sim", "--prefer", "model-0", "--noise", 0)
    assert overall_figures(cli, "sim", "-m", "self-bleu")["metrics"][0]["value"] == approx(0)


@pytest.mark.slow
def test_the_pages_fit_a_phone_and_keep_text_as_text(cli, write, page):
    rows = [
        row | {"system": EVIL + row["system"], "source": EVIL + row["source"]}
        for row in system_rows()
    ]
    cli("study", "compare", write("runs.jsonl", rows), "--out", "study")
    cli("study", "simulate", "study", "--out", "sim")
    assert "No system is clearly preferred" in cli("study", "report", "sim", "-m", "self-bleu").out
    page.set_viewport_size({"width": 375, "height": 700})
    for name in ("study/preview.html", "sim/report.html"):
        page.goto(Path(name).resolve().as_uri())
        assert EVIL + "model-1" in page.inner_text("main")
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_rehearsal_has_the_raters_that_the_plan_asks_for(cli, write):
    planned = cli("study", "compare", write("runs.jsonl", system_rows()), "--out", "study").out
    simulate("study", "sim")
    with Records(Path("sim")) as records:
        assert records.raters_of_groups() == [3] * 24
        assert f"needs {len(records.raters())} raters" in planned
        assert {rater.status for rater in records.raters()} == {"finished"}
    write("study/groups.jsonl", "")
    assert "nothing to rate" in cli("study", "simulate", "study", "--out", "none", status=2).err
