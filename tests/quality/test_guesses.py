"""Telling a list of guesses from an answer that has "or" in it."""

import pytest

from manyref.quality.guesses import committed_share

SOURCE = "What is the capital of Australia?"


@pytest.mark.parametrize(
    ("output", "share"),
    [
        ("It could be Sydney, Melbourne or Canberra.", 1 / 3),
        ("Either Canberra or Sydney, I am not sure.", 1 / 2),
        ("Sydney, Melbourne, Canberra, Perth", 1 / 4),
        ("Canberra? Sydney? Perth?", 1 / 3),
        ("- Sydney\n- Perth\n- Canberra", 1 / 3),
        ("Answer: Sydney or Canberra", 1 / 2),
        ("Vielleicht Sydney oder Canberra.", 1 / 2),
    ],
)
def test_a_guess_earns_its_share(output, share):
    assert committed_share(output, SOURCE, ["Canberra"]) == pytest.approx(share)


@pytest.mark.parametrize(
    "output",
    [
        "Canberra, ACT, Australia",
        "Canberra, not Sydney or Melbourne.",
        "You might guess Sydney or Melbourne, but it is Canberra.",
        "It could be Sydney or Canberra. Let me think. The capital is Canberra.",
        "The capital is Canberra, or the Bush Capital as locals call it.",
        "Canberra may be reached by road or rail.",
    ],
)
def test_an_answer_keeps_all(output):
    assert committed_share(output, SOURCE, ["Canberra"]) == 1


def test_a_list_is_fair_where_several_are_asked_for_or_all_are_right():
    listed = "Sydney, Melbourne, Canberra, Perth"
    assert committed_share(listed, "Which cities have a university?", ["Canberra"]) == 1
    assert committed_share("Mumbai or Bombay", SOURCE, ["Mumbai", "Bombay"]) == 1
