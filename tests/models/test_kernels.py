"""The choice of matrix product, and 8-bit layers."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from pytest import approx

import manyref
from manyref.models import hardware, store
from manyref.models.acceleration import linear
from manyref.models.acceleration.attention import Attention, spans
from manyref.models.acceleration.compiled_attention import CompiledAttention
from manyref.models.acceleration.int8 import Int8Linear, SparseLinear
from manyref.models.acceleration.rounding import ZERO, rounded
from manyref.models.acceleration.threads import even_batches
from manyref.models.encoders.encoder import load_encoder
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import locate
from manyref.models.store import Models
from manyref.scoring.settings import start_run

OUTPUTS = ["It has rained.", "A pipe has burst under the road.", "No."]
REFERENCES = ["It rained all night.", "A water pipe burst.", "The street was cleaned."]


def scores(metric, **settings):
    return manyref.score(OUTPUTS, REFERENCES, metrics=metric, **settings)[metric].per_example


@pytest.fixture
def kernel(monkeypatch):
    def choose(name):
        monkeypatch.setenv("MANYREF_KERNEL", name)
        linear.uses_onednn.cache_clear()
        store.forget_recent()

    yield choose
    choose("auto")


@pytest.mark.parametrize(("metric", "kind"), [("bertscore", "bert"), ("bartscore", "bart")])
@pytest.mark.slow
def test_both_kernels_give_the_same_values(kernel, models, metric, kind):
    values = []
    for name in ("plain", "onednn"):
        kernel(name)
        assert linear.can_prepack(torch.ones(1, 1)) == (name == "onednn")
        values.append(scores(f"{metric}:model={models(kind)}"))
    assert values[0] == approx(values[1], abs=1e-5)
    kernel("fastest")
    with pytest.raises(ValueError, match="MANYREF_KERNEL"):
        scores(f"{metric}:model={models(kind)}")


@pytest.mark.parametrize("gelu", [None, "none", "tanh"])
def test_few_rows_have_a_choice_of_their_own(monkeypatch, gelu):
    calls, onednn = [], linear._onednn
    monkeypatch.setattr(linear, "uses_onednn", lambda rows: rows < 100)
    monkeypatch.setattr(linear, "_onednn", lambda *given: calls.append(1) or onednn(*given))
    weight, bias, inputs = torch.randn(24, 32), torch.randn(24), torch.randn(200, 32)
    layer, expected = linear.PackedLinear(weight, bias), inputs @ weight.T + bias
    layer.gelu = gelu
    if gelu:
        expected = torch.nn.functional.gelu(expected, approximate=gelu)
    for rows, total in ((200, 0), (3, 1)):
        torch.testing.assert_close(layer(inputs[:rows]), expected[:rows], atol=1e-4, rtol=0)
        assert len(calls) == total


@torch.no_grad()
def test_a_huge_feature_does_not_drown_the_others():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 64), torch.randn(200, 256)
    inputs[:, 7] = 300 + 20 * inputs[:, 7]
    layer.weight[:, 7] /= 100
    quantised, exact = Int8Linear(layer, inputs[:40]), layer(inputs)
    assert (quantised(inputs) - exact).std() < 0.03 * exact.std(0).mean()
    assert torch.equal(quantised(inputs[50:51]), quantised(inputs)[50:51])


@torch.no_grad()
def test_an_int8_layer_applies_the_gelu_after_it():
    torch.manual_seed(0)
    layer, inputs = (
        torch.nn.Linear(64, 64),
        torch.randn(200, 64) * torch.logspace(-2, 3, 200)[:, None],
    )
    quantised = Int8Linear(layer, inputs[:40])
    expected = torch.nn.functional.gelu(quantised(inputs))
    quantised.gelu = "none"
    torch.testing.assert_close(quantised(inputs), expected, atol=1e-3, rtol=1e-5)


@torch.no_grad()
def test_a_sparse_layer_is_close_and_has_the_same_bits_in_any_batch():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(1300, 50), (torch.randn(2, 40, 1300) - 1.5).relu()
    sparse, exact = SparseLinear(layer), layer(inputs)
    assert (sparse(inputs) - exact).std() < 0.01 * exact.std()
    assert torch.equal(sparse(inputs[1, 7:8]), sparse(inputs)[1, 7:8])


@pytest.mark.parametrize("kind", ["none", "table", "distances"])
@pytest.mark.parametrize("seed", range(4))
def test_compiled_attention_equals_that_of_torch(kind, seed):
    rng = np.random.default_rng(seed)
    lengths, heads, width = [1, 16, *rng.integers(1, 70, 6).tolist()], 3, int(rng.integers(1, 40))

    def normal(*shape):
        return torch.from_numpy(rng.normal(size=shape).astype(np.float32))

    tables = normal(heads, 139, width), normal(heads, 139, width)
    bias = {"none": None, "table": 30 * normal(heads, 70, 70), "distances": lambda _: tables}[kind]
    arguments = (0, *normal(3, 1, heads, sum(lengths), width), 0.7, 0.0, None)
    positions = spans(lengths)
    expected = Attention(positions, positions, "cpu", bias=bias)(*arguments)
    found = CompiledAttention(lengths, bias)(*arguments)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_an_encoder_reads_a_remembered_sequence_only_once(models, monkeypatch):
    encoder = load_encoder(Models(), locate(str(models("bert"))), Hardware("cpu", "int8"))
    sequences, memory, read, forward = [[5, 6], [7, 8, 9], [5]], {}, [], encoder.forward
    expected = dict(encoder.each(sequences))
    monkeypatch.setattr(encoder, "forward", lambda batch: read.extend(batch) or forward(batch))
    list(encoder.states(sequences[1:], memory))
    for batch, states in encoder.states(sequences, memory):
        assert torch.equal(states, torch.cat([expected[n] for n in batch]))
    assert sorted(map(list, read)) == sorted(sequences)


@pytest.mark.parametrize(
    ("metric", "kind"), [("bertscore", "bert"), ("sbert", "bert"), ("bartscore", "t5")]
)
def test_int8_is_close_and_says_so(models, metric, kind):
    name = f"{metric}:model={models(kind)}"
    assert scores(name, precision="int8") == approx(scores(name), rel=0.03)
    assert scores(name, precision="int8") != scores(name)
    result = manyref.score(OUTPUTS, REFERENCES, metrics=name, precision="int8")
    assert "precision=int8" in result[name].signature
    with pytest.raises(ValueError, match="x86"):
        scores(name, precision="int8", device="cuda")


@pytest.mark.large
@pytest.mark.parametrize("metric", ["bertscore", "nli"])
def test_int8_on_the_default_models(metric):
    tolerance = {"bertscore": 0.005, "nli": 0.05}[metric]
    assert scores(metric, precision="int8") == approx(scores(metric), abs=tolerance)


@pytest.fixture
def two_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(usual)


@pytest.mark.parametrize("kind", ["bert", "mpnet", "deberta-v2", "t5", "albert"])
def test_int8_states_have_the_same_bits_in_any_batch(models, two_threads, kind):
    encoder = load_encoder(Models(), locate(str(models(kind))), Hardware("cpu", "int8"))
    sequences = [list(range(5 + n, 5 + n + size)) for n, size in enumerate((3, 40, 3, 17, 16, 17))]
    for n, states in encoder.each(sequences):
        assert torch.equal(states, dict(encoder.each([sequences[n]]))[0])


def test_batches_side_by_side_give_the_same_bits_and_leave_torch_as_it_was(models):
    encoder = load_encoder(Models(), locate(str(models("deberta-v2"))), Hardware("cpu", "int8"))
    sequences = [list(range(5 + n, 25 + n + n % 30)) for n in range(120)]
    usual, found, workers = torch.get_num_threads(), [], set()

    def forward(batch):
        workers.add((threading.get_ident(), torch.get_num_threads()))
        return encoder.forward(batch)

    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            found.append(torch.cat([states for _, states in encoder.each(sequences, forward)]))
        with ThreadPoolExecutor(1) as later:
            assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(usual)
    assert torch.equal(*found)
    assert len(workers) > 1
    assert {count for _, count in workers} == {1}


@pytest.mark.parametrize("seed", range(20))
def test_even_batches_hold_every_sequence_once(seed):
    rng = np.random.default_rng(seed)
    lengths, threads = rng.integers(1, 600, rng.integers(1, 60)).tolist(), int(rng.integers(1, 9))
    parts = even_batches(lengths, 512, threads)
    assert [n for part in parts for n in range(len(lengths))[part]] == list(range(len(lengths)))
    assert max(sum(lengths[part][1:]) for part in parts) <= 512


def test_the_largest_products_do_not_saturate_without_vnni():
    """Such a processor adds each two neighbouring products in 16 bits."""
    weights = np.random.default_rng(0).normal(size=(50, 64)).astype(np.float32)
    integers, _ = rounded(weights, weights[0] * 0, weights[0] * 0 + 1, True)
    pairs = (integers.astype(int) - ZERO).reshape(50, 32, 2)
    assert 255 * max(pairs.clip(min=0).sum(2).max(), -pairs.clip(max=0).sum(2).min()) < 2**15


@pytest.mark.slow
def test_int8_is_right_on_a_processor_without_vnni():
    program = """
