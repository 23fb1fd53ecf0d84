"""Small files of kinds that are easy to misread, each with its right result."""

import json
from pathlib import Path

import pytest

FILES = Path(__file__).parent / "files"


def arguments(name):
    """A file named X-out goes with the references in X-ref."""
    references = ["-r", FILES / name.replace("-out", "-ref")] if "-out" in name else []
    return [FILES / name, *references]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("keywords.txt", [1] * 5),
        ("open-quote.tsv", [1] * 4),
        ("nbest.txt", [2, 2]),
        ("generate-test.txt", [1, 1]),
        ("blocks-out.txt", [1, 1]),
        ("gap-out.txt", [1, 1, 1]),
        ("task-samples.jsonl", [2, 2]),
        ("same-reference.jsonl", [1] * 4),
        ("sweep.jsonl", [2] * 4),
        ("seeds.jsonl", [2] * 4),
        ("two-images.jsonl", [1, 1]),
        ("objects.jsonl", [2]),
        ("turns.jsonl", [2]),
        ("thinking.jsonl", [2]),
        ("harness.jsonl", [2]),
        ("conversations.json", [1]),
    ],
)
def test_outputs_per_example_and_the_way_back(cli, write, name, sizes):
    examples = json.loads(cli("inspect", *arguments(name), "--json").out)["examples"]
    assert [len(example["outputs"]) for example in examples] == sizes
    again = json.loads(cli("inspect", write("again.jsonl", examples), "--json").out)["examples"]
    assert again == examples


@pytest.mark.parametrize(
    ("name", "metric", "values"),
    [
        ("open-quote.tsv", "rougeL", [0.8333]),
        ("numbered-out.txt", "rouge1", [0]),
        ("nbest.txt", "self-bleu", [29.73]),
        ("generate-test.txt", "rougeL", [0.875]),
        ("blocks-out.txt", "rougeL", [1]),
        ("gap-out.txt", "corpus-bleu", [68.87]),
        ("thinking.jsonl", "rougeL", [1]),
        ("thinking.jsonl", "self-bleu", [100]),
        ("list-cell.csv", "rougeL", [1]),
        ("task-samples.jsonl", "self-bleu", [100]),
        ("shuffled-out.jsonl", "rougeL", [1]),
        ("same-reference.jsonl", "rougeL", [0.75]),
        ("sweep.jsonl", "self-bleu", [100, 22.68]),
        ("seeds.jsonl", "self-bleu", [100]),
        ("gold-turn.jsonl", "rougeL", [0]),
        ("objects.jsonl", "rougeL", [1]),
        ("turns.jsonl", "distinct-1", [0.625]),
        ("harness.jsonl", "rougeL", [0.875]),
        ("captions-out.json", "rougeL", [1]),
    ],
)
def test_scores(cli, name, metric, values):
    systems = json.loads(cli("score", *arguments(name), "-m", metric, "--json").out)["systems"]
    found = [system["scores"][metric]["value"] for system in systems]
    assert found == pytest.approx(values, rel=3e-4)


def test_parallel_lists_are_refused_with_both_readings(cli):
    path = FILES / "parallel-lists.json"
    assert "--format columns" in cli("inspect", path, status=2).err
    for format, count in (("columns", 2), ("jsonl", 1)):
        printed = cli("inspect", path, "--format", format, "--json")
        assert len(json.loads(printed.out)["examples"]) == count


def test_a_line_says_how_each_file_was_read(cli, monkeypatch):
    monkeypatch.chdir(FILES)
    assert cli("inspect", "blocks-out.txt", "-r", "blocks-ref.txt").err.splitlines() == [
        "read: blocks-out.txt as text: 2 examples, 2 outputs",
        "read: blocks-ref.txt as text: 5 references; a block per example, joined by position",
    ]


def test_inspect_shows_the_first_examples(cli):
    printed = cli("inspect", FILES / "thinking.jsonl")
    assert "thinking: 1 example, with 2 outputs and 1 reference per example" in printed.out
    assert "  output 2    The shop opens at nine." in printed.out
    assert "<think>" in printed.err
