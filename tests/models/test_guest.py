"""manyref inside someone else's program: it gives the same values, and leaves no trace."""

import shutil
import subprocess
import sys
import textwrap
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import huggingface_hub.utils as hub
import pytest
import torch
import transformers
from pytest import approx

import manyref
from manyref.models import store
from manyref.models.encoders import encoder
from tests.helpers import value

pytestmark = pytest.mark.slow


@pytest.fixture
def work(models):
    """Every kind of network, on texts whose lengths follow from a number. Models load afresh."""
    metrics = [
        f"sbert:model={models('mpnet')}",
        *(f"{name}:model={models('bert')}" for name in ("bertscore", "moverscore")),
        *(f"bartscore:model={models(kind)}" for kind in ("m2m_100", "t5", "llama")),
        *(f"learned:model={models(kind, ('score',))}" for kind in ("bert", "deberta-v2")),
    ]

    def work(n):
        outputs = ["a cat " * (n + 1), "rain", "the dog runs " * (5 - n)]
        scores = manyref.score([outputs], [["a dog"]], metrics=metrics, device="cpu")
        written = [
            manyref.generate(models(kind), outputs, 2, max_tokens=3 + n, device="cpu")
            for kind in ("m2m_100", "llama")
        ]
        return [score.value for score in scores.values()], written

    store.forget_recent()
    return work


def in_a_new_program(code, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    subprocess.run(command, check=True, timeout=300)


@contextmanager
def float64_by_default():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_the_hosts_torch_settings_change_nothing(work):
    expected, written = work(0)
    store.forget_recent()
    random_state = torch.get_rng_state()
    with float64_by_default(), torch.autocast("cpu"), torch.device("meta"):
        found = work(0)
        assert torch.is_autocast_enabled("cpu")
    assert found == (approx(expected, abs=1e-5), written)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_threads_give_the_values_of_serial_calls(work):
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, [0, 1, 2, 3] * 2))
    serial = [(approx(values, abs=1e-5), written) for values, written in map(work, range(4))]
    assert together == serial * 2


def test_first_calls_in_threads_leave_no_trace_and_forked_workers_go_on(models):
    in_a_new_program(
        """
        import multiprocessing, sys
        from concurrent.futures import ThreadPoolExecutor
        import manyref

        def score(folder):
            outputs = [[f"a cat {n} " * 12 for n in range(30)]]
            return manyref.score(outputs, [["a dog"]], metrics=f"sbert:model={folder}")

        def value(folder):
            return next(iter(score(folder).values())).value

        with ThreadPoolExecutor(4) as pool:
            values = list(pool.map(value, sys.argv[1:]))

        import torch, transformers
        assert transformers.PreTrainedModel.tie_weights.__name__ == "tie_weights"
        assert torch.get_default_dtype() == torch.float32

        torch.set_num_threads(2)
        value(sys.argv[1])
        with multiprocessing.get_context("fork").Pool(1) as pool:
            forked = pool.map_async(value, sys.argv[1:]).get(120)
        assert max(abs(a - b) for a, b in zip(values, forked)) < 1e-5
        assert torch.get_num_threads() == 2
        """,
        *map(models, ("bert", "roberta", "distilbert", "electra")),
    )


def test_scoring_each_new_checkpoint_keeps_only_the_latest(models, tmp_path, monkeypatch):
    networks, load = [], encoder.load_network

    def watched(*arguments, **settings):
        networks.append(weakref.ref(network := load(*arguments, **settings)))
        return network

    monkeypatch.setattr(encoder, "load_network", watched)
    for step in range(6):
        folder = shutil.copytree(models("bert"), tmp_path / f"checkpoint-{step}")
        value(f"sbert:model={folder}", "a cat", "a dog")
    assert [n for n, network in enumerate(networks) if network()] == [2, 3, 4, 5]


def test_progress_bars_and_logging_stay_as_the_host_set_them(models, capfd):
    folder, verbosity = models("bert"), transformers.logging.get_verbosity()
    store.forget_recent()
    capfd.readouterr()
    with hub.disable_progress_bars():
        value(f"sbert:model={folder}", "a cat", "a dog")
        assert hub.are_progress_bars_disabled()
    assert transformers.logging.is_progress_bar_enabled()
    assert transformers.logging.get_verbosity() == verbosity
    assert capfd.readouterr().err == ""
