import pytest

from manyref.text.words import content_stems, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("**René** isIdaho1.", "rene is idaho 1"),
        ("Forty-two, the 3rd and first of 1,000.0", "42 the 3 and 1 of 1000"),
        ("36 − 5 = -31, from 1990-1995", "36 5 -31 from 1990 1995"),
        ("C++ or C#? 🎉", "c++ or c# 🎉"),
        ("北京 is 首都", "北 京 is 首 都"),
    ],
)
def test_words_have_one_spelling(text, words):
    assert words_of(text) == words.split()


def test_stems_leave_out_stop_words():
    assert content_stems("The painters of a painting") == {"paint"}
