"""Statistics of agreement, named data sets, and `manyref meta`."""

import functools
import http.server
import json
import os
import pickle
import threading
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import manyref
from manyref.data.catalogue import DATASETS
from manyref.data.datasets import fetch, splits
from manyref.meta.agreement import STATISTICS
from tests import shared

manyref.register("number", lambda output, reference: float(output), floor=-99, ceiling=99)
manyref.register("opposite", lambda output, reference: -float(output), floor=-99, ceiling=99)


def rated_rows(seed=0, sources=20):
    rng = np.random.default_rng(seed)
    return [
        {
            "source": f"s{source}",
            "system": f"m{system}",
            "output": str(x),
            "human": x + rng.normal(),
        }
        for source in range(sources)
        for system, x in enumerate(rng.normal(size=4))
    ]


@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 3)), min_size=1, max_size=15
    )
)
def test_weighted_statistics_equal_those_of_the_repeated_data(items):
    x, y, weights = np.array(items, dtype=float).T
    xs, ys = np.repeat(x, weights.astype(int)), np.repeat(y, weights.astype(int))
    ordered = [
        (a - b) * (c - d) > 0
        for (a, c), (b, d) in combinations(zip(xs, ys, strict=True), 2)
        if c != d
    ]
    varies = len(set(xs)) > 1 and len(set(ys)) > 1
    expected = {
        name: test(xs, ys)[0] if varies else np.nan
        for name, test in (
            ("pearson", stats.pearsonr),
            ("spearman", stats.spearmanr),
            ("kendall", stats.kendalltau),
        )
    }
    expected["accuracy"] = fmean(ordered) if ordered else np.nan
    expected["wmt-tau"] = 2 * expected["accuracy"] - 1
    assert {n: f(x, y, weights[None])[0] for n, f in STATISTICS.items()} == approx(
        expected, nan_ok=True
    )


def test_levels():
    rows = rated_rows()
    x, y = (
        np.array([float(row[key]) for row in rows]).reshape(20, 4) for key in ("output", "human")
    )
    expected = {
        "all": stats.spearmanr(x.ravel(), y.ravel())[0],
        "source": fmean(stats.spearmanr(a, b)[0] for a, b in zip(x, y, strict=True)),
        "system": stats.spearmanr(x.mean(0), y.mean(0))[0],
    }
    for level, value in expected.items():
        (result,) = manyref.meta_evaluate(
            rows[::-1], "number", statistics=["spearman"], level=level
        ).results
        assert result.low <= result.value == approx(value)
        assert result.value <= result.high


def test_intervals_cover_and_tests_tell_metrics_apart():
    results = [
        manyref.meta_evaluate(rated_rows(seed, 25), "number", statistics=["pearson"]).results[0]
        for seed in range(100)
    ]
    assert fmean(r.low < 0.5**0.5 < r.high for r in results) >= 0.89
    good, bad, same = manyref.meta_evaluate(
        rated_rows(), ["number", "opposite", "number:refs=mean"], statistics=["kendall"]
    ).results
    assert good.p_values == {"opposite": approx(0, abs=1e-3), "number:refs=mean": 1}
    assert (good.leads, bad.leads, same.leads) == (True, False, True)


def test_too_few_sources_are_not_tested(cli, write):
    rows = write("few.jsonl", rated_rows(sources=19))
    printed = cli("meta", rows, "-m", "opposite", "-m", "number", "--report", "board.html").out
    assert "number is highest, but there are too few examples to test" in printed
    assert not {"*", "["} & set(printed)
    assert "too few examples to test" in Path("board.html").read_text()


def test_a_users_files(cli, write):
    write("pairs.csv", "reference,better,worse\na b,a b,a\na b,a,a\nc,c,d\nc,d,c\n")
    write("rated.csv", "Reference;Output;Human Fluency\na b;a b;4,5\na b;a;3,5\na b;c;1\nc;c;\n")
    printed = cli("meta", "pairs.csv", "rated.csv", "-m", "rouge1", "--json")
    found = {(r["dataset"], r["statistic"]): r for r in json.loads(printed.out)["results"]}
    assert (found["pairs", "accuracy"]["value"], found["pairs", "wmt-tau"]["value"]) == (0.5, 0)
    assert [found["rated", "spearman"][key] for key in ("aspect", "value", "examples")] == [
        "fluency",
        approx(1),
        3,
    ]
    assert (
        "line 2: expected a number"
        in cli("meta", write("bad.csv", "ref,output,human\na,a,good\n"), "-m", "bleu", status=2).err
    )
    assert (
        "no ratings"
        in cli("meta", write("none.csv", "ref,output\na,a\n"), "-m", "bleu", status=2).err
    )


def test_diversity_metrics_agree_positively(data):
    results = manyref.meta_evaluate(
        data / "diversity/contest_resp.jsonl.gz", ["self-chrf", "distinct-1"], human=["diversity"]
    ).results
    assert all(r.value > 0.1 and r.examples == 109 for r in results if r.statistic == "spearman")


