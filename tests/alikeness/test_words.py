"""Reading an answer into words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyref.alikeness.cues import LAYOUT_CUES, layout_cues
from manyref.alikeness.words import Mark, key_of, sentences_of


def keys(text, language="en"):
    return [key_of(word) for sentence in sentences_of(text, language) for word in sentence.words]


@pytest.mark.parametrize(
    ("text", "language", "number"),
    [
        ("Forty-two!", "en", "42"),
        ("zweiundvierzig", "de", "42"),
        ("cuarenta y dos", "es", "42"),
        ("四十二。", "zh", "42"),
        ("两万零三百", "zh", "20300"),
        ("一九六九", "zh", "1969"),
        ("４２", "ja", "42"),
        ("$1,500.00", "en", "1500"),
        ("42. ", "en", "42"),
        ("−3.5", "en", "-3.5"),
        (r"$\boxed{42}$", "en", "42"),
    ],
)
def test_a_number_is_one_word_however_it_is_written(text, language, number):
    assert keys(text, language) == [number]


def test_an_article_is_no_number():
    assert keys("one cat") == ["one", "cat"]
    assert keys("一只猫", "zh") == ["一", "只", "猫"]


def test_symbols_tell_answers_apart():
    assert keys("C++, C# or 🦊") == ["c", "+", "+", "c", "#", "or", "🦊"]
    assert keys("?!") == ["?!"]


def test_markdown_becomes_marks():
    heading, item = sentences_of('## Ideas\n\n1. Try **deep *blue*** or "red".', "en")
    assert (heading.text, heading.marks) == ("Ideas", [Mark.HEADING])
    assert item.words[:3] == ["Try", "deep", "blue"]
    assert item.marks[:2] == [Mark.LIST_ITEM, Mark.LIST_ITEM | Mark.BOLD]
    assert item.marks[-1] == Mark.LIST_ITEM | Mark.QUOTED


def test_a_text_without_stops_loses_no_word():
    sentences = sentences_of("rain " * 600 + "won", "en")
    assert sum(len(sentence.spans) for sentence in sentences) == 601
    assert max(len(sentence.text) for sentence in sentences) <= 300


@given(st.text('ab 1.\n*_#`"-十é\u0301\u2028', max_size=30).filter(str.strip) | st.text(min_size=1))
def test_every_word_of_any_text_has_cues(text):
    if text.strip():
        cues = layout_cues(sentences_of(text, "en"), {"a"})
        assert cues.shape == (len(keys(text)), LAYOUT_CUES)
