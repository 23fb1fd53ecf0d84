"""What manyref 0.1.0 stored still opens. tests/study/test_stored.py covers its studies.

run.tar.xz holds a tiny VAE run of that version, stopped after two of its three epochs. The folder
`expected` in it holds what that version decoded and scored, and how it finished the run.
scores.json is what its `score --json` printed for the example.
"""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples/everyday.jsonl"


def load(path):
    return json.loads(Path(path).read_text("utf-8"))


def outputs_in(path):
    return [json.loads(line)["outputs"] for line in Path(path).read_text("utf-8").splitlines()]


def values_in(result):
    """Every score of a result and of its slices, by its place."""
    return {
        (label, system.get("name"), metric): score["value"]
        for label, part in {None: result, **result.get("slices", {})}.items()
        for system in (*part["systems"], part["references"])
        for metric, score in system["scores"].items()
    }


def assert_same_keys(old, new, place="result"):
    """Every key of an old result is in the new one. A p-value now needs 20 sources."""
    if isinstance(old, dict) and new is not None:
        assert old.keys() - {"p_value"} <= new.keys(), place
        for key in old.keys() & new.keys():
            assert_same_keys(old[key], new[key], f"{place}.{key}")
    elif isinstance(old, list):
        for old_item, new_item in zip(old, new, strict=False):
            assert_same_keys(old_item, new_item, place)


@pytest.fixture
def run(write):
    shutil.unpack_archive(HERE / "run.tar.xz", filter="data")
    return Path("run")


def test_a_result_keeps_its_format_keys_and_values(cli):
    old = load(HERE / "scores.json")
    new = json.loads(cli("score", EXAMPLE, "-mrougeL", "-mself-bleu", "--by=topic", "--json").out)
    assert_same_keys(old, new)
    assert (new["format"], new["front"]) == (old["format"], old["front"])
    assert values_in(new) == approx(values_in(old))
    assert "p_value" in new["systems"][0]["scores"]["self-bleu"]


@pytest.mark.slow
def test_a_vae_decodes_and_scores_as_it_did(run, cli):
    for strategy, extra in {"beam": [], "vae": ["--temperature=8"]}.items():
        options = [f"--strategy={strategy}", "--limit=3", "--max-tokens=8", *extra]
        cli("generate", run / "last", "rows.jsonl", *options, "-o", f"{strategy}.jsonl")
        assert outputs_in(f"{strategy}.jsonl") == outputs_in(f"expected/{strategy}.jsonl")
    scored = cli("score", "expected/beam.jsonl", "-m", "bartscore:model=run/last", "--json")
    expected = values_in(load("expected/bartscore.json"))
    assert values_in(json.loads(scored.out)) == approx(expected, abs=1e-4)


@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_result(run, cli, models):
    Path("encoder").symlink_to(models("bert"))
    command = (
        "train rows.jsonl --dev rows.jsonl --dev-limit 3 --out run --model base --latent 2 "
        "--epochs 3 --learning-rate 0.02 --batch-size 2 --max-tokens 8 "
        "-m rouge1 -m self-rouge1 -m overall:quality=rouge1,encoder=encoder"
    )
    assert "Resuming after 48 steps" in cli(*command.split()).err
    losses = [epoch["loss"] for epoch in load(run / "summary.json")["epochs"]]
    assert losses == approx([epoch["loss"] for epoch in load("expected/epochs.json")], abs=1e-3)
    assert (run / "best/latent.safetensors").exists()
