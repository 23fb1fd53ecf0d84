"""Reductions, counts, names and the Python interface."""

import math
import random
from collections import Counter
from statistics import fmean

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import manyref
from manyref import Example, Scorer
from manyref.chunks import pairs
from manyref.scoring import engine
from tests import oracles
from tests.helpers import value


def held(output, reference):
    """The share of the output's words that the reference holds: not symmetric."""
    return fmean(word in reference.split() for word in output.split())


manyref.register("held", held)

text = st.lists(st.sampled_from("abcde"), min_size=1, max_size=5).map(" ".join)
texts = st.lists(text, min_size=2, max_size=6)
with_blanks = st.lists(text | st.just(""), min_size=2, max_size=5)
EVERY_KIND = (
    "bleu bleu:refs=joint chrf:refs=mean coverage-held self-held self-bleu:against=rest "
    "self-rougeL:against=rest vendi-rouge1 distinct-2 entropy-1 corpus-bleu corpus-chrf corpus-self-bleu "
    "corpus-distinct-1 corpus-entropy-2"
).split()


@given(texts, texts)
def test_reductions_are_their_definitions(outputs, references):
    assert value("held", outputs, references) == approx(oracles.accuracy(held, outputs, references))
    assert value("held:refs=mean", outputs, references) == approx(
        fmean(held(o, r) for o in outputs for r in references)
    )
    assert value("held:against=source", outputs, source=references[0]) == approx(
        fmean(held(o, references[0]) for o in outputs)
    )
    assert value("coverage-held", outputs, references) == approx(
        fmean(max(held(o, r) for o in outputs) for r in references)
    )
    assert value("self-held", outputs) == approx(oracles.self_similarity(held, outputs))
    rest = fmean(
        oracles.accuracy(held, [o], outputs[:n] + outputs[n + 1 :]) for n, o in enumerate(outputs)
    )
    assert value("self-held:against=rest", outputs) == approx(rest)


@given(texts)
def test_vendi(outputs):
    kernel = np.array([[value("rouge1", a, b) for a in outputs] for b in outputs])
    shares = np.linalg.eigvalsh(kernel).clip(1e-30)
    shares /= shares.sum()
    assert value("vendi-rouge1", outputs) == approx(math.exp(-(shares * np.log(shares)).sum()))


@pytest.mark.parametrize("count", [4, 50])
def test_embeddings_give_what_pairs_give(models, count):
    sbert = f"sbert:model={models('bert')}"
    outputs = [f"word {n}" for n in range(count)] + ["word 0"]
    cosines = manyref.score(
        [a for a in outputs for _ in outputs], outputs * len(outputs), metrics=sbert
    )
    kernel = np.reshape(cosines[sbert].per_example, (len(outputs), -1))
    assert value(f"self-{sbert}", outputs) == approx(
        kernel[~np.eye(len(kernel), dtype=bool)].mean(), abs=1e-5
    )
    shares = np.linalg.eigvalsh(kernel / len(kernel)).clip(1e-30)
    assert value(f"vendi-{sbert}", outputs) == approx(
        math.exp(-(shares * np.log(shares)).sum()), abs=1e-4
    )


@given(st.lists(texts, min_size=1, max_size=4), st.integers(1, 2))
def test_counts(examples, order):
    def expected(outputs):
        grams = Counter(
            g for o in outputs for g in zip(*(o.split()[n:] for n in range(order)), strict=False)
        )
        total = grams.total()
        return (
            [len(grams) / total, -sum(c / total * math.log(c / total) for c in grams.values())]
            if total
            else [None] * 2
        )

    names = [f"distinct-{order}", f"entropy-{order}"]
    result = manyref.score(examples, metrics=names + [f"corpus-{name}" for name in names])
    for n, outputs in enumerate(examples):
        assert [result[name].per_example[n] for name in names] == approx(expected(outputs))
    pooled = expected([output for outputs in examples for output in outputs])
    assert [result[f"corpus-{name}"].value for name in names] == approx(pooled)


@given(st.lists(st.tuples(with_blanks, texts), min_size=1, max_size=4), st.randoms())
@pytest.mark.slow
def test_no_order_matters(examples, rng):
    mixed = [
        (rng.sample(o, len(o)), rng.sample(r, len(r)))
        for o, r in rng.sample(examples, len(examples))
    ]
    before, after = (
        manyref.score(*zip(*e, strict=True), metrics=EVERY_KIND) for e in (examples, mixed)
    )
    assert [s.value for s in after.values()] == approx([s.value for s in before.values()])


@given(texts, texts)
def test_a_blank_never_helps(outputs, references):
    for name in EVERY_KIND:
        plain, padded = (
            manyref.score([o], [references], metrics=name)[name] for o in (outputs, [*outputs, ""])
        )
        if plain.value is not None:
            assert (padded.value - plain.value) * (1 if plain.higher_is_better else -1) <= 1e-9, (
                name
            )


def test_chunks_and_blocks_change_nothing(monkeypatch, models):
    rng = random.Random(0)
    outputs, references = (
        [
            [" ".join(rng.choices("abcdefg", k=4)) for _ in range(rng.randint(2, 6))]
            for _ in range(20)
        ]
        for _ in "or"
    )
    metrics = [
        *EVERY_KIND,
        *(f"{form}bertscore:model={models('bert')}" for form in ("self-", "coverage-")),
    ]
    whole = manyref.score(outputs, references, metrics=metrics)
    monkeypatch.setattr(engine, "_CHUNK", 200)
    monkeypatch.setattr(pairs, "_LARGEST_BLOCK", 7)
    for some in (metrics, ["bleu", "corpus-distinct-1"]):
        for name, score in manyref.score(outputs, references, metrics=some).items():
            assert score.summary.influence == approx(whole[name].summary.influence, abs=1e-5)


