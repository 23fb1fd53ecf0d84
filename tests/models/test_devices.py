"""Every neural path gives the CPU's numbers on another device: a GPU, or else a stand-in for one."""

import functools
import json
import re
import shutil

import pytest
import torch
from pytest import approx
from safetensors.torch import load_file, save_file

import manyref
from manyref.models import hardware
from manyref.models.generators.objective import Objective
from manyref.models.guest import inference, varied_shapes
from manyref.models.loading.hub import locate
from tests import foreign
from tests.generation.helpers import items

pytestmark = pytest.mark.slow

ROWS = [
    {
        "source": f"the source {n}",
        "references": [f"a cat {n}", "the dog runs far"],
        "outputs": [f"a dog {n}", "the cat sits here now " * 14, "rain"],
    }
    for n in range(2)
]


@pytest.fixture
def on_both(monkeypatch):
    """What `work(device)` gives on the CPU, and on the other device."""

    def run(work):
        expected = work("cpu")
        if torch.cuda.is_available():
            return expected, work("cuda")
        monkeypatch.setattr(hardware, "_DEVICES", re.compile(".*"))
        monkeypatch.setattr(hardware.Hardware, "resolved", lambda self: self)
        with foreign.Literals(), foreign.Dispatch():
            return expected, work(foreign.DEVICE.type)

    return run


@pytest.fixture
def vae(models, tmp_path):
    def make(kind):
        Objective(locate(str(models(kind))), "cpu", 2).save(tmp_path)
        return tmp_path

    return make


def test_a_gpu_that_cannot_run_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert hardware.Hardware().resolved().device == "cpu"
    with pytest.raises(ValueError, match="no device cuda"):
        hardware.Hardware("cuda").resolved()


@pytest.mark.parametrize("hosts", [False, True])
def test_cudnn_attention_is_off_only_while_networks_run(monkeypatch, hosts):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    torch.backends.cuda.enable_cudnn_sdp(hosts)
    first, second = inference(), varied_shapes()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)  # as two threads may overlap
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    second.__exit__(None, None, None)
    assert torch.backends.cuda.cudnn_sdp_enabled() == hosts


def test_metrics(on_both, models, judged):
    metrics = [
        *(f"{name}:model={models('bert')}" for name in ("self-sbert", "moverscore")),
        *(f"bertscore:idf=true,model={models(kind)}" for kind in ("roberta", "mpnet")),
        *(f"bartscore:model={models(kind)}" for kind in ("bart", "t5", "qwen2", "opt")),
        f"learned:model={models('deberta-v2', ('score',))}",
        *(f"{name}:{judged}" for name in ("accuracy", "diversity", "overall")),
    ]
    expected, found = on_both(
        lambda device: [
            score.value
            for score in manyref.compare(ROWS, metrics, device=device, precision="fp32")
            .systems[0]
            .values()
        ]
    )
    assert found == approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_decoding(on_both, vae, kind):
    folder = vae(kind)
    rules = {"no_repeat_ngram_size": 2, "repetition_penalty": 1.2, "min_length": 3}
    settings = rules | {"eos_token_id": 2, "decoder_start_token_id": 0}
    (folder / "generation_config.json").write_text(json.dumps(settings))
    expected, found = on_both(
        lambda device: [
            manyref.generate(folder, ROWS, 2, strategy, max_tokens=4, device=device)
            for strategy in ("beam", "nucleus", "vae")
        ]
    )
    assert found == expected


@pytest.mark.parametrize("kind", ["qwen2", "opt"])
def test_chatting(on_both, models, kind):
    expected, found = on_both(
        lambda device: manyref.generate(models(kind), ROWS, 2, max_tokens=4, device=device)
    )
    assert found == expected


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_the_training_loss(on_both, vae, kind, monkeypatch):
    checkpoint = locate(str(vae(kind)))

    def loss_and_divergence(device):
        objective = Objective(checkpoint, device, 2).eval()
        return [part.sum().item() for part in objective(items(objective, ROWS))]

    # Each device has random numbers of its own, so z is fixed.
    monkeypatch.setattr(torch.distributions.Normal, "rsample", lambda z: z.loc + z.scale)
    expected, found = on_both(loss_and_divergence)
    assert found == approx(expected, rel=1e-4)


@pytest.mark.parametrize("side", ["encoder", "decoder"])
def test_an_overflow_in_half_precision_is_refused(models, tmp_path, side):
    folder = shutil.copytree(models("bart"), tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    weights[f"model.{side}.layers.0.fc2.bias"][0] = 1e6
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    for work in (
        functools.partial(manyref.compare, ROWS, f"bartscore:model={folder}"),
        functools.partial(manyref.generate, folder, ROWS, max_tokens=3),
    ):
        work(precision="fp32")
        with pytest.raises(ValueError, match="not finite in fp16"):
            work(precision="fp16")