@pytest.mark.slow
def test_named_sets_equal_their_conversions(data):
    for dataset in DATASETS.values():
        if (data / f"judged/{dataset.name}.jsonl.gz").exists():
            ours = splits(dataset, fetch(dataset, data / "bartscore"))[dataset.name]
            for row, theirs in zip(ours, shared.rows(f"judged/{dataset.name}"), strict=True):
                for key in ("source", "references", "outputs", "better", "worse"):
                    assert row.get(key) == theirs.get(key), (dataset.name, key)
                assert row.get("human", {}) == approx(theirs.get("human", {}), abs=1e-5)
    comve = splits(DATASETS["comve"], fetch(DATASETS["comve"], data / "comve"))
    assert {split: len(rows) for split, rows in comve.items()} == {
        "train": 10000,
        "dev": 997,
        "test": 1000,
    }


@pytest.mark.slow
def test_a_named_set_follows_its_protocol(data, models):
    name = f"bartscore:model={models('bart')}"
    first, *_ = manyref.meta_evaluate(
        "SummEval", [name, "rouge1"], data_dir=data / "bartscore", limit=32
    ).results
    assert (first.statistic, first.level, first.examples) == ("spearman", "source", 32)
    assert "long=truncate" in first.signature
    assert "direction=faithfulness" in first.signature


@pytest.fixture
def origin(monkeypatch, tmp_path):
    """Serve a folder on loopback, with an empty cache."""
    monkeypatch.setenv("MANYREF_CACHE", str(tmp_path / "cache"))
    servers = []

    def serve(folder):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield serve
    for server in servers:
        server.shutdown()


def test_download(cli, data, origin):
    url = origin(data / "bartscore")
    printed = cli("data", "get", "rank19", "--origin", url)
    assert "Downloading rank19 (0.1 MB)" in printed.err
    assert len(Path(printed.out.strip()).read_text().splitlines()) == 373
    assert (
        json.loads(cli("meta", "rank19", "-m", "rouge2", "--json").out)["results"][0]["statistic"]
        == "accuracy"
    )
    assert "cannot download" in cli("data", "get", "wmt19_de-en", "--origin", url, status=2).err
    assert len(cli("data", "list").out.splitlines()) == 18


def test_commongen_groups_lines_by_source(cli, origin, write, tmp_path):
    for split in ("train", "valid"):
        write(f"up/data/{split}_src.txt", "a b\na b\nc\n")
        write(f"up/data/{split}_trg.txt", "one\ntwo\nthree\n")
    mirror = ["--origin", origin(tmp_path / "up")]
    assert "not the published file" in cli("data", "get", "commongen", *mirror, status=2).err
    cli("data", "get", "commongen", "--data-dir", "up", "--out", "out")
    assert [e.references for e in manyref.read("out/commongen_dev.jsonl")] == [
        ("one", "two"),
        ("three",),
    ]


def test_a_changed_file_is_refused_and_runs_no_code(cli, origin, write, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    write("up/SUM/Rank19/data.pkl", pickle.dumps(Payload()))
    assert (
        "not the published file"
        in cli("data", "get", "rank19", "--origin", origin(tmp_path / "up"), status=2).err
    )
    assert not list(tmp_path.glob("cache/**/*.pkl"))
    assert "asks to run" in cli("meta", "rank19", "-m", "bleu", "--data-dir", "up", status=2).err
    assert not Path("ran").exists()


def test_prompt_search_reports_on_rows_it_did_not_see(cli, write, models):
    name = f"bartscore:model={models('bart')},direction=faithfulness"
    write("prompts.txt", "So\nWell, a=b\n")
    printed = cli(
        "meta",
        write("rated.jsonl", rated_rows()),
        "-m",
        name,
        "--search-prompts",
        "prompts.txt",
        "--json",
    )
    plain, best = json.loads(printed.out)["results"][:2]
    assert (plain["metric"], plain["examples"], best["examples"]) == (name, 40, 40)
    assert "prompt=" in best["metric"]
    assert "40 rows searched" in printed.err


@pytest.mark.slow
def test_leaderboard(cli, write, models, page):
    name = f"bartscore:model={models('bart')}"
    rows = [row | {"human": {"fluency": row["human"], "<b>": 1}} for row in rated_rows()]
    cli(
        "meta",
        write("rated.jsonl", rows),
        "-m",
        "opposite",
        "-m",
        "number",
        "-m",
        name,
        "-m",
        f"{name},prompt=So",
        "--report",
        "board.html",
    )
    page.goto(Path("board.html").resolve().as_uri())
    page.locator("#datasets").get_by_role("button", name="fluency").click()
    names = page.locator("#datasets tbody th").all_inner_texts()
    assert (names[0], names[-1]) == ("number", "opposite")
    assert page.locator("#datasets td.leads").count() == 1
    assert "linguistic quality" in page.inner_text("#prompts")
    assert page.locator("b").count() == 0
