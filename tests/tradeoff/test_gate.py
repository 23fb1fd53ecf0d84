"""Differences from a baseline, and the release gate."""

import json
import random

import pytest
from pytest import approx
from scipy.stats import ttest_rel

import manyref
from tests.helpers import simulated

OLD = simulated(random.Random(0), 40, "old")
GATE = ("-m", "rouge1", "-m", "self-bleu", "--baseline", "old", "--fail-if-worse")


def new(change=lambda row: row["outputs"], count=40):
    return [row | {"system": "new", "outputs": change(row)} for row in OLD[:count]]


def worse(row):
    return [*row["outputs"][:2], "nothing like it"]


def test_a_test_is_the_paired_t_test():
    comparison = manyref.compare(OLD + simulated(random.Random(1), 40, "new"), "rouge1")
    expected = ttest_rel(*(comparison[name]["rouge1"].per_example for name in ("new", "old")))
    found = comparison.test("new", "old", "rouge1")
    assert (found.low, found.high) == approx(tuple(expected.confidence_interval()))
    assert found.p_value == approx(expected.pvalue)
    assert found.difference == approx(
        comparison["new"]["rouge1"].value - comparison["old"]["rouge1"].value
    )
    with pytest.raises(ValueError, match="Did you mean 'new'"):
        comparison.test("neww", "old", "rouge1")


@pytest.mark.parametrize(
    ("rows", "metric", "status", "message"),
    [
        (OLD + new(), "rouge1", 0, ""),
        (OLD + new(worse), "rouge1", 3, "new is significantly behind old on rouge1"),
        (OLD + new(worse), "self-bleu", 0, ""),
        (OLD + new(lambda row: row["references"] * 3), "rouge1", 0, ""),
        (OLD + new(lambda row: row["references"]), "self-bleu", 3, "behind"),
        (OLD + new(count=39), "rouge1", 3, "new lacks 1 example that old has"),
        (OLD + new(count=5), "rouge1", 3, "lacks 35 examples"),
        (OLD[:30] + new(), "rouge1", 0, ""),
        (OLD[:19] + new(worse, 19), "rouge1", 2, "too few examples to test"),
        (OLD + new(), "bleu", 2, "no metric 'bleu'"),
        (OLD, "rouge1", 2, "only system"),
        (new(), "rouge1", 2, "no system 'old'"),
    ],
)
def test_the_gate(cli, write, rows, metric, status, message):
    assert message in cli("score", write("rows.jsonl", rows), *GATE, metric, status=status).err


def test_a_failed_gate_still_gives_its_results(cli, write):
    rows = write("rows.jsonl", OLD + new(worse))
    assert "minus old" in cli("score", rows, *GATE, "rouge1", status=3).out
    result = json.loads(cli("score", rows, *GATE, "rouge1", "--json", status=3).out)
    found = result["differences"]["new"]["rouge1"]
    assert found["low"] < found["difference"] < found["high"] < 0
    assert len(result["failures"]) == 1


@pytest.mark.large
def test_two_wordings_of_the_right_answer_tie():
    rows = [
        {"system": system, "source": f"What is {n} plus {n}?", "reference": 2 * n, "outputs": texts}
        for n in range(3, 23)
        for system, texts in (
            ("bare", [f"{2 * n}"] * 2),
            ("worded", [f"It is {2 * n}.", f"{n} and {n} make {2 * n}."]),
        )
    ]
    comparison = manyref.compare(rows, "overall", baseline="bare", fail_if_worse="overall")
    assert comparison["worded"]["overall"].value > 0.99
    assert (len(comparison.tied), comparison.failures) == (1, [])


def test_guessing_widely_does_not_beat_being_right_more_often(judged):
    rows = [
        {"id": n, "system": system, "reference": "7", "outputs": outputs}
        for n in range(5)
        for system, outputs in (("guesses", list("5678")), ("steady", ["7" if n < 2 else "6"] * 4))
    ]
    metric = f"overall:quality=correct,{judged}"
    comparison = manyref.compare(rows, metric)
    assert [system[metric].value for system in comparison.systems] == approx([0.25, 0.4])


def test_the_examples_that_would_break_a_tie(judged):
    def rows(count):
        rng = random.Random(0)
        return [
            {"id": n, "system": system, "output": "a", "good": 0.5 + lead + rng.uniform(-0.3, 0.3)}
            for n in range(count)
            for system, lead in (("a", 0.05), ("b", 0))
        ]

    metric = f"overall:quality=column:good,{judged}"
    few = manyref.compare(rows(25), metric)
    (other,) = few.tied
    found = few.test(few.pick, other, metric)
    error = (found.high - found.low) / 2 / 2.064
    assert few.more_examples[other] == approx(25 * (2.8 * error / found.difference) ** 2 - 25, 0.06)
    assert any("more examples" in line for line in few.verdict)


def short_on_the_hard_examples():
    """`short` has no pass@3 on the hard half, and is behind `full` on the easy half."""
    rows = []
    for n in range(80):
        is_hard, slips = n % 2 == 1, n % 8 == 0
        short = [0, 0] if is_hard else [0, 0, 0] if slips else [1, 1, 1]
        for system, passed in (("short", short), ("full", [0, 0, 0] if is_hard else [1, 1, 1])):
            rows.append({"id": n, "system": system, "outputs": ["a"] * len(passed), "p": passed})
    return rows


def test_no_system_leads_by_having_no_value_on_the_hard_examples():
    metric = "pass@3:quality=column:p"
    comparison = manyref.compare(short_on_the_hard_examples(), metric)
    assert [system[metric].value for system in comparison.systems] == [0.75, 0.5]
    assert [system[metric].leads for system in comparison.systems] == [False, True]
    assert any("full is the best" in note for note in comparison.notes)


def test_no_system_passes_by_having_no_value_where_the_baseline_has_one():
    metric = "pass@3:quality=column:p"
    rows = short_on_the_hard_examples()
    failures = manyref.compare(rows, metric, baseline="full", fail_if_worse=metric).failures
    assert "short has no value of pass@3:quality=column:p on 40 examples" in failures[0]
    assert not manyref.compare(rows, metric, baseline="short", fail_if_worse=metric).failures
