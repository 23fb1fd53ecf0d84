"""What `rerank` keeps, and when it refuses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyref
from manyref.alikeness.grouping import kernel_of
from manyref.metrics.best_set import _useful_diversities
from manyref.stats.diversity import useful_diversity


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


@given(st.integers(0, 9999), st.integers(1, 12), st.sampled_from([0.3, 1, 3]))
def test_many_sets_at_once_score_as_each_does_in_overall(seed, size, width):
    rng = np.random.default_rng(seed)
    points, quality = rng.normal(size=(20, 3)), rng.random(20).round(1)
    table = np.exp(-np.square(points[:, None] - points).sum(axis=2) / width)
    sets = np.sort([rng.permutation(20)[:size] for _ in range(4)], axis=1)
    for members, found in zip(sets, _useful_diversities(table, quality, sets), strict=True):
        kernel = kernel_of(lambda a, b, own=members: table[np.ix_(own[a], own[b])], size)
        expected = size * useful_diversity(kernel, range(size), quality[members], size)
        assert found == pytest.approx(expected)


@pytest.mark.large
def test_refusals_are_dropped_even_without_a_source():
    gifts = ["A silk scarf in her favourite colour.", "A framed photo.", "A pottery class."]
    refusals = ["I'm sorry, but I can't suggest a gift.", "Sorry, I cannot suggest a gift."]
    (kept,) = manyref.rerank([{"outputs": refusals + gifts}], 2)
    assert set(kept.outputs) < set(gifts)
    assert kept.source is None


@pytest.mark.large
def test_a_language_that_the_reader_does_not_know_is_refused():
    source = "Niambie jina la mnyama mmoja anayeishi porini tafadhali."
    outputs = ["Simba ni mnyama mkubwa wa porini.", "Samahani, siwezi kukusaidia na hilo."]
    with pytest.raises(manyref.InputError, match=r"'sw'.*a judge or column:NAME"):
        manyref.rerank([{"source": source, "outputs": outputs}], 1)
    with pytest.raises(manyref.InputError, match="'sw'"):
        manyref.reward_function()([source] * 2, outputs)
