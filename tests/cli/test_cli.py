"""`manyref score` and `manyref metrics`, as a user runs them."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from manyref.cli import console
from manyref.cli.help import EXAMPLES

EXAMPLE = Path(__file__).parents[2] / "examples/everyday.jsonl"
ROWS = [
    {"id": n, "system": system, "references": ["a b", "a c"], "outputs": outputs}
    for system, outputs in (("=same[/b]\x1b", ["a b", "a b"]), ("mixed" * 30, ["a b", "x y"]))
    for n in range(3)
]


def test_json(cli, write):
    write("runs.jsonl", [*ROWS, ROWS[0] | {"id": 9}])
    result = json.loads(
        cli("score", "runs.jsonl", "-m", "ROUGE1", "-m", "self-rouge1", "--json").out
    )
    assert [(s["examples"], s["scores"]["ROUGE1"]["value"]) for s in result["systems"]] == [
        (3, 1),
        (3, 0.5),
    ]
    assert {name: s["value"] for name, s in result["references"]["scores"].items()} == {
        "ROUGE1": 0.5,
        "self-rouge1": 0.5,
    }
    score = result["systems"][0]["scores"]["self-rouge1"]
    assert (score["low"], score["high"], score["higher_is_better"]) == (None, None, False)
    assert score["signature"].startswith("self-rouge1:part=f")
    assert len(result["front"]) == 2
    assert "leaves out 1" in result["notes"][0]


def test_the_table_shows_names_whole_and_as_text(cli, write):
    printed = cli("score", write("runs.jsonl", ROWS), "-m", "bleu", "--signatures")
    assert "mixed" * 30 in printed.out
    assert "=same[/b]\\x1b" in printed.out
    assert "\nreferences" in printed.out
    assert "signature: bleu:" in printed.err


def test_the_table_fits_and_shows_the_digits_that_mean_something(cli):
    names = "bleu chrf rougeL rouge1 self-bleu distinct-2 entropy-2 vendi-chrf".split()
    printed = cli("score", EXAMPLE, *(f"-m{name}" for name in names))
    assert max(map(len, printed.out.splitlines())) <= 100
    assert not re.search(r"\.\d{4}", printed.out)
    assert "signature" not in printed.err
    assert "bleu (sentence, 1 ref)" in printed.out
    assert "not standard" in printed.out
    assert "standard" not in cli("score", EXAMPLE, "-mcorpus-bleu", "-mbleu:refs=joint").out


@pytest.mark.large
def test_the_default_run_explains_its_columns(cli, write):
    write("runs.jsonl", [{"prompt": "Name a fruit.", "outputs": ["An apple.", "A mango."]}])
    printed = cli("score", "runs.jsonl", "--per-output", "each.csv")
    explained = re.findall(r"(?m)^  (\w+) +[A-Z]", printed.out)
    assert explained == ["quality", "diversity", "modes", "overall"]
    assert "Wrote each.csv." in printed.err


def test_progress_in_a_log_counts_the_outermost_task(capsys, monkeypatch):
    monkeypatch.setattr(console, "_LINE_EVERY", -1)
    display = console.ProgressDisplay()
    with display("Scoring examples", 24) as advance_examples:
        with display("Encoding", 4000) as advance_tokens:
            advance_tokens(1000)
        advance_examples(3)
    lines = ["Scoring examples: 0 of 24 (Encoding: 25%)", "Scoring examples: 3 of 24"]
    assert capsys.readouterr().err.splitlines() == lines


@pytest.mark.parametrize("command", EXAMPLES)
def test_help_is_plain_and_its_examples_use_real_options(cli, command):
    described, _, examples = cli(*command.split(), "--help").out.partition("Examples:")
    assert not re.search(r"[{}]|<(bool|str|int|float|list)|\.{4}|x[<>]=", described)
    assert f"manyref {command}" in examples
    for option in re.findall(r" (-[\w-]+)", examples):
        assert re.search(rf" {option}\b", described), option


@pytest.mark.parametrize("group", [[], ["study"], ["data"], ["cache"]])
def test_no_summary_of_a_command_is_cut_short(cli, group):
    assert "..." not in cli(*group, "--help").out.partition("Commands:")[2]


@pytest.mark.parametrize(
    ("module", "extra", "arguments"),
    [
        ("ot", "moverscore", ["score", EXAMPLE, "-m", "moverscore:model=nobody/nothing"]),
        ("pyarrow", "tables", ["score", "rows.parquet"]),
        ("pooch", "datasets", ["meta", "summeval", "-m", "bleu"]),
        ("ray", "ray", ["score", EXAMPLE, "-m", "bleu", "--ray", "local"]),
        ("accelerate", "train", ["train", EXAMPLE, "--dev", EXAMPLE, "--out", "run"]),
        ("fastapi", "study", ["playground"]),
    ],
)
def test_a_missing_extra_names_its_install_command(
    cli, write, monkeypatch, module, extra, arguments
):
    write("rows.parquet", b"PAR1")
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in cli(*arguments, status=2).err


def test_per_example_files(cli, write):
    write("runs.jsonl", ROWS)
    for name in ("each.jsonl", "each.csv"):
        cli("score", "runs.jsonl", "-m", "rouge1", "--per-example", name)
    rows = list(map(json.loads, Path("each.jsonl").read_text().splitlines()))
    assert rows[-1] == {"system": "mixed" * 30, "id": "2", "rouge1": 0.5}
    assert list(csv.reader(Path("each.csv").read_text().splitlines()))[1] == [
        "'=same[/b]\x1b",
        "0",
        "1.0",
    ]


def test_a_function_in_a_file(cli, write):
    write("mine.py", "def same(a, b):\n    return a == b\n")
    printed = cli(
        "score",
        write("o.txt", "a\na\nb\n"),
        "-k",
        3,
        "-m",
        "self-custom:function=mine.py:same",
        "--json",
    )
    (score,) = json.loads(printed.out)["systems"][0]["scores"].values()
    assert score["value"] == approx(1 / 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "bertscore:model=nobody/nothing", "-m", "blue"], "unknown metric"),
        (["-m", "sbert:model=nobody/nothing,against=source"], "line 1 (id 6) has no source"),
        (["-m", "self-bleu", "--device", "tpu"], "unknown device"),
        (["-m", "self-bleu", "--by", "topic"], "no example has a column"),
        (["--per-example", "o.jsonl"], "already read"),
        (["--per-example", "gone/x.jsonl"], "folder is missing"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_file(cli, write, arguments, message):
    write("o.jsonl", [{"id": 6, "output": "a", "reference": "b"}, {"id": 7, "output": "a"}])
    printed = cli("score", "o.jsonl", "--per-example", "each.jsonl", *arguments, status=2)
    messages = [line for line in printed.err.splitlines() if not line.startswith("read: ")]
    assert (printed.out, len(messages)) == ("", 1)
    assert message in printed.err
    assert [path.name for path in Path().iterdir()] == ["o.jsonl"]


def test_standard_input():
    command = [
        sys.executable,
        "-m",
        "manyref",
        "score",
        "-",
        "-k",
        "2",
        "-m",
        "distinct-1",
        "--json",
    ]
    done = subprocess.run(command, input=b"thank you\nthank you\n", capture_output=True, check=True)
    assert json.loads(done.stdout)["systems"][0]["scores"]["distinct-1"]["value"] == 0.5


def test_metrics(cli):
    listing = " ".join(cli("metrics").out.split())
    assert all(name in listing for name in ("rougeLsum", "vendi-X", "distinct-N", "1.4 GB"))
    assert "against" in cli("metrics", "self-bleu").out
    assert "denominator" in cli("metrics", "distinct").out
    assert "Did you mean" in cli("metrics", "meteo", status=2).err
