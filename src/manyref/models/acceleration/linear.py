"""Linear layers on oneDNN with prepacked weights, on a processor where that is the faster kernel."""

import ctypes
import functools
import mmap
import os
import sys
import timeit
from typing import Any, Literal

import torch
from torch import Tensor, nn

from manyref.models.guest import inference
from manyref.runtime.errors import InputError

Gelu = Literal["none", "tanh"]  # the approximation that a GELU uses

_ROUNDS = 6
_PLAIN_MUST_WIN_BY = 1.03  # oneDNN also fuses the activation, which the timing leaves out


def can_prepack(weight: Tensor) -> bool:
    """Whether oneDNN serves this tensor's device and precision, and is the kernel to use."""
    return weight.device.type == "cpu" and weight.dtype == torch.float32 and uses_onednn()


@functools.cache
def uses_onednn() -> bool:
    """Whether oneDNN's product beats torch's plain one here, unless MANYREF_KERNEL says which.

    It is over twice as fast on some processors and slower on others, so both are timed.
    """
    kernel = os.environ.get("MANYREF_KERNEL") or "auto"
    if kernel not in ("auto", "onednn", "plain"):
        raise InputError(f"MANYREF_KERNEL is {kernel!r}. Set it to auto, onednn or plain.")
    present = torch.backends.mkldnn.is_available() and hasattr(
        torch.ops.mkldnn, "_linear_pointwise"
    )
    if kernel != "auto" or not present:
        return present and kernel == "onednn"
    with inference():
        inputs, weight = (torch.ones(rows, 768, dtype=torch.float32) for rows in (512, 768))
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 1024)
        products = (
            lambda: torch.ops.mkldnn._linear_pointwise(inputs, packed, None, "none", [], ""),
            lambda: nn.functional.linear(inputs, weight),
        )
        rounds = [
            [timeit.timeit(product, number=1) for product in products] for _ in range(_ROUNDS)
        ]
    onednn, plain = map(min, zip(*rounds, strict=True))
    return bool(onednn < plain * _PLAIN_MUST_WIN_BY)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias` by the fastest kernel here. For inference only."""
    if not can_prepack(weight) or not inputs.numel():
        return nn.functional.linear(inputs, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return result


class PackedLinear(nn.Module):
    """An inference-only stand-in for `nn.Linear`. With `gelu`, which needs oneDNN, a GELU follows."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: Gelu | None = None) -> None:
        super().__init__()
        self.weight, self._gelu = weight.detach(), gelu
        self.bias = None if bias is None else bias.detach().clone()
        if can_prepack(weight):
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 1024)

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., in) to (..., out)."""
        if self._gelu is None:
            return linear(inputs, self.weight, self.bias)
        fused: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "gelu", [], self._gelu
        )
        return fused


def release(weight: Tensor) -> None:
    """Give back the pages of a weight that will not be read again.

    Weights are mapped from one file, which would otherwise stay resident beside their packed copies.
    """
    if sys.platform == "linux" and weight.is_contiguous():
        skip = -weight.data_ptr() % mmap.PAGESIZE
        size = max(0, weight.nbytes - skip) // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(
            ctypes.c_void_p(weight.data_ptr() + skip), ctypes.c_size_t(size), mmap.MADV_DONTNEED
        )


class _Product(torch.autograd.Function):
    """A linear layer whose backward pass runs on oneDNN too."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        inputs, weight = context.saved_tensors
        rows = gradients[0].flatten(0, -2)
        return (
            linear(gradients[0], weight.T),
            linear(rows.T, inputs.flatten(0, -2).T),
            rows.sum(0) if context.needs_input_grad[2] else None,
        )


def speed_up_training(network: nn.Module) -> None:
    """Run a network's linear layers through oneDNN where it can, on their own weights."""
    for layer in network.modules():
        if type(layer) is nn.Linear and can_prepack(layer.weight):
            layer.forward = functools.partial(_trained_linear, layer)  # type: ignore[method-assign]


def _trained_linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    product = nn.functional.linear if torch.is_autocast_enabled("cpu") else _Product.apply
    result: Tensor = product(inputs, layer.weight, layer.bias)
    return result
