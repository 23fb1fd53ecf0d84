"""Systems that have different references or sources for one example."""

import random

import pytest

import manyref
from tests.helpers import simulated


@pytest.fixture
def metrics(judged):
    return [f"overall:quality=rouge1,{judged}", "rouge1", "self-bleu", "rouge1:against=source"]


def twins(change):
    """Two systems with the same outputs. `change` gives the second's other fields, from a row."""
    rows = simulated(random.Random(0), 20, "old")
    rows = [row | {"source": f"What about item {row['id']}?"} for row in rows]
    return rows + [row | {"system": "new"} | change(row) for row in rows]


def starred(comparison):
    return [any(system[m].leads for system in comparison.systems) for m in comparison.metrics]


def test_easier_references_win_no_pick_and_pass_no_gate(metrics):
    rows = twins(lambda row: {"references": [*row["outputs"], "One more."]})
    comparison = manyref.compare(rows, metrics)
    assert comparison.pick is None and "different references in 20 examples" in comparison.basis
    assert starred(comparison)[:3] == [False, False, True] and not comparison.front
    with pytest.raises(manyref.InputError, match=r"cannot gate.*different references"):
        manyref.compare(rows, "rouge1", baseline="old", fail_if_worse="rouge1")


def test_other_questions_under_the_same_ids_win_no_pick(metrics):
    comparison = manyref.compare(twins(lambda row: {"source": f"Why {row['id']}?"}), metrics)
    assert comparison.pick is None and "different sources in 20 examples" in comparison.basis
    assert starred(comparison) == [False, True, False, False]


def test_added_instructions_leave_the_pick(metrics):
    rows = twins(lambda row: {"source": f"Be brief.\n{row['source']}"})
    assert starred(manyref.compare(rows, metrics)) == [True, True, True, False]


@pytest.mark.parametrize(
    "change",
    [
        lambda row: {"references": [], "source": None},
        lambda row: {"references": [f" {text}\n" for text in row["references"][::-1]] * 2},
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_what_one_system_lacks_or_spaces_differently_is_shared(metrics, change, order):
    comparison = manyref.compare(twins(change)[::order], metrics)
    assert comparison["new"].to_flat_dict() == pytest.approx(comparison["old"].to_flat_dict())
    assert comparison.pick and comparison.tied and comparison.references is not None


def test_the_verdict_counts_the_examples_that_no_system_has_references_for(metrics):
    rows = [row for name in "ab" for row in simulated(random.Random(name), 25, name)]
    rows = [row | {"references": []} if row["id"] < 2 else row for row in rows]
    assert any("ignores 2 of the 25" in line for line in manyref.compare(rows, metrics[0]).verdict)
