"""Linear layers in 8-bit integers, for `--precision int8` on an x86 processor.

A transformer's activations have a few huge features, which would leave the others no resolution.
Three steps that keep the product tame them: the inputs' usual value is handled in fp32, part of
their scale moves to the weights (Xiao et al. 2023, SmoothQuant), and inputs and weights are rotated
alike (Ashkboos et al. 2024, QuaRot). Each token then has a scale of its own.
"""

import inspect
import math
from collections import defaultdict

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from manyref.models.guest import inference
from manyref.models.loading.networks import length_limit
from manyref.models.loading.tokenizer import Tokenizer

# The usual inputs of each layer are measured on this text, so that they depend on no user's data.
_SAMPLE = (
    "The ferry leaves the harbour at noon, and we will be home by 7. Why did interest rates rise "
    "for a third month? Mix two eggs with the flour. My sister, Anna, is afraid of spiders!"
)
_SAMPLE_TOKENS = 48
_BLOCK = 64  # features that are rotated together
_NARROWEST = 16  # features. A narrower layer, such as a classifier's last, stays in fp32
_LARGEST, _ZERO = 127, 128  # of the integers; inputs are unsigned, with their zero in the middle


class Int8Linear(nn.Module):
    """An inference-only stand-in for `nn.Linear`, with fp32 inputs and outputs."""

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        """`sample` holds some of the layer's inputs, (tokens, in)."""
        super().__init__()
        weight, block = layer.weight.detach(), math.gcd(layer.in_features, _BLOCK)
        self._rotation = torch.from_numpy(hadamard(block) / math.sqrt(block)).float()
        centre = sample.median(0).values
        self._bias = nn.functional.linear(centre, weight, layer.bias).detach()

        spread = (sample - centre).abs().mean(0)
        size = weight.square().mean(0).sqrt()
        moved = ((spread + spread.mean() / 2 + 1e-12) / (size + size.mean() / 100 + 1e-12)).sqrt()
        self._factor, self._shift = 1 / moved, -centre / moved

        rotated = self._rotated(weight * moved)
        # Without VNNI two neighbouring products are added in 16 bits, so that sum must fit too.
        sums = rotated.view(len(weight), -1, 2).sum(2)
        self._scales = torch.maximum(_scales(rotated), _scales(sums)).flatten()
        integers = rotated.div_(self._scales[:, None]).round_().to(torch.int8)
        self.weight = torch.ops.onednn.qlinear_prepack(integers, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., in) to (..., out)."""
        rotated = self._rotated(torch.addcmul(self._shift, inputs, self._factor))
        scales = _scales(rotated)
        # The cast rounds down, so the half makes it round to the nearest.
        integers = rotated.mul_(1 / scales).add_(_ZERO + 0.5).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, _ZERO),
            *(self.weight, self._scales, self._zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        torch.addcmul(self._bias, products, scales, out=products)
        outputs: Tensor = products.view(*inputs.shape[:-1], len(self._bias))
        return outputs

    def _rotated(self, rows: Tensor) -> Tensor:
        """From (..., in) to (rows, in)."""
        return (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(-1, rows.shape[-1])


def _scales(rows: Tensor) -> Tensor:
    """The step of each row's integers, (rows, 1)."""
    top = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    return top.clamp_(min=1e-30) / _LARGEST


@inference()
def quantise(network: nn.Module, tokenizer: Tokenizer, keep: nn.Module | None = None) -> None:
    """Replace a network's linear layers, all but `keep`."""
    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)
    hooks = [
        layer.register_forward_pre_hook(
            lambda own, given: seen[own].append(given[0].flatten(0, -2))
        )
        for layer in network.modules()
        if type(layer) is nn.Linear and layer is not keep and _fits(layer)
    ]
    length = min(_SAMPLE_TOKENS, length_limit(network, tokenizer))
    ids = torch.tensor(tokenizer.windows(tokenizer.encode([_SAMPLE])[0], length, "truncate"))
    has_decoder = "decoder_input_ids" in inspect.signature(network.forward).parameters
    network(input_ids=ids, **({"decoder_input_ids": ids} if has_decoder else {}))
    for hook in hooks:
        hook.remove()
    for module in list(network.modules()):
        for name, layer in list(module.named_children()):
            if isinstance(layer, nn.Linear) and layer in seen:
                setattr(module, name, Int8Linear(layer, torch.cat(seen[layer])))


def _fits(layer: nn.Linear) -> bool:
    return min(layer.weight.shape) >= _NARROWEST and layer.in_features % 2 == 0
