"""Linear layers in fp32 by the faster of two kernels: oneDNN's, or torch's plain one."""

import ctypes
import functools
import mmap
import os
import sys
import timeit
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from manyref.models.guest import inference
from manyref.runtime.errors import InputError

Gelu = Literal["none", "tanh"]  # the approximation that a GELU uses

_FEW_ROWS, _MANY_ROWS = 16, 512  # those of the two products that are timed
_STILL_FEW = 64  # rows, up to which a product goes by the timing of the smaller one
_TIMED_WIDTH, _TIMINGS = 768, 6
_PLAIN_MUST_WIN_BY = 1.03  # oneDNN also fuses the activation, which the timing leaves out
_USUAL_ROWS = 1024  # oneDNN lays a weight out for a product with about this many


def can_prepack(weight: Tensor) -> bool:
    """Whether a weight should be laid out for oneDNN, because oneDNN serves it and is faster."""
    return _is_served(weight) and uses_onednn(_MANY_ROWS)


@functools.cache
def uses_onednn(rows: int) -> bool:
    """Whether oneDNN's product of so many rows beats torch's plain one, unless MANYREF_KERNEL says.

    It is over twice as fast on some processors. On others it is slower, or faster only for few rows.
    """
    kernel = os.environ.get("MANYREF_KERNEL") or "auto"
    if kernel not in ("auto", "onednn", "plain"):
        raise InputError(f"MANYREF_KERNEL is {kernel!r}. Set it to auto, onednn or plain.")
    if not (
        torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    ):
        return False
    if kernel != "auto":
        return kernel == "onednn"
    with inference():
        inputs, weight = (
            torch.ones(n, _TIMED_WIDTH, dtype=torch.float32) for n in (rows, _TIMED_WIDTH)
        )
        # Few rows are timed only where many have lost, and there no weight is prepacked.
        laid_out = _prepacked(weight) if rows == _MANY_ROWS else weight
        products = (lambda: _onednn(inputs, laid_out), lambda: functional.linear(inputs, weight))
        times = [
            [timeit.timeit(product, number=1) for product in products] for _ in range(_TIMINGS)
        ]
    onednn, plain = map(min, zip(*times, strict=True))
    return bool(onednn < plain * _PLAIN_MUST_WIN_BY)


def linear(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: Gelu | None = None
) -> Tensor:
    """`inputs @ weight.T + bias`, and then any GELU, by the fastest kernel. For inference only."""
    rows = inputs.shape[:-1].numel()
    if rows and (
        can_prepack(weight)
        or (rows <= _STILL_FEW and _is_served(weight) and uses_onednn(_FEW_ROWS))
    ):
        return _onednn(inputs, weight, bias, gelu)
    outputs = functional.linear(inputs, weight, bias)
    return torch.ops.aten.gelu_(outputs, approximate=gelu) if gelu else outputs


class PackedLinear(nn.Module):
    """An inference-only stand-in for `nn.Linear`, on the faster kernel."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = _prepacked(weight.detach()) if can_prepack(weight) else weight.detach()
        self.bias = None if bias is None else bias.detach().clone()
        self.gelu: Gelu | None = None  # an activation that the layer applies too

    def forward(self, inputs: Tensor) -> Tensor:
        """From (..., in) to (..., out)."""
        return linear(inputs, self.weight, self.bias, self.gelu)


def _is_served(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32


def _prepacked(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    return packed


def _onednn(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: Gelu | None = None
) -> Tensor:
    then: tuple[Any, ...] = ("gelu", [], gelu) if gelu else ("none", [], "")
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, *then)
    return outputs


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
    product = functional.linear if torch.is_autocast_enabled("cpu") else _Product.apply
    result: Tensor = product(inputs, layer.weight, layer.bias)
    return result
