"""The Scorer, qualities as metrics, and per-output values."""

import csv
import gc
import json
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import manyref
from manyref.models import store
from tests.helpers import value

text = st.lists(st.sampled_from("abcde"), min_size=1, max_size=4).map(" ".join)
sets = st.lists(st.lists(text | st.just(""), min_size=1, max_size=4), min_size=1, max_size=4)


@given(sets, text)
def test_per_output_values_are_in_input_order(outputs, reference):
    names = ["rouge1", "best-rouge1", "first-rouge1", "self-rouge1", "distinct-1", "corpus-bleu"]
    result = manyref.score(outputs, [reference] * len(outputs), metrics=names)
    for n, own in enumerate(outputs):
        each = [value("rouge1", output, reference) for output in own]
        assert result["rouge1"].per_output[n] == approx(each)
        assert result["best-rouge1"].per_example[n] == approx(max(each))
        assert result["first-rouge1"].per_example[n] == approx(each[0])
        against_others = [
            fmean(value("rouge1", a, b) if a and b else 1 for b in own[:k] + own[k + 1 :])
            if len(own) > 1
            else None
            for k, a in enumerate(own)
        ]
        assert result["self-rouge1"].per_output[n] == approx(against_others)
    assert result["distinct-1"].per_output is result["corpus-bleu"].per_output is None


odd = st.sampled_from(
    ["a b", "B c", "", " ", "e\u0301", "é", "\ud83d", "<think>a</think>b", "ΟΔΟΣ"]
)


@given(st.lists(st.tuples(*[odd | st.just("a b")] * 2), min_size=1, max_size=2), st.booleans())
def test_plain_lists_give_what_examples_give(rare, nested):
    rows = [("a c", "a b")] * 9 + rare
    outputs, references = ([[t, "c"] if nested else t for t in texts] for texts in zip(*rows))  # noqa: B905
    metrics = ["rouge1", "chrf:against=source", "distinct-1"]
    sources = ["é a"] * len(rows)
    as_columns = manyref.score(outputs, references, sources, metrics)
    as_examples = manyref.score(tuple(outputs), references, sources, metrics)
    assert list(as_columns.rows) == list(as_examples.rows)
    assert list(as_columns.records("output")) == list(as_examples.records("output"))
    assert as_columns.notes == as_examples.notes


def test_the_first_input_fixes_the_weights(models):
    metric = f"bertscore:model={models('bert')},idf=true"
    first, later = (["a b", "c"], ["a b c", "a d"]), (["a b"], ["a b c"])
    with manyref.Scorer(metric) as scorer:
        before, after = scorer.score(*first)[metric], scorer.score(*later)[metric]
    assert after.per_example[0] == approx(before.per_example[0], abs=1e-6)
    assert after.signature == before.signature
    assert manyref.score(*later, metrics=metric)[metric].signature != before.signature


@pytest.mark.slow
def test_closing_frees_the_models(models):
    store.forget_recent()
    with manyref.Scorer(f"sbert:model={models('bert')}") as scorer:
        result = scorer.score(["a"], ["b"])
        comparison = manyref.compare([{"output": "a", "reference": "b"}], scorer)
        loaded = [weakref.ref(model) for model in store._alive.values()]
    gc.collect()
    assert loaded
    assert not any(model() for model in loaded)
    assert comparison.systems[0].to_dict()["scores"] == result.to_dict()["scores"]
    with pytest.raises(ValueError, match="closed"):
        scorer.score(["a"], ["b"])


def test_threads_share_a_scorer(models):
    metrics = [f"self-sbert:model={models('bert')}", "self-bleu"]
    inputs = [[[f"a {n}", "b c", f"{n} d"]] for n in range(8)]
    with manyref.Scorer(metrics) as scorer, ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(scorer.score, inputs))
    for outputs, result in zip(inputs, threaded, strict=True):
        assert result.to_flat_dict() == approx(
            manyref.score(outputs, metrics=metrics).to_flat_dict()
        )


@pytest.mark.parametrize("metric", ["bleu", "chrf:refs=mean", "bleu:refs=joint", "rougeL"])
@pytest.mark.parametrize("more", [[], ["a b", "a b c", "d b"]])
def test_a_lone_example_takes_the_short_way_to_the_same_result(metric, more):
    scorer = manyref.Scorer(metric)
    outputs, references = ["a b c", *more], ["a b d", *more[:1] * 2]
    long_way, short_way = (scorer.score([outputs], [references])[metric] for _ in range(2))
    assert short_way.to_dict() == long_way.to_dict()
    assert short_way.per_output == long_way.per_output
    assert short_way.per_example == long_way.per_example
    outputs[0] = "<think>x</think>a b c"
    assert scorer.score([outputs], [references])[metric].value == long_way.value


@pytest.mark.parametrize("metric", ["bleu", "chrf:refs=mean", "bleu:refs=joint", "rougeL"])
@pytest.mark.parametrize("size", [1, 2])
def test_a_few_examples_take_the_short_way_to_the_same_result(metric, size):
    outputs = [row[:size] for row in (["a b c", "b"], ["c d", "c d"], ["a", "d c b a"])]
    references = [["a b", "c"], ["c d e", "c d e"], ["b a", "a"]]
    usual = manyref.compare(
        [{"outputs": a, "references": b} for a, b in zip(outputs, references, strict=True)], metric
    ).systems[0][metric]
    scorer = manyref.Scorer(metric)
    scorer.score(outputs, references)  # the first call prepares the metric
    scorer.measure = None
    quick = scorer.score(outputs, references)[metric]
    assert (quick.value, *quick.per_example) == approx((usual.value, *usual.per_example))
    assert quick.per_output == [approx(values) for values in usual.per_output]


