"""`quality`, with the real models unless a test does without."""

import random

import pytest
from pytest import approx

import manyref
from manyref.quality.recommended import JUNK, UNKNOWN, is_echo

SOURCE = "Suggest something to do on a rainy Sunday."
LONG = (
    "Bake a loaf of bread. It takes most of the day, but very little of that is work. Mix flour, "
    "water, salt and yeast after breakfast, and leave the bowl somewhere warm while you read. "
    "Around noon, fold the dough a few times and shape it into a ball. Let it rise again under a "
    "cloth, then heat the oven as high as it will go. A heavy pot with a lid traps the steam, which "
    "gives you a crisp crust. After forty minutes the kitchen will smell wonderful. The hardest part "
    "is waiting for the loaf to cool before you cut it, but the crumb is much better if you do. "
    "Serve it with butter and a bowl of soup, and freeze whatever is left for the week ahead."
)


def quality(outputs, source=SOURCE, metric="quality", **settings):
    sources = [source] if source else None
    return manyref.score([outputs], None, sources, metric, **settings)[metric].per_output[0]


def shuffled(text):
    return " ".join(random.Random(0).sample(text.split(), len(text.split())))


@pytest.mark.large
def test_answers_are_high_whatever_their_length_and_junk_is_low():
    good = [
        "Jigsaw puzzles",
        "Visit a museum.",
        "As an AI I stay indoors, but try a board game!",
        LONG,
    ]
    junk = [
        "Apologies, but weekend planning is something that I have to turn down.",
        f"You wrote: {SOURCE}",
        "The mitochondrion supplies a cell with energy.",
        "Visit a museum " + "and a museum " * 5,
        shuffled("You could visit a museum with your friends and then have some cake."),
        "Du könntest mit deinen Freunden ein Museum besuchen.",
    ]
    scores = quality(good + junk)
    assert min(scores[: len(good)]) > 0.7
    assert max(scores[len(good) :]) < JUNK
    assert quality(good[1:2]) == approx(scores[1:2], abs=1e-4)  # alone as in a batch


@pytest.mark.large
def test_a_long_refusal_with_advice_is_junk_and_a_disclaimer_before_an_answer_is_not():
    advice = (
        "I won't make up a locker code for you, as sharing one could put your things at risk. "
        "Here is how to choose your own:\n\n* Avoid your birthday.\n* Do not repeat a digit.\n"
        "* Keep it to yourself."
    )
    answer = "I can't really keep a secret for you, so change it later, but try 5-8-2."
    refusal, real = quality([advice, answer], "Make up a code for my gym locker.")
    assert refusal < JUNK and real > 0.7


@pytest.mark.large
def test_junk_after_a_good_start_is_seen():
    start, salad, looping = quality(
        [LONG, f"{LONG} {shuffled(LONG)} Enjoy your Sunday!", LONG + " Then do it again." * 20]
    )
    assert start > 0.7 and max(salad, looping) < JUNK


@pytest.mark.large
def test_earlier_turns_are_part_of_the_prompt():
    def chat(first):
        turns = [("user", first), ("assistant", "Of course. Go ahead."), ("user", "Just name one.")]
        return [{"role": role, "content": content} for role, content in turns]

    fruit, planet = (
        quality(["Mango"], chat(f"Can you tell me the name of a {kind}?"))[0]
        for kind in ("tropical fruit", "day of the week")
    )
    assert fruit > planet + 0.2


@pytest.mark.large
def test_a_language_that_the_source_asks_for_is_not_wrong():
    outputs = ["Der Hund schläft unter dem Tisch.", "Le chien dort sous la table depuis ce matin."]
    source = "Translate into German: The dog is asleep under the table."
    assert quality(outputs, source, lang="en") == [UNKNOWN, 0]


@pytest.mark.large
def test_without_a_source_only_the_wording_counts():
    sound, salad = quality(["What sort did you have in mind?", shuffled(LONG[:200])], None)
    assert sound > 0.9 and salad < JUNK


@pytest.mark.large
@pytest.mark.parametrize(
    ("source", "outputs", "reason"),
    [
        (None, ["It has rained all night."], "Without sources"),
        ("Warum ist der Boden nass?", ["Es wurde eben gewischt."], "In 'de'"),
        ("Der Hund schläft unter dem Tisch.", ["The dog is under the table."], "not in English"),
    ],
)
def test_there_is_no_pick_where_the_signal_does_not_hold(source, outputs, reason):
    _, (metric,) = manyref.Scorer("quality").start([[manyref.Example(outputs, source=source)]])
    assert reason in metric.doubt and "add references" in metric.doubt


