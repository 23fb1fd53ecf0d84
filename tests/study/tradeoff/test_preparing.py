"""`study prepare`: the groups, what it says that it removed, and what it says of the study."""

import json
import random
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import manyref
from manyref.study import folder
from manyref.study.tradeoff.geometry import trading_off
from manyref.study.tradeoff.outlook import outlook
from manyref.study.wording import read_wording
from tests.studies import EVIL, WORDS, make_study

MINI = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def pools(write):
    rng = random.Random(0)
    references = ["rain fell on the road at night", "a big water pipe burst", "an old red car"]
    outputs = [" ".join(rng.sample(WORDS, 4)) for _ in range(150)]
    rows = [
        {
            "id": 1,
            "source": EVIL,
            "references": references,
            "outputs": [*outputs, outputs[0].upper(), "", "rain fell on a road at night"],
        },
        {"id": 2, "source": "two", "references": references[::-1], "outputs": outputs},
        {"id": 3, "source": "same", "references": ["Rain.", "rain.", "x"], "outputs": outputs},
    ]
    return write("pools.jsonl", rows)


def read_groups(folder):
    return list(map(json.loads, Path(folder, "groups.jsonl").read_text().splitlines()))


@pytest.mark.large
def test_prepare(cli, pools, page):
    from sentence_transformers import SentenceTransformer

    printed = cli("study", "prepare", pools, "--out", "all", "--no-filter", "--model", MINI)
    assert "(id 3): its two references coincide" in printed.err
    assert "2  removed as blank or duplicate" in printed.out
    groups, model = read_groups("all"), SentenceTransformer(MINI)
    assert {g["example"]: g["fixed"] for g in groups} == {
        "1": "rain fell on a road at night",
        "2": "an old red car",
    }
    for group in groups:
        options = group["options"]
        first, second, fixed, *points = model.encode(
            [*group["references"][:2], group["fixed"], *(o["text"] for o in options)]
        )
        for option, p in zip(options, points, strict=True):
            distance = (((p - first) ** 2).sum() - ((p - second) ** 2).sum()) / (
                2 * np.linalg.norm(first - second)
            )
            assert [option[k] for k in ("distance", "accuracy", "diversity")] == approx(
                [distance, max(p @ first, p @ second), 1 - p @ fixed], abs=1e-4
            )
            assert abs(option["distance"] - group["distance"]) <= 0.025
        assert 2 <= len(options) <= 6
        assert all(
            a["diversity"] > b["diversity"] and a["accuracy"] < b["accuracy"]
            for a, b in pairwise(options)
        )

    cli("study", "prepare", pools, "--out", "kept", "--model", MINI)
    scores = manyref.score(
        [[o["text"] for o in g["options"]] for g in groups],
        [g["references"] for g in groups],
        metrics=["bleu", "self-bleu"],
    )
    bleu, self_bleu = (np.array(score.per_example) - score.value for score in scores.values())
    assert read_groups("kept") == [
        g for g, keep in zip(groups, (bleu > 0) & (self_bleu < 0), strict=True) if keep
    ]
    page.goto(Path("kept/preview.html").resolve().as_uri())
    kept = read_groups("kept")
    assert page.locator("svg").count() == len({group["example"] for group in kept})
    assert (page.locator(".group").count(), page.locator("img").count()) == (len(kept), 0)


@pytest.mark.large
def test_thinned_options_are_counted_apart(cli, pools):
    cli("study", "prepare", pools, "--out=study", "--no-filter", "--tolerance=1", "--model", MINI)
    counts = json.loads(Path("study/study.json").read_text())["counts"]
    removed = {step: count for step, count in counts.items() if step.startswith("removed")}
    assert [len(group["options"]) for group in read_groups("study")] == [6, 6]
    assert removed["removed to leave six options per group"] > 0
    assert counts["outputs"] - sum(removed.values()) == 12


@pytest.mark.large
def test_sets_of_three_and_another_pair(cli, pools):
    options = ("--fixed", 2, "--pair", 3, 2, "--no-filter", "--model", MINI)
    assert "cannot give an answer" in cli("study", "prepare", pools, "--out", "study", *options).err
    assert read_groups("study")[0]["fixed"] == ["an old red car", "a big water pipe burst"]
    assert "is not a study" in cli("study", "prepare", pools, "--out", ".", status=2).err


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=7))
def test_the_longest_trade_off_is_found(points):
    def trades(some):
        return all((a - c) * (b - d) < 0 for (a, b), (c, d) in combinations(some, 2))

    chosen = [points[n] for n in trading_off(*np.array(points).T / 10)]
    assert trades(chosen)
    assert not any(map(trades, combinations(points, len(chosen) + 1)))


@pytest.mark.parametrize(
    ("count", "warning"),
    [(6, "cannot give an answer"), (9, "unlikely to give an answer"), (100, None)],
)
def test_it_says_what_a_study_can_detect(tmp_path, count, warning):
    study = make_study(tmp_path / "study", count)
    plan = outlook(folder.read_groups(study), read_wording(study))
    assert f"needs {max(3, count * 3 // 10)} raters" in plan.lines[0]
    assert [warning in line for line in plan.warnings] == ([True] if warning else [])


def test_it_warns_where_diversity_is_one_minus_accuracy(tmp_path):
    study = make_study(tmp_path / "study", 30)
    groups = [
        replace(group, options=[replace(o, diversity=1 - o.accuracy) for o in group.options])
        for group in folder.read_groups(study)
    ]
    (warning,) = outlook(groups, read_wording(study)).warnings
    assert "cannot give an answer on the weight" in warning