def test_a_function_can_be_a_quality(judged):
    def short(output):
        return float(len(output) < 3)

    def quoted(output, source, references):
        return float(output in source or output in references)

    outputs, references, sources = [["a", "b c d", "e", ""]], [["e"]], ["a x"]
    result = manyref.score(outputs, references, sources, [short, quoted])
    assert result["short"].per_output == result["quoted"].per_output == [[1, 0, 1, 0]]
    manyref.register("short", short)
    assert value("best-short", ["b c d", "a"]) == 1
    assert value(f"overall:quality=short,weight=0,{judged}", outputs[0]) == 0.5
    with pytest.raises(ValueError, match="no source"):
        manyref.score(outputs, references, metrics=quoted)


def test_a_function_on_the_command_line_can_be_a_quality(cli, write):
    write("mine.py", "def short(output):\n    return len(output) < 3\n")
    rows = write("rows.jsonl", [{"outputs": ["a", "b c d"]}])
    printed = cli("score", rows, "-m", "first-custom:function=mine.py:short", "--json").out
    assert [s["value"] for s in json.loads(printed)["systems"][0]["scores"].values()] == [1]


def test_a_similarity_can_see_the_source():
    def beyond_source(output, other, source):
        return float(set(output.split()) - {source} == set(other.split()) - {source})

    manyref.register("beyond_source", beyond_source, symmetric=True)
    outputs = [["a b", "b"]] * 2
    result = manyref.score(outputs, sources=["a", "c"], metrics="self-beyond_source")
    assert result["self-beyond_source"].per_example == [1, 0]


def test_a_column_is_a_metric():
    rows = [{"id": 1, "outputs": ["a", "a", ""], "Score": [-2, 7, 1], "references": ["b"]}]
    comparison = manyref.compare(rows, ["column:score", "best-column:score", "first-column:score"])
    system = comparison.systems[0]
    assert [score.value for score in system.values()] == [2, 7, -2]
    assert system["column:score"].per_output == [[-2, 7, 1]]
    assert comparison.references["column:score"].value is None
    with pytest.raises(ValueError, match="from 0 to 1"):
        manyref.compare(rows, "overall:quality=column:score")
    with pytest.raises(ValueError, match="no column 'other'"):
        manyref.compare(rows, "column:other")


def test_an_example_without_references_is_left_out():
    names = ["bleu", "best-chrf", "coverage-rouge1", "corpus-bleu", "corpus-chrf:blank=empty"]
    outputs, references = [["a b c d"], ["", "x"], ["a b"]], [["a b c e"], ["\f"], ["a c"]]
    result = manyref.score(outputs, references, metrics=[*names, "distinct-1"])
    without = manyref.score(outputs[::2], references[::2], metrics=names)
    assert [result[name].value for name in names] == approx([s.value for s in without.values()])
    assert result["bleu"].per_output[1] == [None, None]
    assert None not in result["distinct-1"].per_example
    assert "no reference, example 1." in result.notes[-1]
    with pytest.raises(ValueError, match="no references"):
        manyref.score(outputs, metrics="bleu")


def test_reasoning_is_not_part_of_the_answer():
    outputs = [["<think>a long way</think>\nb c", "<think>another</think>b c"]]
    result = manyref.score(outputs, ["b c"], metrics="rouge1")
    assert (result["rouge1"].value, "2 outputs" in result.notes[0]) == (1, True)
    assert manyref.score(outputs, ["b c"], metrics="rouge1", keep_thinking=True)["rouge1"].value < 1


ROWS = [
    {"id": n, "system": system, "references": ["a b"], "outputs": ["a b", f"={system}"]}
    for system in ("one", "<i>two")
    for n in "xy"
]


def test_frames_and_printing():
    comparison = manyref.compare(ROWS, ["rouge1", "distinct-1", "corpus-bleu"])
    shapes = [comparison.to_frame(per=per).shape for per in ("system", "example", "output")]
    assert shapes == [(2, 7), (4, 4), (8, 5)]
    assert comparison.to_frame()["rouge1"].tolist() == [0.5, 0.5]
    assert comparison.to_flat_dict()["one/rouge1"] == 0.5
    assert "0.5000" in str(comparison)
    assert "&lt;i&gt;two" in comparison._repr_html_()
    with pytest.raises(ValueError, match="per is"):
        comparison.to_frame(per="row")
    result = manyref.score([["a", "b"]], ["a"], metrics="rouge1")
    assert str(result).splitlines()[-1].split() == ["rouge1", "0.5000"]
    assert result.to_frame("output")["rouge1"].tolist() == [1, 0]
    assert pickle.loads(pickle.dumps(result))["rouge1"].per_output == [[1, 0]]


def test_per_output_file(cli, write):
    cli("score", write("rows.jsonl", ROWS), "-m", "rouge1", "--per-output", "each.csv")
    rows = list(csv.reader(Path("each.csv").read_text().splitlines()))
    assert rows[:3] == [
        ["system", "id", "index", "output", "rouge1"],
        ["one", "x", "0", "a b", "1.0"],
        ["one", "x", "1", "'=one", "0.0"],
    ]
    assert len(rows) == 9
