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


def test_references_that_were_taken_from_another_question_decide_nothing(metrics):
    rows = twins(lambda row: {"source": f"Why {row['id']}?", "references": []})
    assert not any(starred(manyref.compare(rows, metrics)))


@pytest.mark.parametrize("form", ["Be brief.\n{}?", "<user>{}?</user>", "{}"])
def test_added_instructions_leave_the_pick(metrics, form):
    rows = twins(lambda row: {"source": form.format(row["source"].lower().rstrip("?"))})
    comparison = manyref.compare(rows, metrics)
    assert starred(comparison) == [True, True, True, False]
    assert any("different instructions" in note for note in comparison.notes)


@pytest.mark.parametrize(("shift", "has_pick"), [(0, True), (1, False)])
def test_two_templates_around_the_same_questions_leave_the_pick(metrics, shift, has_pick):
    forms = {"old": "[INST] Be brief. {} [/INST]", "new": "Think first.\nQ: {}\nA:"}
    rows = twins(lambda row: {})
    for row in rows:
        number = row["id"] + (shift if row["system"] == "new" else 0)
        row["source"] = forms[row["system"]].format(
            f"{number} cats have how many of {number} toys?"
        )
    assert bool(manyref.compare(rows, metrics).pick) == has_pick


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
