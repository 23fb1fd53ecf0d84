"""`judge` and `generate --url` against `transformers serve`, a real server, on loopback."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import manyref
from manyref.models.loading.hub import locate
from manyref.models.server import ChatServer

pytestmark = [pytest.mark.large, pytest.mark.slow]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The model's name on the server, and the server's url."""
    model = str(locate("HuggingFaceTB/SmolLM2-135M-Instruct").path)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).parent / "transformers", "serve", model, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    log = tmp_path_factory.mktemp("server") / "log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            while not is_open(port):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield model, f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_verdicts_are_read_and_cached(served, monkeypatch, caplog):
    monkeypatch.setenv("MANYREF_CACHE_MB", "10")
    model, url = served
    metric = f"judge:model={model},url={url},max_tokens=8,concurrency=2"

    def verdicts():
        scores = manyref.score([["A pear.", "I cannot help."]], None, ["Name a fruit."], [metric])
        return scores[metric].per_output[0]

    first = verdicts()
    assert all(0 <= verdict <= 1 for verdict in first) and "up to 2 calls" in caplog.text
    monkeypatch.delattr(ChatServer, "chat")
    assert verdicts() == first


def test_the_servers_own_refusal_is_passed_on(served):
    with pytest.raises(ValueError, match=r"has given no verdict.*400.*other"):
        manyref.score([["A pear."]], metrics=[f"judge:model=other,url={served[1]}"])


def test_generate_gets_k_outputs_for_each_setting(served, cli, write):
    model, url = served
    prompts = write("prompts.txt", "Name a fruit.\nName a river.\n")
    sweep = ("--temperature", 0, "--temperature", 1, "--max-tokens", 6)
    cli("generate", model, prompts, "-k", 2, "--url", url, *sweep, "-o", "out.jsonl")
    examples = manyref.read("out.jsonl")
    assert len({example.system for example in examples}) == 2
    assert [len(example.outputs) for example in examples] == [2] * 4
    assert all(text.strip() for example in examples for text in example.outputs)
