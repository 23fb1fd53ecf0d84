from itertools import combinations, permutations

import pytest
from pytest import approx

import manyref


def value(metric, outputs, references=("18",), **settings):
    return manyref.score([outputs], [references], metrics=[metric], **settings)[metric].value


def test_correct_scores_each_output():
    outputs = [["#### 18", "<think>18?</think>It is 17.", "", "Eighteen", "#### 18"]]
    score = manyref.score(outputs, [["3 * 6\n#### 18"]], metrics=["correct"])["correct"]
    assert list(score.per_output[0]) == [1, 0, 0, 1, 1]
    assert score.value == approx(0.6)


def test_any_reference_will_do():
    assert value("correct", ["USA", "It is 50.", "Peru"], ["U.S.A.", "50"]) == approx(2 / 3)


def test_a_pattern_takes_the_place_of_the_search():
    metric = r"correct:pattern=RESULT=(\d{1,3})"
    assert value(metric, ["RESULT=7 RESULT=18, of 20", "18"]) == 0.5
    assert value(metric, ["RESULT=18"], ["RESULT=18"]) == 1
    assert value(r"majority:pattern=\[(\d+)\]", ["[18] 5", "5", "5"]) == 1
    with pytest.raises(manyref.InputError, match="not a valid regular expression"):
        manyref.Scorer(["correct:pattern=(a"])


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_pass_at_k_is_the_mean_over_all_draws(k):
    outputs = ["18", "7", "", "18", "9"]
    draws = list(combinations(outputs, k))
    assert value(f"pass@{k}", outputs) == approx(sum("18" in d for d in draws) / len(draws))


def test_pass_at_k_is_undefined_with_too_few_outputs():
    result = manyref.score([["18"], ["18", "7", "7"]], ["18", "18"], metrics=["pass@2", "pass@4"])
    assert result["pass@2"].value == approx(2 / 3)
    assert result["pass@4"].value is None
    assert "at least 4 outputs" in " ".join(result.notes)


def test_pass_at_k_of_a_column_uses_every_output():
    rows = [
        {"id": 1, "system": "few", "outputs": ["a", "a"], "passed": [True, False]},
        {"id": 1, "system": "many", "outputs": list("abcd"), "passed": [1, 0, 0, 0]},
    ]
    metric = "pass@2:quality=column:passed"
    found = {s.name: s[metric].value for s in manyref.compare(rows, [metric]).everyone}
    assert found == approx({"few": 1, "many": 0.5})


@pytest.mark.parametrize(
    ("metric", "message"), [("pass@0", "at least 1"), ("pass@1:quality=rouge1", "0 or 1")]
)
def test_pass_at_k_refuses(metric, message):
    with pytest.raises(manyref.InputError, match=message):
        value(metric, ["18 eggs"])


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (["18", "$18.00", "Answer: 36/2", "7", "7"], 1),
        (["18", "18", "7", "7.0", r"\boxed{7}"], 0),
        (["18", "7", "9"], 1 / 3),
        (["18", "", "", "I cannot say.", "I cannot say."], 1),
        (["17 or 18", "17 or 18", "18"], 0),
        (["", " "], 0),
    ],
)
def test_majority(outputs, expected):
    for order in list(permutations(outputs))[::17]:
        assert value("majority", list(order)) == approx(expected)


@pytest.mark.slow
def test_equal_formulas_vote_together():
    outputs = ["18", "18", r"\boxed{\sqrt{8}}", r"\boxed{2\sqrt2}", r"\boxed{2^{3/2}}"]
    assert value("majority", outputs) == 0


@pytest.mark.parametrize("name", ["sum", "fact"])
def test_the_cases(name, data):
    examples = manyref.read(data.parent / f"cases/answers/{name}.jsonl")
    for system in manyref.compare(examples, ["correct", "majority"]).systems:
        expected = 1 if system.name.startswith("right") else 0
        assert (system["correct"].value, system["majority"].value) == (expected, expected)
