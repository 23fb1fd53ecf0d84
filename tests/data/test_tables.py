"""Examples held as columns give what lists give, in memory and on disk."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyref
from manyref.data import collecting, keys, reader, series, sets, shelf
from manyref.data.series import Grouped, Series
from manyref.scoring import engine, measurement

METRICS = ["bleu", "self-bleu", "corpus-bleu", "corpus-entropy-1", "distinct-2", "column:mark"]


def as_if_large(monkeypatch):
    """Lower every threshold, so that a few rows go the way of ten million."""
    for module in (series, sets, shelf, collecting):
        monkeypatch.setattr(module, "BLOCK", 5)
    monkeypatch.setattr(shelf, "ROOM", 7)
    monkeypatch.setattr(shelf, "_PAGE", 2)
    monkeypatch.setattr(sets, "_FEW", 0)
    monkeypatch.setattr(reader, "_MOST_LISTED", 0)
    monkeypatch.setattr(engine, "_CHUNK", 200)
    monkeypatch.setattr(engine, "_CHUNKS_KEPT_TOGETHER", 3)
    monkeypatch.setattr(measurement, "_MOST_IN_MEMORY", 0)
    monkeypatch.setattr("manyref.similarity.partitions._AT_ONCE", 50)


@pytest.fixture
def file(write):
    rng = np.random.default_rng(0)
    words = ["rain", "a pipe", "cafe\u0301", "", "\u200b", "<think>hm</think>snow", "it is wet"]
    rows = [
        {
            "id": n,
            "system": system,
            "references": [f"it is wet {n}", "rain"],
            "output": " ".join(rng.choice(words, 2)),
            "topic": n % 2,
            "mark": rng.random(),
        }
        for n in range(25)
        for system in "abb"
        for _ in range(2)
    ]
    return write("rows.jsonl", [rows[n] for n in rng.permutation(len(rows))])


def test_a_large_run_gives_what_a_small_one_gives(file, monkeypatch):
    def results():
        comparison = manyref.compare(manyref.read(file), METRICS, by="topic")
        parts = [pickle.loads(pickle.dumps(part)) for part in (comparison, comparison.slices["1"])]
        records = [list(part.records(per)) for part in parts for per in ("example", "output")]
        numbers = [
            (s.value, s.low or 0) for p in parts for y in p.everyone for s in y.values() if s.value
        ]
        return comparison.notes, list(comparison["b"].rows), records, np.array(numbers)

    *small, numbers = results()
    as_if_large(monkeypatch)
    *large, same_numbers = results()
    assert large == small
    assert same_numbers == pytest.approx(numbers)


def test_a_long_list_of_examples_can_be_changed(file, monkeypatch):
    listed = manyref.read(file)
    as_if_large(monkeypatch)
    examples = manyref.read(file)
    assert len(examples) == 50 and examples.table is not None
    assert examples == listed and examples[:2] + listed[2:] == listed
    for example in examples:
        example.system = example.system.upper()
    assert {system.name for system in manyref.compare(examples, "rouge1").systems} == {"A", "B"}


@given(st.lists(st.lists(st.integers(0, 3), max_size=6), min_size=1, max_size=4), st.data())
def test_views_give_what_lists_give(monkeypatch, parts, data):
    as_if_large(monkeypatch)
    store = shelf.Shelf()
    view, values = (
        Series.joined([store.keep(part) for part in parts]),
        [v for p in parts for v in p],
    )
    for _ in range(2):
        at = data.draw(st.lists(st.sampled_from(range(len(values))))) if values else []
        start = data.draw(st.integers(0, len(at)))
        view = view.take(np.array(at, dtype=np.int64)).take(range(start, len(at)))
        values = [values[n] for n in at[start:]]
        assert list(view) == values and view[::-1] == values[::-1]
        assert view.keys.tolist() == Series.of(values).keys.tolist()
    assert list(Grouped(view, np.array([0, 0, len(view)]))) == [(), tuple(values)]


@given(st.lists(st.integers(0, 4)), st.lists(st.integers(0, 4)))
def test_keys_give_what_dicts_give(values, others):
    array, distinct = np.array(values, dtype=np.int64), list(dict.fromkeys(values))
    numbers, firsts = keys.numbered(array)
    assert numbers.tolist() == list(map(distinct.index, values))
    assert firsts.tolist() == list(map(values.index, distinct))
    assert keys.ranks(array).tolist() == [values[:n].count(v) for n, v in enumerate(values)]
    found = keys.matches(array, np.array(others, dtype=np.int64)).tolist()
    assert [None if n == keys.NO_MATCH else others[n] for n in found] == [
        value if value in others else None for value in values
    ]
