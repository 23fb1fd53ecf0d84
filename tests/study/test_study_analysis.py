"""Preparing a study, and what `report`, `fit` and `export` find in simulated ratings."""

import csv
import json
import math
import random
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sentence_transformers import SentenceTransformer

import manyref
from manyref.stats.reliability import icc, krippendorff_alpha
from manyref.study.analysis import analyse
from manyref.study.fitting import fit
from manyref.study.geometry import trading_off
from manyref.study.simulating import simulate
from tests.helpers import value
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


def test_prepare(cli, pools, page):
    printed = cli("study", "prepare", pools, "--out", "all", "--no-filter")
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

    cli("study", "prepare", pools, "--out", "kept")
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
    assert (page.locator("svg").count() > 0, page.locator("img").count()) == (True, 0)


def test_sets_of_three_and_another_pair(cli, pools):
    cli("study", "prepare", pools, "--out", "study", "--fixed", 2, "--pair", 3, 2, "--no-filter")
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
    ("file", "criterion", "expected"),
    [
        ("stp1_rankME", "informativeness", 0.72),
        ("stp1_rankME", "naturalness", 0.11),
        ("stp1_rankME", "quality", 0.10),
        ("stp2_rankME_nat", "naturalness", 0.42),
    ],
)
def test_icc_of_real_crowd_ratings(data, file, criterion, expected):
    units = {}
    for row in csv.DictReader(
        (data / f"rankme/{file}.csv").read_text(encoding="utf-8").splitlines()
    ):
        for n in "123":
            units.setdefault((row["mr_id"], row[f"team{n}"]), []).append(
                math.log(float(row[criterion + n]))
            )
    assert icc(units.values()) == approx(expected, abs=0.005)


def test_alpha_equals_nltks():
    from nltk.metrics import AnnotationTask, interval_distance

    rng = random.Random(0)
    units = [[n + rng.gauss(0, 3) for _ in range(rng.randint(1, 4))] for n in range(12)]
    labels = [
        (rater, n, rating) for n, unit in enumerate(units) for rater, rating in enumerate(unit)
    ]
    assert krippendorff_alpha(units) == approx(AnnotationTask(labels, interval_distance).alpha())
    assert math.isnan(krippendorff_alpha([[1, 1], [1, 1]]))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study") / "real", 120, groups_per_rater=20)


def test_report_recovers_a_known_boundary(cli, study, write, page):
    cli("study", "simulate", study, "--out", "sim", "--boundary", 0.12)
    analysis = json.loads(cli("study", "report", "sim", "--json").out)
    assert (analysis["holds"], analysis["simulated"]) == (True, True)
    assert analysis["boundary"]["value"] == approx(0.12, abs=0.02)
    for row in analysis["weights"]:
        assert row["accuracy"]["value"] == approx(0.5 + 1.5 * (row["distance"] - 0.12), abs=0.05)
    assert analysis["agreement"]["accuracy"]["icc"] > 0.7
    page.goto(Path("sim/report.html").resolve().as_uri())
    assert "SIMULATED" in page.inner_text(".panel")
    assert "simulated" in cli("study", "serve", "sim", status=2).err

    cli("study", "export", "sim")
    results = json.loads(cli("meta", "sim/benchmark.jsonl", "-m", "self-bleu", "--json").out)[
        "results"
    ]
    assert {(r["aspect"], r["examples"]) for r in results} == {
        (f"simulated_{c}", 360) for c in ("accuracy", "diversity", "overall")
    }


@pytest.mark.parametrize("weight", [0.2, 0.7])
def test_fit_recovers_a_known_weight(cli, study, write, weight):
    metric = f"overall:encoder={MINI},nli=none"
    cli(
        "study", "simulate", study, "--out", "sim", "--weight", weight, "--noise", 0.2, "-m", metric
    )
    printed = cli("study", "fit", "sim", "-m", metric).out
    result = json.loads(Path("sim/fit.json").read_text())
    assert result["weight"]["low"] - 0.03 < weight < result["weight"]["high"] + 0.03
    assert result["weight"]["value"] == approx(weight, abs=0.12)
    assert result["held_out"]["overall"] > max(
        result["held_out"][key] for key in ("accuracy", "diversity")
    )
    assert "SIMULATED" in printed
    texts = (["rain fell", "rain"], ["rain", "a pipe burst"])
    assert value(f"{metric},fit=sim", *texts) == value(
        f"{metric},weight={result['weight']['value']}", *texts
    )


def test_random_ratings_decide_nothing(study, tmp_path):
    for seed in range(3):
        simulate(study, tmp_path / str(seed), seed=seed)
        analysis = analyse(tmp_path / str(seed))
        assert (analysis["holds"], analysis["boundary"]) == (False, None)
        assert abs(analysis["agreement"]["overall"]["alpha"]) < 0.1
        assert fit(tmp_path / str(seed), f"overall:encoder={MINI},nli=none")["weight"] is None
    simulate(study, tmp_path / "again", seed=seed)
    assert analyse(tmp_path / "again") == analysis
    with pytest.raises(ValueError, match="holds no weight"):
        value(f"overall:fit={tmp_path / '0'}", "a", "a")
