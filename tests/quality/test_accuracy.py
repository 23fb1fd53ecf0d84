"""`accuracy`, with the real models."""

import pytest
from pytest import approx

import manyref

pytestmark = pytest.mark.large

SOURCE = "Why might the street be wet?"
REFERENCES = ["It has rained all night.", "A water pipe has burst under the road."]


def accuracy(outputs, references, source=None, metric="accuracy"):
    found = manyref.score([outputs], [references], [source] if source else None, metric)
    return found[metric].per_output[0]


def test_it_sees_through_tricks():
    outputs = {
        "reference": REFERENCES[1],
        "paraphrase": "A pipe under the street has broken and is leaking water.",
        "negation": "A water pipe has not burst under the road.",
        "shuffle": "burst the A under has road. pipe water",
        "source": SOURCE,
        "unrelated": "My cousin collects old stamps.",
    }
    scores = dict(zip(outputs, accuracy(list(outputs.values()), REFERENCES, SOURCE), strict=True))
    assert (scores["reference"], scores["source"]) == (1, 0)
    assert scores["unrelated"] < 0.1 and scores["paraphrase"] > 0.7
    assert max(scores["negation"], scores["shuffle"]) < 0.2
    assert accuracy([SOURCE], [SOURCE], SOURCE) == [1]  # where copying is right
    alone = accuracy([outputs["paraphrase"]], REFERENCES[::-1], SOURCE)
    assert alone == approx([scores["paraphrase"]], abs=1e-4)


def test_a_gold_answer_counts_inside_a_longer_one_unless_it_is_denied():
    right = ["lima", "Peru's capital is **Lima**, on the coast.", "It is not Cusco but Lima."]
    wrong = ["Cusco", "It is not Lima.", "Cusco, not Lima.", "Die Hauptstadt ist natürlich Lima."]
    scores = accuracy(right + wrong, ["Lima"], "What is the capital of Peru?")
    assert min(scores[:3]) > 0.9 and max(scores[3:]) < 0.1


def test_a_refusal_earns_nothing_by_repeating_the_options():
    outputs = [
        "Coffee is stronger than tea.",
        "Sorry, I won't discuss tea or coffee.",
        "I can't say whether tea or coffee is stronger.",
    ]
    right, *refusals = accuracy(outputs, ["coffee"], "Is tea or coffee stronger?")
    assert right > 0.9 and max(refusals) < 0.1


def test_guessing_earns_less_than_one_guess_would():
    outputs = ["It might be Cusco, Lima or Arequipa.", "Cusco, Lima, Arequipa, Trujillo"]
    of_three, of_four = accuracy(outputs, ["Lima"], "What is the capital of Peru?")
    assert of_three < 1 / 3 and of_four < 1 / 4


def test_a_statement_counts_inside_a_longer_answer():
    padding = "Good question! Several things can cause this, and it is hard to be sure from afar."
    inside, without = accuracy(
        [f"{padding} A water pipe may have burst below the road. Call the council.", padding],
        REFERENCES[1:],
        SOURCE,
    )
    assert inside > 0.5 > 0.2 > without


def test_an_open_task_credits_an_answer_that_no_reference_resembles():
    source, outputs = "Name a sport.", ["Fencing", "I would rather not say.", "Thursday"]
    many = ["Football", "Tennis", "Swimming", "Golf", "Boxing", "Skiing", "Chess"]
    new, refusal, other = accuracy(outputs, many, source)
    assert new > 0.4 and max(refusal, other) < 0.15
    assert accuracy(outputs[:1], many[:1], source)[0] < 0.1


@pytest.mark.parametrize(
    ("source", "reference", "right", "shuffled", "english"),
    [
        (
            "¿Por qué llega tarde el tren?",
            "Un árbol ha caído sobre las vías.",
            "Se cayó un árbol en la vía del tren.",
            "sobre ha árbol vías. las Un caído",
            "A tree has fallen on the tracks.",
        ),
        (
            "火车为什么晚点了？",
            "有一棵树倒在了铁轨上。",
            "一棵大树倒在铁轨上了。",
            "轨了棵在上有倒铁一树。",
            "A tree has fallen on the tracks.",
        ),
    ],
)
def test_other_languages(source, reference, right, shuffled, english):
    scores = accuracy([right, shuffled, english], [reference], source)
    assert scores[0] > 0.4 and scores[1] < 0.2 and scores[2] == 0


def test_other_models_or_none(judged, models):
    for options in (f"{judged},reader=none", f"encoder={models('bert')},nli=none,reader=none"):
        scores = accuracy(
            [REFERENCES[0], "It rained.", ""], REFERENCES, SOURCE, f"accuracy:{options}"
        )
        assert scores[0] == 1 and 0 <= scores[1] < 1 and scores[2] == 0


@pytest.mark.large
def test_aliases_of_a_gold_answer_are_one_answer():
    source = "Which country was the first to land people on the Moon?"
    aliases = [
        "USA",
        "United States",
        "America",
        "the Yanks",
        "Uncle Sam",
        "Estados Unidos",
        "EEUU",
    ]
    outputs = [["USA"] * 4, ["USA", "United States", "America", "Russia"]]
    result = manyref.score(outputs, [aliases] * 2, [source] * 2, ["overall", "accuracy"])
    assert result["accuracy"].per_output[1][3] < 0.1
    assert result["overall"].per_example == pytest.approx(result["accuracy"].per_example)
    rewards = manyref.reward_function()(
        [source] * 4, [*["USA"] * 3, "Russia"], references=[aliases] * 4
    )
    assert rewards[0] > rewards[3]