import torch
from manyref.models.acceleration import int8
layer, inputs = torch.nn.Linear(256, 64), torch.randn(200, 256) / 100
inputs[50:, 7], layer.weight.data[:, 7] = 100, 100  # rotated, both are large in 64 features
exact = layer(inputs).detach()
error = int8.Int8Linear(layer, inputs[:40])(inputs) - exact
print(int8._saturates(), bool(error.abs().max() < exact.max() / 50))
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == ["True", "True"]


@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize("kind", ["deberta-v2", "t5"])
def test_weights_stored_in_half_precision_compute_in_full(models, tmp_path, kind, precision):
    network, values = transformers.AutoModel.from_pretrained(models(kind)), []
    for dtype in (torch.float16, torch.float32):
        network.to(dtype).save_pretrained(tmp_path / str(dtype))
        transformers.AutoTokenizer.from_pretrained(models(kind)).save_pretrained(
            tmp_path / str(dtype)
        )
        values.append(scores(f"sbert:model={tmp_path / str(dtype)}", precision=precision))
    assert values[0] == approx(values[1], abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "has_gpu", "expected"),
    [
        ({}, False, "int8"),
        ({"precision": "fp32"}, False, "fp32"),
        ({"precision": "bf16"}, False, "bf16"),
        ({}, True, "fp32"),
        ({"device": "cpu"}, True, "int8"),
        ({"ray": "local"}, False, "int8"),
        ({"ray": "ray://head:10001"}, False, "fp32"),
    ],
)
def test_the_precision_of_the_recommended_metrics(monkeypatch, settings, has_gpu, expected):
    monkeypatch.setattr(hardware, "_has_gpu", lambda: has_gpu)
    run = start_run([], **settings)
    assert run.quick_hardware.precision == expected
    assert run.hardware.precision == settings.get("precision", "fp32")


@pytest.mark.large
def test_the_default_run_is_close_to_fp32_and_independent_of_its_batch():
    rows = [
        {"source": "Why is the street wet?", "outputs": OUTPUTS, "references": REFERENCES[:2]},
        {"source": "Name a pet.", "outputs": ["A dog.", "Some keep cats."], "references": ["cat"]},
    ]
    metrics = ["accuracy", "quality", "diversity"]
    together, alone, exact = (
        manyref.compare(some, metrics, **settings).systems[0]
        for some, settings in ((rows, {}), (rows[:1], {}), (rows, {"precision": "fp32"}))
    )
    for metric in metrics:
        assert "precision=int8" in together[metric].signature
        assert "precision=fp32" in exact[metric].signature
        assert together[metric].per_example[0] == approx(alone[metric].value, abs=1e-6)
        assert together[metric].per_example == approx(exact[metric].per_example, abs=0.03)
