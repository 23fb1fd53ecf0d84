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
