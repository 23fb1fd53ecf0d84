"""The cache, Ray, and ending cleanly."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from pytest import approx
from safetensors.torch import load_file, save_file

import manyref
from manyref.models.encoders import encoder
from manyref.runtime import cache, version
from manyref.scoring import engine, job
from tests.helpers import value

MANYREF = [sys.executable, "-m", "manyref"]
ROWS = [
    {
        "id": n,
        "system": s,
        "source": f"source {n}",
        "references": [f"secret {n}", "word"],
        "outputs": [f"{s} {n}", f"{s} thing {n}"],
    }
    for s in "ab"
    for n in range(12)
]


@pytest.fixture
def encoded(monkeypatch, tmp_path):
    """Turn the cache on, and list the sequences that go through an encoder."""
    monkeypatch.setenv("MANYREF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("MANYREF_CACHE_MB", "1")
    seen, forward = [], encoder.Encoder.forward
    monkeypatch.setattr(
        encoder.Encoder, "forward", lambda self, s: seen.extend(s) or forward(self, s)
    )
    return seen


@pytest.mark.slow
def test_nothing_is_paid_for_twice(encoded, models, cli):
    metrics = [f"{form}sbert:model={models('bert')}" for form in ("", "self-")]
    manyref.compare(ROWS[:12], metrics)
    alone = len(encoded)
    both = manyref.compare(ROWS, metrics).to_dict()
    assert len(encoded) == 2 * alone
    assert manyref.compare(ROWS, metrics).to_dict() == both
    assert len(encoded) == 2 * alone
    assert b"secret" not in cache.cache_file().read_bytes()
    for again in ({"cache": False}, {"precision": "bf16"}):
        encoded.clear()
        manyref.compare(ROWS[:12], metrics, **again)
        assert len(encoded) == alone
    cli("cache", "clear")
    assert not cache.cache_file().exists()


def test_per_output_values_come_through_the_cache_in_input_order(encoded, models):
    sbert = f"sbert:model={models('bert')}"
    metrics, outputs = [sbert, f"self-{sbert}", f"first-{sbert}"], ["b c", "", "a", "b c", "d"]
    manyref.score([outputs], [["a d"]], metrics=metrics)
    encoded.clear()
    cached = manyref.score([outputs[::-1]], [["a d"]], metrics=metrics[:2])
    assert not encoded
    fresh = manyref.score([outputs[::-1]], [["a d"]], metrics=metrics, cache=False)
    for name, score in cached.items():
        assert score.per_output[0] == approx(fresh[name].per_output[0], abs=1e-6)
    assert value(metrics[2], outputs[::-1], ["a d"]) == approx(fresh[sbert].per_output[0][0])


def test_changed_code_changes_the_key(encoded, models, monkeypatch, tmp_path):
    package = shutil.copytree(Path(manyref.__file__).parent, tmp_path / "manyref")
    monkeypatch.setattr(version, "__file__", str(package / "runtime/version.py"))
    monkeypatch.setattr(job, "code_digest", version.code_digest.__wrapped__)
    counts = []
    for edit in ("", "", "# a change"):
        with (package / "similarity/sbert.py").open("a") as file:
            file.write(edit)
        value(f"sbert:model={models('bert')}", "a", "b")
        counts.append(len(encoded))
    assert counts == [2, 2, 4]


def test_an_interrupted_run_resumes(encoded, models, monkeypatch):
    monkeypatch.setattr(engine, "_SMALLEST_CHUNK", 1)
    metric, store = f"self-sbert:model={models('bert')}", cache.store

    def interrupt(scores):
        store(scores)
        if len(encoded) > 20:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache, "store", interrupt)
        manyref.compare([row | {"references": []} for row in ROWS], metric)
    assert len(encoded) < 30
    manyref.compare([row | {"references": []} for row in ROWS], metric)
    assert len(encoded) == 2 * len(ROWS)


@pytest.mark.slow
def test_retraining_in_place_gives_new_scores(encoded, models, tmp_path):
    folder = shutil.copytree(models("bert"), tmp_path / "model")
    before = value(f"sbert:model={folder}", "a", "b")
    weights, stamps = load_file(folder / "model.safetensors"), (folder / "model.safetensors").stat()
    save_file(
        {k: torch.randn_like(w) for k, w in weights.items()}, folder / "new", {"format": "pt"}
    )
    (folder / "new").replace(folder / "model.safetensors")
    os.utime(folder / "model.safetensors", ns=(stamps.st_atime_ns, stamps.st_mtime_ns))
    assert value(f"sbert:model={folder}", "a", "b") != approx(before)


def test_the_cache_is_bounded_shared_and_survives_damage(encoded):
    def fill(writer):
        for batch in range(10):
            cache.store({f"{writer}{batch}{n:14}".encode(): [n] for n in range(2000)})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, "ab"))
    assert cache.cache_file().stat().st_size < 1e6
    cache.store({b"key": [0.5, 2]})
    assert cache.lookup([b"key", f"a0{0:14}".encode()]) == {b"key": array("d", [0.5, 2])}
    with sqlite3.connect(cache.cache_file()) as database:
        database.execute("UPDATE scores SET entry = zeroblob(12)")
    assert cache.lookup([b"key"]) == {}
    cache.cache_file().write_bytes(b"not a database" * 99)
    assert cache.lookup([b"key"]) == {}
    cache.store({b"key": [0.25]})
    assert cache.lookup([b"key"]) == {b"key": array("d", [0.25])}


@pytest.mark.slow
def test_ray_gives_the_same_numbers_though_a_worker_is_killed(write, models):
    write("runs.jsonl", [row | {"human": row["id"] % 5} for row in ROWS])
    script = f"""
