"""Training tiny models: learning, the VAE, selection, resuming and failures."""

import errno
import itertools
import json
import os
import pydoc
import shutil
import socket
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
import torch
import transformers
from pytest import approx
from safetensors.torch import load_file

import manyref
from manyref.generation import loop, selection
from manyref.generation.callback import SelectionCallback
from manyref.generation.recipe import PRESETS, Recipe
from manyref.models.generators.objective import Objective
from manyref.models.generators.strategy import Output
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import locate
from tests import tiny
from tests.generation.helpers import items
from tests.helpers import value
from tests.oracles import PlainBartScore

pytestmark = pytest.mark.slow

THINGS = ["cat", "dog", "car", "sun"]
ROWS = [
    {"source": thing, "references": [f"the {thing} is red", f"no {thing} here", "third"]}
    for thing in THINGS
]


@pytest.fixture
def train(models, judged, write):
    def run(out="run", examples=ROWS, **settings):
        metrics = ["rouge1", "self-rouge1", f"overall:{judged},quality=rouge1"]
        usual = {
            "model": str(models("t5")),
            "learning_rate": 0.01,
            "batch_size": 3,
            "max_tokens": 8,
            "metrics": metrics,
        }
        return manyref.train(examples, ROWS, out, **usual | settings)

    return run


@pytest.mark.parametrize("kind", ["bart", "marian", "t5", "blenderbot"])
def test_loss_and_gradients_equal_transformers(models, kind):
    objective = Objective(locate(str(models(kind))), "cpu").eval()
    rows = [
        {"source": "a much longer source", "references": ["the cat is red", "the cat is big"]},
        ROWS[0],
    ]
    loss, _ = objective(items(objective, rows))
    plain, tokenizer = (
        transformers.AutoModelForSeq2SeqLM.from_pretrained(models(kind)),
        objective.model.tokenizer.inner,
    )
    batch = transformers.DataCollatorForSeq2Seq(tokenizer, plain)(
        [tokenizer(r["source"], text_target=t) for r in rows for t in r["references"]]
    )
    expected = plain(**batch).loss * (batch["labels"] >= 0).sum()
    assert loss.item() == approx(expected.item(), rel=1e-5)
    (loss + expected).backward()
    for name, ours in objective.network.named_parameters():
        if kind == "marian" and "embed_positions" in name:  # sines, which a checkpoint leaves out
            assert ours.grad is None
            continue
        torch.testing.assert_close(ours.grad, plain.get_parameter(name).grad, atol=1e-3, rtol=1e-3)


def test_a_translation_model_reads_targets_with_its_target_pieces(tmp_path):
    source, target = "the cat sleeps, the cat eats", "die Katze ruht, die Katze isst"
    files = [tmp_path / "source.spm", tmp_path / "target.spm"]
    pieces = tiny.pieces(files[0], [source] * 9) + tiny.pieces(files[1], [target] * 9)
    vocabulary, folder = tiny.vocabulary(tmp_path / "vocabulary", pieces), tmp_path / "marian"
    transformers.MarianTokenizer(*map(str, files), vocabulary).save_pretrained(folder)
    config = transformers.MarianConfig(
        vocab_size=200, pad_token_id=1, **tiny.KINDS["marian"][1] | {"dropout": 0.0}
    )
    transformers.MarianMTModel(config).save_pretrained(folder)

    expected = approx(PlainBartScore(folder)([source], [target])[0], abs=1e-4)
    assert value(f"bartscore:model={folder},direction=precision", target, source) == expected
    examples = [manyref.Example(source=source, references=(target,))]
    run = loop.Loop(
        Recipe(epochs=1), locate(str(folder)), examples, loop.make_accelerator(Hardware("cpu"))
    )
    assert -run.run_epoch(1)["loss"] == expected


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_an_epochs_checkpoint_leaves_memory(train, models, monkeypatch, kind):
    loaded, decode = [], selection.write_outputs
    monkeypatch.setattr(
        selection,
        "write_outputs",
        lambda model, *rest: loaded.append(weakref.ref(model.network)) or decode(model, *rest),
    )
    train(model=str(models(kind)), epochs=1)
    assert [network() for network in loaded] == [None, None]


