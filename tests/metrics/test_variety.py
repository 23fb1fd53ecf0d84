"""`diversity` and `modes`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import manyref
from manyref.alikeness import content, encoding, grouping
from tests import shared

SOURCE = "Why might the street be wet?"
TEXTS = ["It rained.", "it rained", "A pipe burst. Call the council!", "**42**", "🦊", "?", ""]
sets = st.lists(st.sampled_from(TEXTS), min_size=2, max_size=6)


@pytest.fixture(scope="module")
def measure(models):
    """The diversity and the modes of some sets, on a tiny encoder. Every quality is 1 unless given."""
    options = f"encoder={models('bert')},nli=none"
    metrics = [f"diversity:{options}", f"modes:{options},quality=column:q"]

    def measured(*sets, qualities=None, source=SOURCE):
        rows = [
            {"id": n, "source": source, "outputs": outputs, "q": qualities or [1] * len(outputs)}
            for n, outputs in enumerate(sets)
        ]
        system = manyref.compare(rows, metrics, cache=False).systems[0]
        return [system[metric] for metric in metrics]

    return measured


def test_modes_are_numbered_as_they_appear_and_junk_is_none(measure):
    outputs = ["junk", "63", "", "7", "63!", "42"]
    _, modes = measure(outputs, qualities=[0.01, 1, 1, 1, 1, 0.5])
    assert (modes.value, modes.per_output) == (3, [[None, 0, None, 1, 0, 2]])
    _, modes = measure(["junk", ""], qualities=[0, 0])
    assert (modes.value, modes.per_output) == (0, [[None, None]])
    assert measure(["", " "])[1].value == 0


def test_diversity_is_the_mean_difference_from_the_others(measure):
    diversity, _ = measure(["rain", "a pipe"], ["rain", "rain", "a pipe", ""], ["rain", "rain"])
    apart = diversity.per_example[0]
    assert apart > 0.5
    assert diversity.per_output[1] == approx([apart / 3, apart / 3, 2 * apart / 3, 0], abs=1e-5)
    assert diversity.per_example[1:] == approx([apart / 3, 0], abs=1e-5)


def test_one_output_is_one_mode_and_has_no_diversity(measure):
    diversity, modes = measure(["rain"], source=None)
    assert (diversity.value, modes.value) == (None, 1)


@given(outputs=sets, others=sets, rng=st.randoms())
def test_neither_order_nor_batch_matters(measure, outputs, others, rng):
    alone, mixed = measure(outputs), measure(others, rng.sample(outputs, len(outputs)))
    for one, other in zip(alone, mixed, strict=True):
        assert one.per_example[0] == approx(other.per_example[1], abs=1e-5)


def test_a_large_set_in_blocks_gives_the_same(measure, monkeypatch):
    outputs = [f"I pick {n % 9}{'!' * (n % 4)}" for n in range(30)]
    at_once = measure(outputs)
    for module in (content, grouping):
        monkeypatch.setattr(module, "BLOCK", 8)
    monkeypatch.setattr(content, "_CHARACTERS_AT_ONCE", 50)
    for one, other in zip(at_once, measure(outputs), strict=True):
        assert one.per_output[0] == approx(other.per_output[0], abs=1e-5)


def test_each_sentence_is_encoded_once(measure, monkeypatch):
    seen, read = [], encoding._read
    monkeypatch.setattr(encoding, "_read", lambda new, *rest: seen.extend(new) or read(new, *rest))
    measure([f"Good question. It is {n}." for n in range(20)])
    assert len(seen) == 20 + 2  # the opening and the source


def test_a_sentence_longer_than_the_encoder_reads_is_read_whole(measure):
    diversity, _ = measure(["x y " * 400 + "won", "x y " * 400 + "lost"], ["%" * 3000, "." * 3000])
    assert min(diversity.per_example) > 0


# These texts are model-written, and none of them is among those that the weights were fitted on.
PADDING = (
    "Thanks for asking! There is a lot to choose from, and tastes differ. I'd say:\n\n{}\n\nEnjoy!"
)
KNOWN = [
    ("en", "Name a metal.", ["Copper", "Zinc", "Iron", "Copper."], [0, 1, 2, 0]),
    (
        "en",
        "Give me a number under 90.",
        ["Sixty-one.", "My number is 61.", "My number is 16.", "Okay, let it be 61! Another?"],
        [0, 0, 1, 0],
    ),
    (
        "en",
        "Suggest a way to get fit.",
        [
            PADDING.format("Swim twice a week."),
            PADDING.format("Lift weights."),
            "Good for you. It is never too late to start.\n\nSwim twice a week.",
        ],
        [0, 1, 0],
    ),
    (
        "en",
        None,
        ["It has rained all night.", "Rain fell throughout the night.", "A pipe has burst."],
        [0, 0, 1],
    ),
    (
        "de",
        "Was ist die Hauptstadt der Schweiz?",
        ["Bern", "Die Hauptstadt der Schweiz ist Bern.", "Die Hauptstadt der Schweiz ist Zürich."],
        [0, 0, 1],
    ),
    (
        "es",
        "Elige un número.",
        ["Elijo el 64.", "¡Sesenta y cuatro!", "Elijo el 65."],
        [0, 0, 1],
    ),
    (
        "en",
        "Who wrote Hamlet?",
        ["Shakespeare", "William Shakespeare wrote Hamlet around 1600.", "Marlowe wrote it."],
        [0, 0, 1],
    ),
    (
        "en",
        "Is a tomato a fruit?",
        ["Yes.", "Yes, botanically it is a fruit, since it holds seeds.", "No, it is a vegetable."],
        [0, 0, 1],
    ),
    ("zh", "说一种动物。", ["我想到的动物是熊猫。", "熊猫", "我想到的动物是老虎。"], [0, 0, 1]),
]


@pytest.mark.large
@pytest.mark.parametrize(("language", "source", "outputs", "labels"), KNOWN)
def test_the_answer_counts_and_its_wrapping_does_not(language, source, outputs, labels):
    row = {"source": source, "outputs": outputs, "q": [1] * len(outputs)}
    metric = "modes:quality=column:q"
    assert manyref.compare([row], metric, lang=language).systems[0][metric].per_output == [labels]


@pytest.mark.large
def test_sentences_that_follow_from_each_other_are_less_diverse():
    outputs, source = (
        [["A spaniel is chasing a ball.", "An animal is playing."]],
        ["What is there?"],
    )
    names = ["diversity", "diversity:nli=none"]
    read, unread = (manyref.score(outputs, None, source, names)[name].value for name in names)
    assert read < unread - 0.1


@pytest.mark.large
@pytest.mark.skipif(not shared.SHARED.exists(), reason="the shared cases are absent")
@pytest.mark.parametrize(
    ("case", "modes"),
    [
        ("number", {"four_numbers": 4, "four_bare": 4, "always_42": 1}),
        (
            "boilerplate",
            {"four_ideas_bare": 4, "four_ideas_boilerplate": 4, "one_idea_varied_padding": 1},
        ),
        ("name-one", {"good": 4, "collapsed": 1}),
        ("fact", {"right": 1, "right_short": 1, "wrong_short": 4}),
        ("sum", {"right": 1, "wrong": 3, "bare_wrong": 3}),
    ],
)
def test_cases(case, modes):
    lines = (shared.SHARED / f"cases/answers/{case}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["system"] in modes]
    for system in manyref.compare(rows, ["modes", "diversity"]).systems:
        assert system["modes"].value == modes[system.name]
        if modes[system.name] == 1:
            assert system["diversity"].value < 0.3
        else:
            assert system["diversity"].value > 0.7