@given(with_blanks, texts)
def test_coverage_of_the_source(outputs, references):
    source = references[0]
    assert value("coverage-held:against=source", outputs, references[1:], source) == approx(
        max(held(output, source) if output else 0 for output in outputs)
    )


def test_forms_of_self_similarity():
    outputs = [["a b", "a c"], ["a", "b"]]
    for form, expected in {
        "similarity": 0.25,
        "negation": -0.25,
        "complement": 0.75,
        "inverse": 4,
    }.items():
        (score,) = manyref.score(outputs, metrics=f"self-rouge1:form={form}").values()
        assert (score.value, score.higher_is_better) == (expected, form != "similarity")
    assert value("self-bleu:form=complement", ["a", "b"]) == 100


def test_an_undefined_value_is_absent_and_explained():
    result = manyref.score([["a"], ["a", "a"]], metrics=["self-bleu", "vendi-chrf", "distinct-2"])
    assert result["self-bleu"].per_example == [None, approx(100)]
    assert (result["vendi-chrf"].value, result["distinct-2"].value) == (1, None)
    assert "two outputs" in result.notes[0]
    assert "too short" in result["distinct-2"].note


def test_a_function_is_called_once_a_pair_and_held_to_its_range():
    calls = []
    manyref.register("counted", lambda a, b: calls.append((a, b)) or 0.5, symmetric=True)
    manyref.score(
        [["a", "b"]] * 2, [["b", "c"]] * 2, metrics=["counted", "self-counted", "coverage-counted"]
    )
    assert len(calls) == 4
    assert manyref.score(["a b"], ["a"], metrics=[held])["held"].value == 0.5
    with pytest.raises(ValueError, match="outside 0 to 1"):
        manyref.score(["a"], ["a"], metrics=[lambda a, b: 7])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("blue", "Did you mean 'bleu'"),
        ("bleu:oder=2", "Did you mean 'order'"),
        ("bleu:order=0", "from 1 to 9"),
        ("bleu:order=2,order=3", "twice"),
        ("bleu:lowercase", "key=value"),
        ("self-bleu:refs=mean", "unknown option"),
        ("bleu:form=inverse", "unknown option"),
        ("chrf:refs=joint", "only bleu"),
        ("bleu:against=source,refs=max", "no effect"),
        ("corpus-rouge1", "corpus form"),
        ("distinct-0", "order"),
        ("entropy-2:denominator=tokens", "unknown option"),
        ("vendi-sbert:distance=euclidean", "bounded"),
        ("custom", "name your function"),
        ("oracle-bleu", "Did you mean 'best-bleu'"),
        ("self-accuracy", "not a pair"),
        ("column", "name the column"),
        ("overall:quality=self-bleu", "does not score each output"),
    ],
)
def test_bad_names(name, message):
    with pytest.raises(ValueError, match=message):
        Scorer(name)


@given(
    st.lists(
        st.sampled_from(
            [
                *"self- bleu chrf distinct- : , = order beta 2 -1 nan 1e999 \" '".split(),
                " ",
                "\n",
                "²",
            ]
        )
    )
)
def test_any_name_parses_or_is_refused(pieces):
    try:
        assert Scorer("".join(pieces)).check([[Example(("a",), ("a",), "a")]])[0].signature
    except manyref.InputError as error:
        assert str(error).startswith("metric ")


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, pl.Series, iter])
def test_containers(container):
    outputs, references = container([["a b", "c"], ["d", "e"]]), container(["a b", "d"])
    assert manyref.score(outputs, references, metrics="rouge1")["rouge1"].per_example == [0.5, 0.5]


def test_a_frames_index_and_gaps():
    frame = pd.DataFrame(
        {"output": ["a", None], "reference": ["a", "b"], "id": [5, 3]}, index=[1, 0]
    )
    assert manyref.score(frame.output, frame.reference, metrics="rouge1")["rouge1"].per_example == [
        1,
        0,
    ]
    assert manyref.compare(frame, "rouge1").systems[0]["rouge1"].per_example == [1, 0]


@pytest.mark.parametrize(
    "outputs", ["text", [], None, {"a": "b"}, [[["a"]]], [[]], [{"colour": "a"}], [b"a"], 3]
)
def test_wrong_shapes(outputs):
    with pytest.raises(ValueError, match=r"outputs|example 0"):
        manyref.score(outputs, metrics="distinct-1")


def test_published_diversity_figures(data):
    lines = (data / "comve/mokge_test.target").read_text(encoding="utf-8").splitlines()
    published = {
        "corpus-self-bleu:tokenize=space,order=3": (12.37, 2),
        "corpus-self-bleu:tokenize=space": (8.02, 2),
        "corpus-distinct-2:tokenize=space": (0.6302, 4),
        "corpus-entropy-4:tokenize=space": (9.556, 3),
    }
    for name, score in manyref.score(
        [line.split("\t") for line in lines], metrics=list(published)
    ).items():
        assert round(score.value, published[name][1]) == published[name][0]
    metrics = [f"distinct-{n}:tokenize=space,denominator=tokens" for n in (1, 2)]
    beam = manyref.compare(manyref.read(data / "systems/dialog_decoding_sets.jsonl.gz"), metrics)[
        "standard_beam_search_bs10"
    ]
    assert [score.value for score in beam.values()] == approx([0.373437, 0.454580], abs=5e-7)
