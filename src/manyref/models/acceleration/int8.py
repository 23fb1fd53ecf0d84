"""Linear layers in 8-bit integers, on an x86 processor.

A transformer's activations have a few huge features, which would leave the others no resolution.
Three steps that keep the product tame them: the inputs' usual value is handled in fp32, part of
their scale moves to the weights (Xiao et al. 2023, SmoothQuant), and inputs and weights are rotated
alike (Ashkboos et al. 2024, QuaRot). Each token then has a scale of its own.

Rounding turns the last bit of an input into a whole step. So a text's value is independent of its
batch only if every step before a layer gives the same bits in any batch, which rules out padding.
"""

import functools
import inspect

import numpy as np
import torch
from torch import Tensor, nn

from manyref.models.acceleration.linear import Gelu, release
from manyref.models.acceleration.rounding import (
    LARGEST,
    LEAST_TOP,
    ZERO,
    Bytes,
    Floats,
    restore,
    rounded,
    sparse_product,
)
from manyref.models.guest import inference
from manyref.models.loading.networks import length_limit
from manyref.models.loading.tokenizer import Tokenizer

_Scales = tuple[Tensor, Tensor]  # for each output, its weights' step and their zero

# The usual inputs of each layer are measured on this text, so that they depend on no user's data.
_SAMPLE = (
    "The ferry leaves the harbour at noon, and we will be home by 7. Why did interest rates rise "
    "for a third month? Mix two eggs with the flour. My sister, Anna, is afraid of spiders!"
)
_SAMPLE_TOKENS = 48
_NARROWEST = 16  # features. A narrower layer, such as a classifier's last, stays in fp32
_SPARSE = 0.15  # if a smaller share of a layer's inputs is not 0, skipping the rest is faster
_TINY = 1e-12  # keeps a feature that never varies from being divided by 0


class Int8Linear(nn.Module):
    """An inference-only stand-in for `nn.Linear`, with fp32 inputs and outputs."""

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        """`sample` holds some of the layer's inputs, (..., in)."""
        super().__init__()
        self.gelu: Gelu | None = None  # an activation that the layer applies too
        # numpy adds in one order, and torch in an order that depends on its number of threads.
        weight, inputs = _rows(layer.weight), _rows(sample)
        self._centre = np.median(inputs, axis=0)
        self._bias = np.einsum("oi,i->o", weight, self._centre) + _bias_of(layer)

        spread = np.abs(inputs - self._centre).mean(axis=0)
        size = np.sqrt(np.einsum("oi,oi->i", weight, weight) / len(weight))
        moved = np.sqrt((spread + spread.mean() / 2 + _TINY) / (size + size.mean() / 100 + _TINY))
        self._factors = 1 / moved

        integers, steps = rounded(weight, np.zeros_like(moved), moved, _saturates())
        self.weight, self._scales = _packed(integers, steps)
        self._offsets = _product(np.full_like(integers[:1], ZERO), self.weight, self._scales)[0]

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., in) to (..., out)."""
        integers, steps = rounded(_rows(inputs), self._centre, self._factors, False)
        outputs = _product(integers, self.weight, self._scales)
        restore(outputs.numpy(), self._offsets.numpy(), steps, self._bias, self.gelu is not None)
        return outputs.view(*inputs.shape[:-1], len(self._bias))


class SparseLinear(nn.Module):
    """A stand-in for `nn.Linear` that skips the inputs that are 0, as most are after T5's ReLU."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = _rows(layer.weight)
        self._steps = np.abs(weight).max(axis=1).clip(LEAST_TOP) / np.float32(LARGEST)
        integers = np.rint(weight / self._steps[:, None]).astype(np.int8)
        self.weight, self._bias = torch.from_numpy(integers).T.contiguous(), _bias_of(layer)

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., in) to (..., out)."""
        outputs = sparse_product(_rows(inputs), self.weight.numpy(), self._steps, self._bias)
        return torch.from_numpy(outputs).view(*inputs.shape[:-1], len(self._bias))


def _bias_of(layer: nn.Linear) -> Floats:
    if layer.bias is None:
        return np.zeros(layer.out_features, np.float32)
    return _rows(layer.bias).flatten()


def _packed(integers: Bytes, steps: Floats) -> tuple[Tensor, _Scales]:
    """Lay out rounded weights, (out, in), as oneDNN takes them."""
    signed = torch.from_numpy((integers - np.uint8(ZERO)).view(np.int8))
    scales = torch.from_numpy(steps), torch.zeros(len(steps), dtype=torch.int64)
    return torch.ops.onednn.qlinear_prepack(signed, None), scales


def _product(integers: Bytes, weight: Tensor, scales: _Scales) -> Tensor:
    """Multiply bytes, (rows, in), by packed weights.

    The caller subtracts the effect of `ZERO`, because oneDNN is slower if it does that.
    """
    products: Tensor = torch.ops.onednn.qlinear_pointwise(
        *(torch.from_numpy(integers), 1.0, 0),
        *(weight, *scales, None),
        *(1.0, 0, torch.float32, "none", [], ""),
    )
    return products


@functools.cache
def _saturates() -> bool:
    """Whether two neighbouring products are added in 16 bits, as on a processor without VNNI.

    The sum of their two weights must then fit a byte too, which costs a little resolution.
    """
    size, byte = 256, 255
    largest = np.full((size, size), byte, dtype=np.uint8)
    products = _product(largest, *_packed(largest, np.ones(size, dtype=np.float32)))
    return bool((products != size * byte * (byte - ZERO)).any())


def can_quantise(layer: nn.Module) -> bool:
    """Whether a module is a linear layer of a shape that `Int8Linear` serves."""
    if type(layer) is not nn.Linear:
        return False
    return min(layer.weight.shape) >= _NARROWEST and layer.in_features % 4 == 0


@inference()
def quantise(network: nn.Module, tokenizer: Tokenizer, layers: set[nn.Module]) -> None:
    """Replace these layers of a network by int8 ones.

    A sample text is run through the network, and each layer is replaced when its inputs arrive.
    """

    def replace(parent: nn.Module, name: str, inputs: Tensor) -> Tensor:
        layer = getattr(parent, name)
        is_sparse = inputs.count_nonzero() < _SPARSE * inputs.numel()
        quantised = SparseLinear(layer) if is_sparse else Int8Linear(layer, inputs)
        setattr(parent, name, quantised)
        release(layer.weight)
        return quantised.forward(inputs.float())

    for parent in network.modules():
        for name, child in parent.named_children():
            if child in layers:
                child.forward = functools.partial(replace, parent, name)
    length = min(_SAMPLE_TOKENS, length_limit(network, tokenizer))
    ids = torch.tensor(tokenizer.windows(tokenizer.encode([_SAMPLE])[0], length, "truncate"))
    has_decoder = "decoder_input_ids" in inspect.signature(network.forward).parameters
    network(input_ids=ids, **({"decoder_input_ids": ids} if has_decoder else {}))
    for layer in layers:  # one that the sample did not reach stays as it was
        del layer.forward


def _rows(tensor: Tensor) -> Floats:
    """From (..., width) to (rows, width) in fp32, without a copy where that is possible."""
    return tensor.detach().reshape(-1, tensor.shape[-1]).float().contiguous().numpy()
