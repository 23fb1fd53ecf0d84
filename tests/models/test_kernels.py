"""The choice of matrix product, and 8-bit layers."""

import pytest
import torch
from pytest import approx

import manyref
from manyref.models import store
from manyref.models.acceleration import linear
from manyref.models.acceleration.int8 import Int8Linear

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
        assert linear.uses_onednn() == (name == "onednn")
        values.append(scores(f"{metric}:model={models(kind)}"))
    assert values[0] == approx(values[1], abs=1e-5)
    kernel("fastest")
    with pytest.raises(ValueError, match="MANYREF_KERNEL"):
        scores(f"{metric}:model={models(kind)}")


@torch.no_grad()
def test_a_huge_feature_does_not_drown_the_others():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 64), torch.randn(200, 256)
    inputs[:, 7] = 300 + 20 * inputs[:, 7]
    layer.weight[:, 7] /= 100
    quantised, exact = Int8Linear(layer, inputs[:40]), layer(inputs)
    assert (quantised(inputs) - exact).std() < 0.03 * exact.std(0).mean()
    assert torch.allclose(quantised(inputs[50:51]), quantised(inputs)[50:51], atol=1e-2)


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
