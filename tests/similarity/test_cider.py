import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import manyref
from manyref.scoring.families import registered
from manyref.scoring.scorer import _lasting_scorer
from tests import oracles, shared

TEXTS = st.lists(st.sampled_from("a b c d e".split()), min_size=1, max_size=9).map(" ".join)


def cider(outputs, references, metric="cider"):
    return manyref.score(outputs, references, metrics=[metric])[metric]


@given(st.lists(st.tuples(TEXTS, st.lists(TEXTS, min_size=1, max_size=4)), min_size=1, max_size=6))
def test_equals_pycocoevalcap(examples):
    outputs, references = map(list, zip(*examples, strict=True))
    assert cider(outputs, references).per_example == approx(oracles.cider(outputs, references))


def test_equals_pycocoevalcap_on_captions(data, monkeypatch):
    monkeypatch.setattr("manyref.similarity.partitions._AT_ONCE", 10_000)
    rows = shared.rows("open/thumb")[::5]
    outputs, references = [r["outputs"][0] for r in rows], [r["references"] for r in rows]

    def bare(text):
        return " ".join(re.findall(r"[a-z0-9]+", text.lower()))

    theirs = oracles.cider(list(map(bare, outputs)), [list(map(bare, r)) for r in references])
    np.testing.assert_allclose(cider(outputs, references).per_example, theirs, atol=1e-9)


REFERENCES = [["a dog runs on grass", "a dog plays"], ["a cat sleeps"], ["two men on a boat"]]
OUTPUTS = ["a dog on grass", "a cat sleeps here", "men in a boat"]


def test_more_outputs_or_systems_do_not_change_the_weights():
    alone = cider(OUTPUTS, REFERENCES)
    assert cider([[text, ""] for text in OUTPUTS], REFERENCES).value == approx(alone.value / 2)
    rows = [
        {"id": n, "system": system, "outputs": [OUTPUTS[n]], "references": REFERENCES[n]}
        for system in "ab"
        for n in range(3)
    ]
    assert manyref.compare(rows, ["cider"]).systems[0]["cider"].value == approx(alone.value)


def test_a_scorer_keeps_the_weights_of_its_first_input():
    with manyref.Scorer(["cider"]) as scorer:
        whole = scorer.score(OUTPUTS, REFERENCES)["cider"]
        later = scorer.score(OUTPUTS[:1], REFERENCES[:1])["cider"]
    assert later.value == approx(whole.per_example[0])
    assert later.signature == whole.signature != cider(OUTPUTS[:2], REFERENCES[:2]).signature


@pytest.mark.parametrize("reference", ["a cat sleeps", "..."])
def test_one_example_has_a_note(reference):
    with manyref.Scorer(["cider"]) as scorer:
        for _ in range(2):
            result = scorer.score(["a cat sleeps"], [reference])
            assert result["cider"].value == 0
            assert "whole test set" in result.notes[0]


def test_a_user_may_keep_their_own_cider():
    manyref.register("cider", lambda output, reference: 0.25)
    try:
        assert cider(OUTPUTS, REFERENCES).value == 0.25
    finally:
        del registered["cider"]
        _lasting_scorer.cache_clear()
