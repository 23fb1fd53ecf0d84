"""accuracy, diversity, overall and reranking."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize

import manyref
from manyref.similarity.nli import Entailment
from manyref.stats.diversity import maximum_diversity
from tests.helpers import value

SOURCE = "Why might the street be wet?"
REFERENCES = ["It has rained all night.", "A water pipe has burst under the road."]
WORDS = st.sampled_from(
    ["rain fell", "a pipe burst", "it rained", "cheese", "the road is wet", "no"]
)
qualities = st.floats(0, 1)
sets = st.lists(st.tuples(WORDS, qualities), min_size=1, max_size=5)
reference_sets = st.lists(WORDS, max_size=3)


@pytest.fixture(scope="module")
def overall(judged):
    def score(outputs, references, weight=0.5):
        metric = f"overall:{judged},quality=column:q,weight={weight}"
        texts, values = zip(*outputs, strict=True)
        row = {"outputs": texts, "q": list(values), "references": references, "source": SOURCE}
        return manyref.compare([row], metric).systems[0][metric].value

    return score


@given(outputs=sets, references=reference_sets, rng=st.randoms())
@pytest.mark.slow
def test_1_order_does_not_matter(overall, outputs, references, rng):
    mixed = rng.sample(outputs, len(outputs)), rng.sample(references, len(references))
    assert 0 <= overall(outputs, references) == approx(overall(*mixed), abs=1e-5)


@given(outputs=sets, references=reference_sets)
@pytest.mark.slow
def test_2_a_duplicate_earns_no_diversity(overall, outputs, references):
    with_nothing = overall([*outputs, ("", 0)], references, 1)
    assert overall([*outputs, outputs[0]], references, 1) == approx(with_nothing, abs=1e-5)
    assert with_nothing <= overall(outputs, references, 1) + 1e-5


@given(outputs=sets, references=reference_sets, higher=qualities, weight=qualities)
def test_3_more_quality_never_hurts(overall, outputs, references, higher, weight):
    raised = [(outputs[0][0], max(outputs[0][1], higher)), *outputs[1:]]
    assert overall(raised, references, weight) >= overall(outputs, references, weight) - 1e-5


@given(outputs=sets, references=reference_sets, weight=qualities)
def test_4_junk_never_helps(overall, outputs, references, weight):
    swapped = [("zq 7 utterly different", 0), *outputs[1:]]
    assert overall(swapped, references, weight) <= overall(outputs, references, weight) + 1e-5


@given(references=st.lists(WORDS, min_size=2, max_size=4), extra=st.lists(WORDS, max_size=3))
@pytest.mark.slow
def test_5_the_references_get_the_top_score(overall, judged, references, extra):
    assert value(f"overall:{judged}", references, references, SOURCE) == approx(1, abs=1e-5)
    assert overall([(text, 1) for text in references + extra], references) == approx(1, abs=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_maximum_diversity_is_the_minimum_of_the_quadratic_form(seed):
    points = np.random.default_rng(seed).normal(size=(9, 2))[[0, *range(9)]]
    kernel = np.exp(-((points[:, None] - points) ** 2).sum(2) / 2)
    simplex = {"bounds": [(0, 1)] * 10, "constraints": {"type": "eq", "fun": lambda p: p.sum() - 1}}
    least = minimize(lambda p: p @ kernel @ p, np.full(10, 0.1), tol=1e-14, **simplex).fun
    assert maximum_diversity(lambda a, b: kernel[np.ix_(a, b)], range(10)) == approx(
        1 / least, abs=1e-4
    )


def test_other_qualities(judged):
    assert value(f"overall:{judged},weight=0,quality=rouge1", ["a b", "c"], ["a b"]) == 0.5
    assert value(
        f'overall:{judged},weight=0,quality="bleu:order=1,against=source"', ["a", "c"], source="a"
    ) == approx(0.5)
    for quality, message in (
        ("self-bleu", "each output"),
        ("column:gone", "no column"),
        ("blue", "unknown metric"),
    ):
        with pytest.raises(ValueError, match=message):
            value(f"overall:{judged},quality={quality}", "a", "a")


@pytest.mark.slow
def test_diversity_is_of_content():
    reworded = ["It has rained all night.", "Rain fell throughout the night."]
    changed = ["It has rained all night.", "It has been cleaned all night."]
    same, worded, differing = manyref.score(
        [reworded[:1] * 2, reworded, changed], None, [SOURCE] * 3, "diversity"
    )["diversity"].per_example
    assert 0 == same < worded < differing - 0.2


def test_the_defaults_pick_a_system_without_references():
    systems = {
        "good": REFERENCES,
        "same": REFERENCES[:1] * 2,
        "junk": ["blue of stamps the old", "seven cousin a of"],
    }
    comparison = manyref.compare(
        [{"system": name, "source": SOURCE, "outputs": o} for name, o in systems.items()]
    )
    assert (comparison.pick, comparison.metrics) == (
        "good",
        ["quality", "diversity", "modes", "overall", "self-bleu", "distinct-2"],
    )
    assert comparison.axes == ("quality", "diversity")


def test_large_sets_cost_a_few_pairs_an_output_in_any_order(judged, monkeypatch):
    seen, relations = [], Entailment.relations
    monkeypatch.setattr(
        Entailment, "relations", lambda self, t, a, b: seen.extend(a) or relations(self, t, a, b)
    )
    outputs, metrics = (
        [f"item {n}" for n in range(200)],
        [f"accuracy:{judged},reader=none", f"diversity:{judged}", f"overall:{judged},reader=none"],
    )
    forward, backward = (
        manyref.score([outputs[::step]], [REFERENCES[::step]], metrics=metrics) for step in (1, -1)
    )
    assert len(seen) <= 2 * 200 * (1 + 3)
    assert [s.value for s in forward.values()] == approx(
        [s.value for s in backward.values()], abs=1e-5
    )


def test_rerank_keeps_the_agreed_answers_and_drops_junk():
    rain = ["It has rained.", "It has just rained.", "It rained a lot.", "It has been raining."]
    pipe = ["A water pipe has burst.", "A pipe has burst.", "A water pipe broke."]
    rows = [
        {
            "source": SOURCE,
            "outputs": ["", SOURCE, "Stamps are cheap.", "rained has It a", *rain, *pipe],
            "references": ["Stamps are cheap."],
        }
    ]
    (kept,) = manyref.rerank(rows, 2)
    assert (
        sorted(text in rain for text in kept.outputs)
        == sorted(text in pipe for text in kept.outputs)
        == [False, True]
    )
    assert (
        manyref.rerank([rows[0] | {"outputs": rows[0]["outputs"][::-1], "references": []}], 2)[
            0
        ].outputs
        == kept.outputs
    )


def test_rerank_finds_the_best_set_for_a_given_quality(cli, write, models, overall):
    outputs = list(
        zip(
            ["rain fell", "it rained", "rain fell", "cheese", "a pipe burst", "no"],
            [0.9, 0.8, 0.9, 0.1, 0.7, 0.6],
            strict=True,
        )
    )
    texts, values = zip(*outputs, strict=True)
    write("pool.jsonl", [{"source": SOURCE, "outputs": texts, "q": values}])
    cli(
        "rerank",
        "pool.jsonl",
        "-k",
        3,
        "-o",
        "best.jsonl",
        "--quality",
        "column:q",
        "--encoder",
        models("bert"),
    )
    row = json.loads(Path("best.jsonl").read_text())
    best = max(overall(three, []) for three in itertools.combinations(dict.fromkeys(outputs), 3))
    assert overall(list(zip(row["outputs"], row["q"], strict=True)), []) == approx(best, abs=1e-4)
    assert (
        "sees no references"
        in cli("rerank", "pool.jsonl", "-k", 3, "-o", "x.jsonl", "--quality", "bleu", status=2).err
    )