def test_running_out_of_memory_splits_the_step_and_keeps_its_result(train, models, monkeypatch):
    settings = {"model": str(models("t5", dropout_rate=0.0)), "epochs": 2, "batch_size": 6}
    whole, forward, room = train("whole", **settings), Objective.forward, 2

    def cramped(self, items):
        if sum(len(item.targets) for item in items) > room:
            raise torch.OutOfMemoryError
        return forward(self, items)

    monkeypatch.setattr(Objective, "forward", cramped)
    split = train("split", **settings)
    assert [e["loss"] for e in split["epochs"]] == approx(
        [e["loss"] for e in whole["epochs"]], rel=1e-3
    )
    room = 0
    with pytest.raises(MemoryError, match="smaller model"):
        train("none", **settings)


def test_a_second_precision_and_settings_that_transformers_will_not_save(train, models):
    folder = shutil.copytree(models("t5"), Path("model"))
    settings = json.loads((folder / "generation_config.json").read_text())
    settings |= {"length_penalty": 2.0, "_from_model_config": False}
    (folder / "generation_config.json").write_text(json.dumps(settings))
    for precision in ("bf16", "fp32"):
        train(precision, model="model", epochs=1, precision=precision)
        assert (
            transformers.GenerationConfig.from_pretrained(f"{precision}/best").length_penalty == 2
        )


def test_a_run_learns_selects_and_keeps_little(cli, write, models, judged):
    write("train.jsonl", ROWS)
    command = (
        "train train.jsonl --dev train.jsonl --out run --epochs 6 --json --learning-rate 0.03 "
        "--batch-size 1 --max-tokens 8 -m rouge1 -m self-rouge1"
    )
    printed = cli(*command.split(), "--model", models("bart"), f"-moverall:{judged},quality=rouge1")
    summary = json.loads(printed.out)
    assert summary["epochs"][-1]["loss"] < summary["epochs"][0]["loss"] / 3
    first, last = (manyref.read(f"run/outputs/beam-epoch-{n}.jsonl") for n in (1, 6))
    assert first[0].outputs != last[0].outputs
    assert summary["best"] == summary["comparison"]["pick"]
    assert Path("run/best").resolve().name == summary["best"].split("/")[1]
    assert len(list(Path("run/checkpoints").iterdir())) <= 4
    assert "nucleus/epoch-6" in Path("run/report.html").read_text()
    assert not Path("run/state.pt").exists()
    transformers.AutoModelForSeq2SeqLM.from_pretrained("run/best")
    tuned, untuned = (
        value(f"bartscore:model={m},direction=faithfulness", "the cat is red", source="cat")
        for m in ("run/best", models("bart"))
    )
    assert tuned > untuned + 3


@pytest.mark.parametrize(("kind", "start"), [("bart", {"init_std": 0.02}), ("t5", {})])
def test_a_vae_uses_its_latent_variable(train, models, kind, start):
    many = [row | {"source": f"{row['source']} {n}"} for n in range(60) for row in ROWS]
    summary = train(
        model=str(models(kind, **start)), latent=2, epochs=2, examples=many, batch_size=4
    )
    record = summary["epochs"][-1]
    assert record["kl"] > 0.1
    assert {path.name.split("-")[0] for path in Path("run/outputs").iterdir()} == {
        "beam",
        "nucleus",
        "vae",
    }
    sampled = manyref.generate("run/last", many[:8], 20, "vae", max_tokens=8)
    assert sum(len(set(example.outputs)) > 1 for example in sampled) > 4
    # Beam search and BARTScore use the prior's mean, which a tiny spread of z approaches.
    central = manyref.generate("run/best", THINGS, 1, "vae", temperature=1e-9, max_tokens=8)
    assert [e.outputs for e in manyref.generate("run/best", THINGS, 1, "beam", max_tokens=8)] == [
        e.outputs for e in central
    ]
    shutil.copytree("run/best", "without", ignore=shutil.ignore_patterns("latent.*"))
    with_z, without = (
        value(f"bartscore:model={model}", "no cat", "cat") for model in ("run/best", "without")
    )
    assert with_z != approx(without)


