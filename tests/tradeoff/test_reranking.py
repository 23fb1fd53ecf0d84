"""What `rerank` keeps when there are fewer different answers than it is asked for."""

import pytest

import manyref


@pytest.mark.parametrize(
    ("k", "kept"),
    [(2, ["cat", "dog"]), (3, ["cat", "dog", "cat"]), (5, ["cat", "dog", "cat", "no", "no"])],
)
def test_a_repeated_answer_is_kept_before_junk(models, k, kept):
    good = {"": 1, "no": 0.05, "cat": 0.9, "dog": 0.8}
    outputs = ["", "no", "no", "cat", "cat", "dog"]
    rows = [{"outputs": outputs, "good": tuple(good[text] for text in outputs)}]
    (example,) = manyref.rerank(rows, k, "column:good", encoder=models("bert"))
    assert list(example.outputs) == kept
    assert example.columns["good"] == [good[text] for text in kept]


def test_lists_that_a_csv_file_spells_follow_their_outputs(models):
    row = {"outputs": list("abc"), "good": "[0.2, 0.9, 0.5]", "why": "['x', 'y', 'z']", "to": "[1]"}
    (example,) = manyref.rerank([row], 2, "column:good", weight=0, encoder=models("bert"))
    assert example.outputs == ("b", "c")
    assert example.columns == {"good": [0.9, 0.5], "why": ["y", "z"], "to": "[1]"}
