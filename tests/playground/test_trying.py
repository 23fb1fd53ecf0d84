"""What the playground's server gives."""

import numpy as np
import pytest
from fastapi.testclient import TestClient
from pytest import approx

from manyref.playground.app import for_a_page, playground_app

OUTPUTS = ["the rain fell", "a pipe burst in the road", "the rain fell all night"]


@pytest.fixture
def ask():
    def ask(*metrics, status=200, **texts):
        attempt = {"source": "", "references": ["the rain", "the road"], "outputs": OUTPUTS}
        with TestClient(playground_app(metrics), "http://127.0.0.1") as client:
            reply = client.post("/score", json=attempt | {"metrics": metrics} | texts)
        assert reply.status_code == status, reply.text
        return reply.json() if status == 200 else reply.text

    return ask


def cells_of(entry):
    return np.array(entry["matrix"]["cells"], dtype=float)


@pytest.mark.slow
def test_a_score_is_made_of_its_matrix(ask, models):
    """Weights such as idf come from the example, so scoring its pairs anew would give others."""
    bert = f"model={models('bert')}"
    names = [f"bertscore:idf=true,{bert}", f"sbert:{bert}", "cider", "chrf"]
    for entry in ask(*names)["metrics"]:
        assert cells_of(entry).shape == (3, 2)
        reduce = np.mean if entry["title"] == "cider" else np.max
        assert reduce(cells_of(entry), axis=1).mean() == approx(entry["value"], abs=1e-5)
    for entry in ask(f"self-bertscore:idf=true,{bert}", "self-bleu")["metrics"]:
        assert np.nanmean(cells_of(entry)) == approx(entry["value"], abs=1e-5)


@pytest.mark.slow
def test_diversity_has_a_matrix_and_modes_numbers_the_answers(ask, models):
    encoder = f"encoder={models('bert')}"
    names = [f"diversity:{encoder}", f"modes:{encoder},reader=none"]
    diversity, modes = ask(*names, source="Pick a number.", outputs=["7", "12", "7"])["metrics"]
    assert cells_of(diversity)[0, 2] == 0 < cells_of(diversity)[0, 1]
    assert np.nanmean(cells_of(diversity)) == approx(diversity["value"], abs=1e-5)
    assert (modes["per_output"], modes["matrix"]) == ([0, 1, 0], None)


def test_each_kind_of_metric_has_its_matrix(ask):
    names = ["coverage-rouge1", "rouge1:against=source", "vendi-chrf", "distinct-1"]
    coverage, source, vendi, distinct = ask(*names, source="the rain fell")["metrics"]
    assert cells_of(coverage).max(axis=0).mean() == approx(coverage["value"])
    assert cells_of(source).ravel() == approx(source["per_output"])
    assert np.isnan(cells_of(vendi)).tolist() == np.eye(3, dtype=bool).tolist()
    assert cells_of(distinct)[0, 2] == approx(5 / 8)


def test_blanks_copies_and_reasoning_are_shown_as_they_are_scored(ask):
    result = ask("self-bleu", outputs=["a b", " ", "<think>Hm.</think>a b"])
    assert result["texts"]["outputs"] == ["a b", " ", "a b"]
    assert result["metrics"][0]["matrix"]["cells"][0] == [None, None, approx(100)]
    assert result["notes"] and not any("--" in note for note in result["notes"])


def test_messages_speak_of_the_page(ask):
    assert (
        ask("bleu", "chrf", references=[" "], status=422)
        == "Add a reference, or untick bleu and chrf."
    )
    assert ask("bleu:against=source", status=422).startswith("Add a source")
    assert ask(status=422) == "Tick at least one metric."
    assert ask("bleu", outputs=["a"] * 31, status=422) == "Give 1 to 30 outputs."
    assert "--" not in ask("bleu", language="no such language", status=422)
    assert for_a_page("It is not English. --lang overrides this. Use --device cpu.") == (
        "It is not English. The Language field overrides this."
    )


def test_only_offered_metrics_run_and_only_on_loopback():
    attempt = {"source": "", "references": ["a"], "outputs": ["a"]}
    with TestClient(playground_app(), "http://127.0.0.1") as client:
        reply = client.post("/score", json=attempt | {"metrics": ["custom:function=os:getcwd"]})
        assert "not offered" in reply.text
        assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