import json, os, pathlib, manyref
from manyref.scoring import engine
engine._CHUNK = 50
driver, marker = os.getpid(), pathlib.Path("killed").resolve()
def fatal(output, reference):
    if os.getpid() != driver and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), 9)
    return len(output) / 99
examples = manyref.read("runs.jsonl")
metrics = ["corpus-bleu", "corpus-distinct-1", fatal, "sbert:model={models("bert")}"]
for ray in ("local", None):
    print(json.dumps([
        manyref.compare(examples, metrics, ray=ray).to_dict(),
        manyref.meta_evaluate("runs.jsonl", "chrf", ray=ray).to_dict(),
        [e.outputs for e in manyref.generate("{models("bart")}", examples, 2, max_tokens=4, ray=ray)],
    ]))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    sharded, single = (
        json.loads(line, parse_float=lambda x: approx(float(x), abs=1e-6) if n else float(x))
        for n, line in enumerate(done.stdout.splitlines())
    )
    assert sharded == single
    assert Path("killed").exists()


@pytest.mark.slow
def test_ctrl_c_leaves_no_traceback_and_no_file(write):
    write(
        "slow.py", "import time\ndef f(a, b):\n    print('busy', flush=True)\n    time.sleep(60)\n"
    )
    command = [
        *MANYREF,
        "score",
        write("runs.jsonl", ROWS),
        "-m",
        "custom:function=slow.py:f",
        "--per-example",
        "each.jsonl",
    ]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=restore
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        how_it_was_read, *errors = process.stderr.read().strip().splitlines()
        assert (process.wait(), how_it_was_read[:5], errors) == (130, b"read:", [])
    assert sorted(path.name for path in Path().iterdir()) == ["runs.jsonl", "slow.py"]


@pytest.mark.slow
def test_a_closed_pipe_and_a_full_disk(write):
    import resource

    command = [*MANYREF, "score", write("runs.jsonl", ROWS), "-m", "bleu", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        how_it_was_read, *errors = process.stderr.read().splitlines()
        assert (how_it_was_read[:5], errors, process.wait()) == (b"read:", [], 1)

    write("each.jsonl", "earlier results")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # noqa: E731
    done = subprocess.run(
        [*command, "--per-example", "each.jsonl"],
        capture_output=True,
        text=True,
        preexec_fn=limit,
        check=False,
    )
    assert (done.returncode, done.stderr.splitlines()[1:]) == (
        1,
        ["error: each.jsonl: File too large"],
    )
    assert json.loads(done.stdout)["systems"]
    assert Path("each.jsonl").read_text() == "earlier results"
    assert len(list(Path().iterdir())) == 2


def test_a_models_own_code_never_runs(models, write):
    folder = shutil.copytree(models("bert"), Path("model"))
    config = json.loads((folder / "config.json").read_text()) | {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"},
    }
    write("model/config.json", json.dumps(config))
    write("model/own.py", "open('ran', 'w')")
    with pytest.raises(ValueError, match="code of its own"):
        value("sbert:model=model", "a", "b")
    assert not Path("ran").exists()


def test_a_missing_extra_names_its_command(cli, write, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert 'pip install ".[study]"' in cli("playground", status=2).err
    assert (
        'pip install ".[ray]"'
        in cli("score", write("r.jsonl", ROWS), "-m", "bleu", "--ray", "local", status=2).err
    )
