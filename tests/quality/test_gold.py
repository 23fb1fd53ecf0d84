import pytest

from manyref.quality.gold import (
    ALL,
    NOTHING,
    final_part,
    held,
    is_gold,
    is_name,
    passage_with,
    verdict,
)


@pytest.mark.parametrize(
    ("reference", "name", "gold"),
    [
        ("Canberra.", True, True),
        ("I Wanna Be Sedated", True, True),
        ("March 18, 2018", True, True),
        ("堪培拉", True, True),
        (r"\frac{x^2 + 3x - 1}{2y + 7}", True, True),
        ("the coast of northern California", False, True),
        ("It rained.", False, False),
        ("apples are not animals", False, False),
        ("地板刚被拖过。", False, False),
    ],
)
def test_names_gold_answers_and_statements(reference, name, gold):
    assert (is_name(reference), is_gold(reference)) == (name, gold)


@pytest.mark.parametrize(
    ("text", "gold", "share"),
    [
        ("It was **the Beatles**!", "The Beatles", 1),
        ("There are twenty-one.", "21", 1),
        ("There are 210, or 2.1 dozen.", "21", 0),
        ("Lincoln", "Abraham Lincoln", 0.5),
        ("首都是北京。", "北京", 1),
        ("首都是南京。", "北京", 0),
    ],
)
def test_how_much_of_a_gold_answer_a_text_holds(text, gold, share):
    assert held(text, "", gold).words == pytest.approx(share)


def test_another_spelling_counts_for_much_and_the_question_s_words_for_little():
    assert 0.5 < held("Tchaikowsky", "", "Tchaikovsky").words < 1
    assert held("Lake Huron", "Which lake is deepest?", "Lake Baikal").words == pytest.approx(0.2)


SUM = "Tom has 3 boxes of 12 apples, and eats 5. How many are left?"


@pytest.mark.parametrize(
    ("output", "source", "gold", "expected"),
    [
        ("He has 36. He eats 5, so 36 - 5 = 31.", SUM, "36", NOTHING),
        ("36 - 5 = 31. Enjoy!", SUM, "31", ALL),
        ("Yes, there is no doubt.", "", "no", NOTHING),
        ("A plant takes in (B).", "", "A", NOTHING),
        ("The answer is 0.5", "", "1/2", ALL),
        ("The answer is 2/1", "", "1/2", NOTHING),
        ("It opened in 1932, and was widened in 1992.", "When did it open?", "1932", None),
    ],
)
def test_where_a_final_answer_settles_it(output, source, gold, expected):
    assert verdict(output, source, gold) in ((expected,) if expected else (None, ALL))


def test_a_worked_reference_stands_for_its_result():
    assert final_part("3 * 12 = 36, less 5.\n#### 31") == "31"


def test_a_passage_is_short_and_holds_the_answer():
    text = "Here goes. " + "This sentence only fills some space. " * 40 + "It is Canberra."
    assert passage_with(text, "Canberra") == "Here goes. It is Canberra."
