import pytest

import manyref
from manyref.scoring.settings import start_run
from manyref.text.language import detect_language, is_foreign, language_of, names_language

GERMAN = ["Jemand hat Wasser verschüttet.", "Es wurde eben gewischt."]
ENGLISH = ["Someone spilled a drink.", "The pipe under the sink is leaking."]
QUESTION = "Warum könnte der Küchenboden nass sein?"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Jemand hat Wasser verschüttet.", "de"),
        ("Das ist so in Ordnung", "de"),  # half of its words are English stop words
        ("刚刚拖过地。", "zh"),
        ("我不知道。", "zh"),
        ("La capital es Lima.", "es"),
        ("The floor was just mopped.", "en"),
        ("Gabriel García Márquez", None),
        ("Tomás de Torquemada", None),
        ("55388", None),
        ("```python\nfor zeile in datei:\n    drucke(zeile)\n```", None),
    ],
)
def test_the_language_of_a_short_text(text, language):
    assert language_of(text) == language
    assert detect_language([text]) == (language or "en")


def language(outputs, references=(), source=None):
    return start_run([[manyref.Example(tuple(outputs), tuple(references), source)]]).language


def test_a_run_has_the_language_that_it_should_be_answered_in():
    assert language(ENGLISH, GERMAN, QUESTION) == "de"
    assert language(ENGLISH, ["Berlin"], QUESTION) == "de"  # a name shows none
    assert language(GERMAN, ENGLISH, QUESTION) == "en"  # a translation
    assert language(ENGLISH, source=QUESTION) == "en"
    assert language([*ENGLISH, "It has rained all night.", GERMAN[0]], source=QUESTION) == "de"


def test_only_a_clear_difference_is_foreign():
    assert is_foreign(GERMAN[0], ["en"]) and is_foreign(ENGLISH[0], ["de", "zh"])
    assert not is_foreign(GERMAN[0], ["en", "de"])
    assert not is_foreign("Chimamanda Ngozi Adichie", ["en"])
    assert not is_foreign(GERMAN[0], ["tlh"])  # for all that the identifier knows, it is Klingon


def test_a_request_can_name_a_language():
    assert names_language("Say it in German.", "de")
    assert names_language("Übersetze bitte ins Englische: Der Hund bellt.", "en")
    assert names_language("请翻译成英文：你好", "en")
    assert not names_language("Say it in German.", "fr")