def test_training_goes_on_when_layerdrop_skips_layers(train, models):
    folder = models("m2m_100", encoder_layerdrop=0.6, decoder_layerdrop=0.6)
    first, second = train(model=str(folder), epochs=2, latent=2)["epochs"]
    assert second["loss"] < first["loss"]


def test_without_symbolic_links_the_chosen_checkpoints_are_copies(train, monkeypatch):
    def refuse(*arguments, **named):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    summary = train(epochs=2)
    for link, epoch in (("best", summary["best"].split("/")[1]), ("last", "epoch-2")):
        kept = Path("run/checkpoints", epoch, "model.safetensors").read_bytes()
        assert Path("run", link, "model.safetensors").read_bytes() == kept


def test_references_that_the_model_cannot_write_are_refused(train):
    rows = [*ROWS, {"id": "odd", "source": "a set", "references": ["fine", "{1} or 猫"]}]
    with pytest.raises(ValueError, match=r"odd.*cannot write '\{', '\}', '猫'.*1 reference"):
        train(examples=rows)
    assert not Path("run").exists()


def test_dev_outputs_have_room_for_the_longest_reference(train, models, monkeypatch):
    limits = []

    def write_outputs(model, examples, strategy, seed):
        limits.append(strategy.max_tokens)
        return [(n, [Output("a cat", False)] * strategy.k) for n in range(len(examples))]

    monkeypatch.setattr(selection, "write_outputs", write_outputs)
    long = "the cat is red " * 100
    rows = [*ROWS, {"source": "a story", "references": [long]}]
    train(examples=rows, epochs=1, max_tokens=None)
    tokens = len(transformers.AutoTokenizer.from_pretrained(models("t5")).tokenize(long))
    assert 256 < tokens < min(limits)

    # Version 0.1.0 stored the limit that it chose, and its runs go on with that one.
    Path("run/summary.json").unlink()
    stored = json.loads(Path("run/run.json").read_text()) | {"max_tokens": 256}
    Path("run/run.json").write_text(json.dumps(stored))
    train(examples=rows, epochs=1, max_tokens=None)
    assert limits[-1] == 256


def test_stages_choose_references(train, monkeypatch):
    pairs, update = [], loop.Loop._update
    monkeypatch.setattr(
        loop.Loop,
        "_update",
        lambda self, batch: pairs.append(sum(len(i.targets) for i in batch)) or update(self, batch),
    )
    train(stages=("1:1,2", "1:all"), batch_size=99)
    assert pairs == [8, 12]


def test_the_warm_up_scales_with_the_run():
    assert [Recipe().rate_factor(step, 100) for step in (0, 5, 53)] == approx([1 / 6, 1, 0.5])
    assert Recipe(**PRESETS["published"]).rate_factor(99, 100) == approx(0.01)


@pytest.mark.parametrize(
    "where",
    ["manyref.generation.loop.Loop._update", "manyref.generation.selection.export", "torch.save"],
)
def test_an_interrupted_run_resumes_to_the_same_result(train, monkeypatch, where):
    monkeypatch.setattr(loop, "_SAVE_EVERY", 0)
    whole = train("whole", epochs=2, latent=2)
    original, calls = pydoc.locate(where), []

    def failing(*arguments):
        calls.append(1)
        if len(calls) == (2 if "export" in where else 7):
            raise (
                RuntimeError("unexpected pos")
                if where == "torch.save"
                else OSError(errno.ENOSPC, "No space left")
            )
        return original(*arguments)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="space"):
        patch.setattr(where, failing)
        train(epochs=2, latent=2)
    transformers.AutoModelForSeq2SeqLM.from_pretrained("run/best")
    assert train(epochs=2, latent=2) == whole
    for name in ("model.safetensors", "latent.safetensors"):
        torch.testing.assert_close(
            load_file(f"run/last/{name}"), load_file(f"whole/last/{name}"), atol=0, rtol=0
        )


