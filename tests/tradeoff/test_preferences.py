import json
from pathlib import Path

import pytest


def written(name="pairs.jsonl"):
    return list(map(json.loads, Path(name).read_text().splitlines()))


@pytest.fixture
def pairs(cli, write):
    """Run the command with a column as its only measure, so that it loads no model."""

    def run(rows, *options, status=0):
        file, quality = write("in.jsonl", rows), ("--quality", "column:score", "--weight", 0)
        return cli("pairs", file, "-o", "pairs.jsonl", *quality, *options, status=status).err

    return run


def test_only_a_good_output_that_is_clearly_ahead_is_chosen(pairs):
    notes = pairs(
        [
            {"prompt": "clear", "outputs": ["fair", "", "best", "poor"], "score": [0.6, 0, 1, 0.3]},
            {"prompt": "junk", "outputs": ["a", "b"], "score": [0.3, 0]},
            {"prompt": "close", "outputs": ["a", "b"], "score": [0.9, 0.8]},
            {"prompt": "same", "outputs": ["a", "a "], "score": [1, 0]},
        ]
    )
    assert written() == [{"prompt": "clear", "chosen": "best", "rejected": "poor"}]
    assert "1 prompt: no output has a quality" in notes
    assert "2 prompts: no output is clearly ahead" in notes


def test_systems_are_pooled_and_a_chat_stays_a_chat(pairs):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    reasoned = "<think>Greet.</think>Hello"
    rows = [
        {"system": "a", "messages": chat, "outputs": [reasoned], "score": 1},
        {"system": "b", "messages": chat, "outputs": ["No"], "score": 0},
    ]
    pairs(rows)
    replies = [[{"role": "assistant", "content": text}] for text in (reasoned, "No")]
    assert written() == [{"prompt": chat, "chosen": replies[0], "rejected": replies[1]}]
    pairs(rows, "--plain")
    assert written() == [{"prompt": "Hi", "chosen": reasoned, "rejected": "No"}]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"outputs": ["a", "b"], "score": [0, 1]}, (), "source"),
        ({"prompt": "p", "outputs": ["a"], "score": 1}, (), "two outputs"),
        ({"prompt": "p", "outputs": ["a", "b"], "score": [0, 7]}, (), "from 0 to 1"),
        ({"prompt": "p", "outputs": ["a", "b"], "score": [0, 1]}, ("--gap", 0), "--gap"),
    ],
)
def test_bad_input_loses_nothing(row, options, message, pairs, write):
    write("pairs.jsonl", "earlier")
    assert message in pairs([row], *options, status=2)
    assert Path("pairs.jsonl").read_text() == "earlier"


@pytest.mark.large
def test_by_default_rare_beats_common_and_right_beats_rare(cli, write):
    refusal = "I'm sorry, but I can't help with that."
    rows = [
        {"prompt": "Name an animal.", "outputs": ["A dog."] * 4 + ["A giraffe."]},
        {"prompt": "Name a fruit.", "outputs": ["An apple.", "An apple.", refusal]},
        {"prompt": "Name a city.", "outputs": [refusal, "Name a city.", "the the the the"]},
    ]
    cli("pairs", write("open.jsonl", rows), "-o", "pairs.jsonl")
    found = [(row["chosen"], row["rejected"]) for row in written()]
    assert found == [("A giraffe.", "A dog."), ("An apple.", refusal)]

    row = {"prompt": "What is the capital of Australia?", "references": ["Canberra"]}
    row["outputs"] = ["Canberra", "Canberra", "Canberra", "Sydney"]
    cli("pairs", write("fact.jsonl", [row]), "-o", "pairs.jsonl")
    assert [(row["chosen"], row["rejected"]) for row in written()] == [("Canberra", "Sydney")]
