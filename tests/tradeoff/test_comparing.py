"""Intervals, tests, the front and slices."""

import random
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import manyref
from manyref.stats.intervals import holm
from manyref.tradeoff.decision import pareto_front
from tests.helpers import simulated


@pytest.mark.slow
def test_each_kind_of_interval_covers_about_95_percent():
    metrics = [
        "bleu",
        "self-rouge1:form=inverse",
        "corpus-bleu",
        "corpus-chrf",
        "corpus-distinct-2",
        "corpus-entropy-2",
    ]
    rng = random.Random(0)
    trials = [
        manyref.compare(simulated(rng, 50, questions=rng), metrics).systems[0] for _ in range(400)
    ]
    for metric in metrics:
        truth = fmean(trial[metric].value for trial in trials)  # at this number of examples
        coverage = fmean(trial[metric].low <= truth <= trial[metric].high for trial in trials)
        print(f"{metric}: {coverage:.1%}")
        assert 0.92 <= coverage <= 0.98, metric


@pytest.mark.slow
def test_equal_systems_are_rarely_told_apart_and_a_worse_one_is():
    rng = random.Random(0)
    trials = [
        manyref.compare([r for s in "abcde" for r in simulated(rng, 30, s)], "rouge1")
        for _ in range(150)
    ]
    assert (
        fmean(any(not system["rouge1"].leads for system in trial.systems) for trial in trials)
        <= 0.07
    )
    comparison = manyref.compare(
        simulated(rng, 60, "good") + simulated(rng, 60, "bad", 1), "rouge1"
    )
    assert comparison["good"]["rouge1"].p_value is None
    assert comparison["bad"]["rouge1"].p_value < 0.001


def test_intervals_follow_the_seed_and_not_the_row_order():
    rows = simulated(random.Random(0), 30)
    first, turned, other = (
        manyref.compare(r, "bleu", seed=s).systems[0]["bleu"].interval.tolist()
        for r, s in ((rows, 0), (rows[::-1], 0), (rows, 1))
    )
    assert first == approx(turned) != other
    outputs, references = ([row[key] for row in rows] for key in ("outputs", "references"))
    for order in (1, -1):
        score = manyref.score(outputs[::order], references[::order], metrics="bleu")["bleu"]
        assert [score.low, score.high] == approx(first)


def test_many_examples_get_the_t_interval():
    score = manyref.score(["a", "b"] * 1500, ["a"] * 3000, metrics="rouge1")["rouge1"]
    assert score.high - score.low == approx(2 * 1.96 * 0.5 / 3000**0.5, rel=1e-2)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03])).tolist() == approx([0.06, 0.03, 0.06])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_the_front(points):
    expected = [
        not any(a >= x and b >= y and (a, b) != (x, y) for a, b in points) for x, y in points
    ]
    assert pareto_front(np.array(points, dtype=float)).tolist() == expected


def test_a_slice_is_the_comparison_of_its_rows():
    rng = random.Random(0)
    rows = [row | {"Topic": row["id"] % 2} for system in "ab" for row in simulated(rng, 10, system)]
    metrics = ["corpus-bleu", "corpus-distinct-1", "self-bleu"]
    sliced, alone = (
        manyref.compare(rows, metrics, by="topic").slices["1"],
        manyref.compare([r for r in rows if r["Topic"]], metrics),
    )
    assert [s.to_dict() for s in sliced.systems] == [s.to_dict() for s in alone.systems]
    assert sliced.front == alone.front


def test_systems_meet_at_a_common_number_of_outputs():
    rows = [{"id": 1, "system": str(count), "outputs": ["a b"] * count} for count in (2, 8)]
    assert [s["distinct-1"].value for s in manyref.compare(rows, "distinct-1").systems] == [
        0.5,
        0.5,
    ]
    whole = manyref.compare(rows, "distinct-1", common_size=False)
    assert [(s.outputs, s.length, s["distinct-1"].value) for s in whole.systems] == [
        (2, 2, 0.5),
        (8, 2, 0.125),
    ]
    outputs = list("aabbbcdd")
    cut = [
        manyref.compare([rows[0], rows[1] | {"outputs": o}], "entropy-1")["8"]["entropy-1"].value
        for o in (outputs, outputs[::-1])
    ]
    assert cut[0] == cut[1]
