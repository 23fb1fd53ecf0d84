"""No system gains by the number of its outputs, and no test by the number of its rows."""

import gzip
import json
import random
from pathlib import Path
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import manyref
from manyref import Example
from tests.helpers import simulated

DIVERSITY = ["self-bleu", "self-bleu:against=rest", "distinct-2", "entropy-1", "vendi-rouge1"]
DIVERSITY += ["corpus-distinct-1", "corpus-self-bleu"]


def merit(score):
    return score.value if score.higher_is_better else -score.value


def test_a_greedy_baseline_changes_no_other_value_and_has_no_diversity(judged):
    rng = random.Random(0)
    rows = simulated(rng, 20, "varied")
    repeating = [row | {"system": "repeating", "outputs": row["outputs"][:1] * 3} for row in rows]
    greedy = [row | {"system": "greedy", "outputs": row["outputs"][:1]} for row in rows]
    metrics = ["bleu", "coverage-bleu", *DIVERSITY, f"overall:quality=rouge1,{judged}"]
    before = manyref.compare(rows + repeating, metrics)
    after = manyref.compare(rows + repeating + greedy, metrics)
    for name in ("varied", "repeating"):
        assert after[name].to_flat_dict() == approx(before[name].to_flat_dict(), abs=1e-5)
    assert after["greedy"].to_flat_dict() == approx(after["repeating"].to_flat_dict(), abs=1e-5)
    assert after["greedy"]["bleu"].per_output[0] == after["varied"]["bleu"].per_output[0][:1]
    assert after.common_size == 3


def test_diversity_is_undefined_where_no_system_gives_sets():
    rows = [{"id": n, "system": s, "output": f"{s} {n}"} for s in "ab" for n in range(3)]
    assert manyref.compare(rows, "self-bleu")["a"]["self-bleu"].value is None


def test_the_table_shows_the_common_size():
    rows = [{"id": 1, "system": f"k{k}", "outputs": list("abcdefghij"[:k])} for k in (1, 3, 10)]
    comparison = manyref.compare(rows, "vendi-rouge1")
    assert [s["vendi-rouge1"].value for s in comparison.systems] == approx([1, 3, 3])
    assert "compared at" in str(comparison)
    assert comparison.to_dict()["common_size"] == 3


@given(st.integers(0, 999), st.sampled_from([1, 2]), st.integers(1, 15))
def test_dropping_the_repeats_of_some_sets_earns_nothing(seed, kept, count):
    rows = simulated(random.Random(seed), 20, "whole")
    for row in rows[:count]:
        row["outputs"] = (row["outputs"][:kept] + row["outputs"][:1] * 2)[:3]
    trimmed = [
        row | {"system": "trimmed", "outputs": row["outputs"][: kept if n < count else 3]}
        for n, row in enumerate(rows)
    ]
    # A blank counts as the repeat that helps least within its example, so these are per example.
    metrics = DIVERSITY if kept == 1 else DIVERSITY[:4]
    comparison = manyref.compare(rows + trimmed, metrics)
    for name in metrics:
        assert merit(comparison["trimmed"][name]) <= merit(comparison["whole"][name]) + 1e-9, name


def test_missing_examples_are_named_beside_the_verdict():
    rng = random.Random(0)
    comparison = manyref.compare(simulated(rng, 30, "all") + simulated(rng, 25, "some"), "bleu")
    assert comparison.lacking == {"some": 5}
    assert "some lacks 5 examples that another system has." in comparison.verdict


@pytest.mark.parametrize("with_source", [True, False])
def test_copies_of_a_row_under_new_ids_add_no_evidence(with_source):
    rng = random.Random(3)
    rows = simulated(rng, 25, "a") + simulated(rng, 25, "b", 0.7)
    rows = [row | {"source": f"source {row['id']}"} for row in rows] if with_source else rows
    copies = [row | {"id": f"{row['id']}-{n}"} for row in rows for n in range(5)]
    once, five = (manyref.compare(r, ["bleu", "corpus-bleu"]) for r in (rows, copies))
    assert five.sources == 25
    assert five.test("a", "b", "bleu") == approx(once.test("a", "b", "bleu"))
    assert five["a"]["bleu"].low == approx(once["a"]["bleu"].low)
    assert five.test("a", "b", "corpus-bleu").p_value == approx(
        once.test("a", "b", "corpus-bleu").p_value, rel=0.2
    )


