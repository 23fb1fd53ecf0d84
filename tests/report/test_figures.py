"""Plots: labels, curves and fonts."""

import os
import re
from html import unescape
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager

import manyref
from manyref.report.figures import fonts
from manyref.report.figures.curves import curves_of
from manyref.report.figures.fonts import Lettering
from manyref.report.figures.labels import place_labels
from manyref.report.figures.tradeoff import tradeoff_plot
from tests.report.runs import OVERALL, compared, rows_of

NOTHING = np.empty((0, 2))


def texts_in(svg):
    return [unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)</text>", svg.decode())]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 300)), min_size=1, max_size=8))
def test_labels_hide_nothing(points):
    points = np.array(points, dtype=float)
    places = place_labels(
        points, np.tile([40.0, 11], (len(points), 1)), (400, 300), NOTHING, NOTHING
    )
    boxes = [place.box for place in places if place.is_clear]
    assert len(boxes) >= min(len(points), 6)  # a corner has little room
    for box in boxes:
        assert (box[:2] >= 0).all() and (box[2:] <= (400, 300)).all()
        assert not ((points > box[:2]) & (points < box[2:])).all(axis=1).any()
    for a, b in combinations(boxes, 2):
        assert (a[2:] <= b[:2]).any() or (b[2:] <= a[:2]).any()


def test_every_system_has_its_name_or_a_number_in_a_key():
    names = [f"a-maker/chat-model-{n}" for n in range(24)]
    comparison = compared([r for n, s in enumerate(names) for r in rows_of(s, n / 25, count=3)])
    assert set(names) <= set(texts_in(tradeoff_plot(comparison).file("svg")))
    texts = texts_in(tradeoff_plot(comparison, for_phone=True).file("svg"))
    key = dict(text.split(". ") for text in texts if ". " in text)
    assert sorted(key.values()) == sorted(names)
    assert key["1"] == comparison.pick and key.keys() <= set(texts)


def test_an_axis_does_not_call_overall_accuracy():
    comparison = compared(rows_of("a", 0.5, count=2), [OVERALL, "self-bleu"])
    texts = texts_in(tradeoff_plot(comparison).file("svg"))
    assert {"overall (better →)", "self-bleu (more diverse →)"} <= set(texts)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["m temperature=1", "m temperature=0.5", "n"], {"m, by temperature": ["0.5", "1"]}),
        (["m/top_p=0.9", "m/top_p=0.5"], {"m, by top_p": ["0.5", "0.9"]}),
        (["temperature-0.5", "temperature-2.0", "beam"], {"by temperature": ["0.5", "2"]}),
        (["a/epoch-10", "a/epoch-2", "b/epoch-2"], {"a, by epoch": ["2", "10"]}),
        (["step2_t=1", "step1_t=1"], {"temperature=1, by step": ["1", "2"]}),
        (
            [f"m temperature={t} top_p={p}" for t in (1, 2) for p in (0.5, 1)],
            {f"m top_p={p}, by temperature": ["1", "2"] for p in (0.5, 1)},
        ),
        (["gpt-2", "gpt-3", "t5", "t0", "attempt-1", "attempt-2", "step-1b", "step-2b"], {}),
        (["m temperature=1", "m temperature=1.0"], {}),
    ],
)
def test_curves_by_name(names, expected):
    comparison = compared([r for name in names for r in rows_of(name, 0.5, count=1)], ["rouge1"])
    curves = curves_of(comparison.systems)
    assert {curve.title: [stop.label for stop in curve.stops] for curve in curves} == expected


def test_curves_by_columns():
    settings = {"hot": ("m", 1.5), "cold": ("m", "0.2"), "other": ("n", 1), "unset": ("m", None)}
    rows = [
        row
        for name, (model, temperature) in settings.items()
        for row in rows_of(name, 0.5, count=2, model=model, temperature=temperature)
    ]
    (curve,) = curves_of(compared(rows, ["rouge1"]).systems)
    assert [(stop.value, stop.label) for stop in curve.stops] == [(0.2, "cold"), (1.5, "hot")]


def test_a_sweep_of_one_metric_can_be_drawn(tmp_path):
    rows = [r for t in (0.5, 1) for r in rows_of(f"m temperature={t}", t / 2, count=2)]
    manyref.export(compared(rows, ["rouge1"]), tmp_path / "plot.svg")
    assert {"temperature", "rouge1"} <= set(texts_in((tmp_path / "plot.svg").read_bytes()))
    with pytest.raises(ValueError, match="needs an accuracy and a diversity metric"):
        manyref.export(compared(rows[:2], ["rouge1"]), tmp_path / "none.svg")
    assert [path.name for path in tmp_path.iterdir()] == ["plot.svg"]


@pytest.fixture
def chinese_font():
    if not any("Noto Sans CJK" in font.name for font in fonts._machine_fonts()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Noto Sans CJK is absent")


@pytest.fixture
def fonts_forgotten():
    caches = (fonts._machine_fonts, fonts._cover, fonts._warn_once)
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


def test_a_missing_font_is_named_with_the_remedy(cli, write, monkeypatch, fonts_forgotten):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    rows = write("runs.jsonl", [r | {"system": "千问"} for r in rows_of("a", 0.5, count=2)])
    command = ["score", rows, "-m", "rouge1", "-m", "self-bleu", "--report"]
    assert "font" not in cli(*command, "out.svg").err
    assert "千问" in texts_in(Path("out.svg").read_bytes())
    assert cli(*command, "out.png").err.count("fonts-noto-cjk") == 1


def test_a_font_that_matplotlib_has_not_listed_is_found(chinese_font, monkeypatch, fonts_forgotten):
    listed = [font for font in font_manager.fontManager.ttflist if "DejaVu" in font.name]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", listed)
    assert Lettering.of("千问", "png").shown("千问") == "千问"


def test_no_character_is_drawn_as_a_box(chinese_font):
    name = "通义千问 ひらがな 한국어 Ελλάδα عربي"
    assert Lettering.of(name, "png").shown(name) == name
    unassigned = "\U000e0fff"
    assert Lettering.of(unassigned, "pdf").shown(f"a{unassigned}") == "a[U+E0FFF]"
    assert Lettering.of(unassigned, "svg").shown(unassigned) == unassigned


@pytest.mark.slow
def test_plots_as_files(cli, write, chinese_font):
    pictures = set()
    for name in ("千问", "混元"):  # as boxes, the two would look the same
        rows = write("runs.jsonl", [r | {"system": name} for r in rows_of("a", 0.5, count=2)])
        reports = [f"--report=out.{kind}" for kind in ("svg", "png", "pdf")]
        cli("score", rows, "-m", "rouge1", "-m", "self-bleu", *reports)
        pictures.add(Path("out.png").read_bytes())
    assert len(pictures) == 2
    for kind, start in {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF"}.items():
        content = Path(f"out.{kind}").read_bytes()
        assert content.startswith(start) and b"rouge1:part=f" in content
    assert b"NotoSansCJK" in Path("out.pdf").read_bytes()
    assert "End its name" in cli("score", rows, "-m", "bleu", "--report", "out.doc", status=2).err