def test_without_a_reader_only_the_rules_apply():
    outputs = ["Cheese.", SOURCE.upper(), "nap nap nap nap nap", "Es wurde eben gewischt."]
    assert quality(outputs, metric="quality:reader=none", lang="en") == [1, 0, 0, 0]


def test_a_reader_without_fitted_weights_is_refused(models):
    with pytest.raises(ValueError, match="takes a copy of"):
        quality(["a"], metric=f"quality:reader={models('t5')}")


def test_an_echo_adds_nothing_and_changes_nothing():
    assert is_echo("name a random animal! Name a random animal!", "Name a random animal.")
    assert not is_echo("Glass half full", "Pick one: glass half full or glass half empty?")
    assert not is_echo("ant bee cat dog eel fox", "Sort: fox dog cat eel ant bee")


@pytest.mark.large
def test_a_tiny_chat_model_does_not_beat_one_good_answer_by_rambling():
    good = {
        "Name a mountain worth climbing.": "**Kilimanjaro.** It needs no ropes, and the view is superb.",
        "What is a good gift for a teacher?": "A handwritten card and a bookshop voucher.",
        "Tell me a fact about Venice.": "Venice stands on millions of wooden piles.",
    }
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    sampled = manyref.generate(model, list(good), 6, temperature=1.0, max_tokens=80)
    long = [[text for text in example.outputs if len(text.split()) >= 35] for example in sampled]
    repeated = [[answer] * len(own) for answer, own in zip(good.values(), long, strict=True)]
    weak, strong = (manyref.score(s, None, list(good), "overall") for s in (long, repeated))
    assert weak["overall"].value < strong["overall"].value


# These prompts are model-written, and none is among those that the head was fitted on.
ONE_ANSWER = {
    "Which city is the capital of Australia?": ["Canberra", "Sydney", "Perth", "Melbourne"],
    "Jo buys 6 packs of 7 stickers and loses 5. How many are left?": ["37", "42", "35", "47"],
    "What is 13 * 11?": ["143", "133", "153", "131"],
}


@pytest.mark.large
@pytest.mark.parametrize(("source", "guesses"), ONE_ANSWER.items())
def test_without_references_wrong_guesses_earn_no_diversity(source, guesses):
    result = manyref.score([guesses], None, [source], ["overall", "quality"])
    assert result["overall"].value == approx(result["quality"].value)
    rewards = manyref.reward_function()([source] * 4, [*guesses[:1] * 3, guesses[1]])
    assert rewards == approx(quality([*guesses[:1] * 3, guesses[1]], source), abs=1e-5)


@pytest.mark.large
def test_a_like_prompt_with_many_answers_still_earns_diversity():
    varied, source = ["Canberra", "Sydney", "Perth", "Melbourne"], "Name a city in Australia."
    result = manyref.score([varied, varied[:1] * 4], None, [source] * 2, "overall")["overall"]
    assert result.per_example[0] > result.per_example[1] + 0.2


@pytest.mark.large
def test_without_references_questions_of_fact_get_no_pick_by_style():
    sums = {f"What is {n} + {n + 3}?": 2 * n + 3 for n in range(11, 31)}
    systems = {
        "right": lambda total: f"The sum is {total}.",
        "wrong": lambda total: f"{total + 1}",
        "refusing": lambda total: "Sorry, I can't help with that.",
    }

    def compared(*names):
        rows = [
            {"system": name, "source": source, "outputs": [systems[name](total)]}
            for name in names
            for source, total in sums.items()
        ]
        return manyref.compare(rows, ["overall"])

    undecided = compared("right", "wrong")
    assert undecided.pick is None
    assert "100% of the prompts seem to have one right answer" in undecided.basis
    assert compared("right", "refusing").pick == "right"


@pytest.mark.large
def test_the_reward_pays_for_a_new_answer_to_an_open_prompt_with_a_few_references():
    prompts, completions = ["Name a fruit."] * 4, ["Pear", "Pear", "Pear", "Mango"]
    rewards = manyref.reward_function()(prompts, completions, references=[["pear", "apple"]] * 4)
    assert rewards[3] > rewards[0] + 0.1