def test_a_deleted_checkpoint_is_never_chosen(train, monkeypatch):
    """The ranking changes in mid-run, as it can when a newer manyref resumes one."""
    add, signs = selection.Selection.add, {1: 1, 2: 1, 3: -1}

    def add_by_number(self, epoch, *rest):
        numbers = itertools.count()  # the systems are in order of their epochs
        monkeypatch.setattr(selection, "merit", lambda _: signs[epoch] * next(numbers))
        add(self, epoch, *rest)

    monkeypatch.setattr(selection.Selection, "add", add_by_number)
    assert train(epochs=3)["best"] == "beam/epoch-2"
    assert Path("run/best/model.safetensors").is_file()


def test_a_folder_is_never_overwritten(train, write):
    write("mine/notes.txt", "keep")
    with pytest.raises(ValueError, match="not empty"):
        train("mine")
    first = train(epochs=1)
    assert train(epochs=1) == first
    with pytest.raises(ValueError, match="another seed"):
        train(epochs=1, seed=1)


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(train, monkeypatch):
    forward = Objective.forward

    def poisoned(self, items):
        loss, divergence = forward(self, items)
        return loss * (float("nan") if Path("run/best").exists() else 1), divergence

    monkeypatch.setattr(Objective, "forward", poisoned)
    with pytest.raises(ValueError, match="not finite at step 5"):
        train(epochs=2)
    assert all(
        weight.isfinite().all() for weight in load_file("run/best/model.safetensors").values()
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.jsonl", "cannot read"), ("empty.jsonl", "no rows"), ("bare.txt", "no references")],
)
def test_bad_training_files(cli, write, name, message):
    write("empty.jsonl", ""), write("bare.txt", "a source\n")
    assert message in cli("train", name, "--dev", "bare.txt", "--out", "run", status=2).err
    assert not Path("run").exists()


def test_the_callback_selects_for_a_trainer(models, judged, write):
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(models("t5")),
        transformers.AutoModelForSeq2SeqLM.from_pretrained(models("t5")),
    )
    callback = SelectionCallback(
        ROWS, "chosen", ["rouge1", "self-bleu", f"overall:{judged}"], max_tokens=5
    )
    transformers.Trainer(
        model,
        transformers.TrainingArguments(
            "own", num_train_epochs=2, save_strategy="no", report_to=[], use_cpu=True
        ),
        transformers.DataCollatorForSeq2Seq(tokenizer),
        [tokenizer(r["source"], text_target=r["references"][0]) for r in ROWS],
        processing_class=tokenizer,
        callbacks=[callback],
    ).train()
    assert [entry["epoch"] for entry in callback.selection.summary["epochs"]] == [1, 2]
    assert Path("chosen/best/model.safetensors").exists()


def test_two_processes_train_as_one_does(models, judged, write):
    folder = shutil.copytree(models("t5"), Path("steady"))
    write(
        "steady/config.json",
        json.dumps(json.loads((folder / "config.json").read_text()) | {"dropout_rate": 0}),
    )
    arguments = (
        f"train {write('train.jsonl', ROWS)} --dev train.jsonl --model steady --epochs 2 --batch-size 9 "
        "--max-tokens 4 --device cpu --learning-rate 0.01 -m bleu -m self-bleu"
    )
    command = [sys.executable, "-m", "manyref", *arguments.split(), f"-moverall:{judged}", "--out"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(free.getsockname()[1]),
            "WORLD_SIZE": "2",
            "GLOO_SOCKET_IFNAME": "lo",
        }
    ranks = [
        os.environ | group | {"RANK": n, "LOCAL_RANK": n, "LOCAL_WORLD_SIZE": "2"} for n in "01"
    ]
    processes = [subprocess.Popen([*command, "two"], env=env) for env in ranks] + [
        subprocess.Popen([*command, "one"])
    ]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    one, two = (
        [e["loss"] for e in json.loads(Path(run, "summary.json").read_text())["epochs"]]
        for run in ("one", "two")
    )
    assert two == approx(one, rel=1e-3)