@pytest.mark.parametrize("count", [1, 2, 19])
def test_too_few_examples_are_not_tested(count, judged, cli, write):
    rng = random.Random(0)
    rows = write("few.jsonl", simulated(rng, count, "bad", 9) + simulated(rng, count, "good", 0))
    metrics = ["-m", "rouge1", "-m", f"overall:quality=rouge1,{judged}"]
    printed = cli("score", rows, *metrics, "--report", "page.html").out
    assert ": good.\nThere are too few examples to test" in printed
    assert not any(mark in printed for mark in ("*", "±", "tied", "Pick"))
    assert "too few examples to test" in Path("page.html").read_text()
    result = json.loads(cli("score", rows, *metrics, "--json").out)
    assert (result["pick"], result["tested"], result["tied"]) == ("good", False, [])
    score = result["systems"][0]["scores"]["rouge1"]
    assert (score["low"], score["high"], "p_value" in score) == (None, None, False)


def test_one_outlier_leaves_an_interval_of_some_use():
    score = manyref.score(["a"] * 23 + ["b"], ["a"] * 24, metrics="rouge1")["rouge1"]
    assert (score.low, score.high) == (approx(0.75, abs=0.05), 1)


def test_a_constant_difference_has_a_p_value_above_zero():
    rows = [
        {"id": n, "system": system, "output": output, "reference": "a"}
        for system, output in (("right", "a"), ("wrong", "b"))
        for n in range(20)
    ]
    assert manyref.compare(rows, "rouge1").test("right", "wrong", "rouge1") == (1, 1, 1, 2**-19)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["comve_dev_gpt2", "commongen_dev_baselines"])
def test_intervals_cover_real_bleu_from_twenty_sources(data, name):
    rows = list(
        map(
            json.loads,
            gzip.decompress((data / f"systems/{name}.jsonl.gz").read_bytes()).splitlines(),
        )
    )
    rows = [row for row in rows if row["system"] == rows[0]["system"]]

    def bleu(some):
        texts = ([row[key] for row in some] for key in ("outputs", "references", "source"))
        return manyref.score(*texts, metrics="bleu")["bleu"]

    truth, rng = bleu(rows).value, random.Random(0)
    scores = [score for _ in range(400) if (score := bleu(rng.sample(rows, 20))).low is not None]
    assert len(scores) > 380
    assert fmean(score.low <= truth <= score.high for score in scores) >= 0.9


def test_repeats_give_a_mean_and_a_spread():
    sets = {"1": ("a b", "a b"), "2": ("c d", "c e"), "10": ("f", "g")}
    rows = [
        Example(outputs, id=str(n), repeat=seed) for seed, outputs in sets.items() for n in range(2)
    ]
    comparison = manyref.compare([*rows, Example(("a", "b"), id="0", repeat="11")], "self-rouge1")
    score = comparison.to_dict()["systems"][0]["scores"]["self-rouge1"]
    assert comparison.systems[0].examples == 2
    assert "is replaced by another" in comparison.notes[0]
    assert score["repeats"][:3] == [1, 0.5, 0]
    comparison = manyref.compare(rows, "self-rouge1")
    score = comparison.to_dict()["systems"][0]["scores"]["self-rouge1"]
    assert (score["value"], score["spread"]) == (0.5, stdev([1, 0.5, 0]))
    assert "spread over repeats" in str(comparison)
    assert comparison.to_frame("output")["repeat"].tolist() == [0] * 4 + [1] * 4 + [2] * 4


def test_the_interval_of_a_pooled_value_stays_within_its_range():
    examples = manyref.read(Path(__file__).parents[2] / "examples/everyday.jsonl")
    bleu = manyref.compare(examples, "corpus-bleu")["beam"]["corpus-bleu"]
    assert bleu.interval[0] < 0 == bleu.low
    outputs = ["same", "same", *(f"w{n}" for n in range(22))]
    distinct = manyref.score(outputs, metrics="corpus-distinct-1")["corpus-distinct-1"]
    assert distinct.value < distinct.high <= 1
