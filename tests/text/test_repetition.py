import pytest

from manyref.text.repetition import freshness

PROSE = (
    "The ferry leaves the harbour at noon and reaches the island before three. Passengers can buy "
    "soup on board, or sit on deck and watch for seals. In winter it runs only on weekdays."
)


@pytest.mark.parametrize(
    "text",
    [
        "Mojito mojito mojito mojito",
        "I think that " + "it is a food. " * 4,
        f"{PROSE} {'and so on ' * 9}",
        "\n".join(f"{n}. Buy more milk" for n in range(1, 7)),
        f"{PROSE} " * 6,
        "地板是湿的" * 5,
    ],
)
def test_a_loop_is_worth_nothing(text):
    assert freshness(text) == 0


@pytest.mark.parametrize("text", [PROSE, "", "very, very, very good", "Row: 0 0 0 0 1", "No, no."])
def test_ordinary_repetition_costs_nothing(text):
    assert freshness(text) == 1
