"""Linear layers on oneDNN with prepacked weights: the same fp32 numbers, up to twice as fast."""

import torch
from torch import Tensor, nn


def can_prepack(weight: Tensor) -> bool:
    """Whether oneDNN serves this tensor's device and precision."""
    return (
        weight.device.type == "cpu"
        and weight.dtype == torch.float32
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias` by the fastest kernel here. For inference only."""
    if not can_prepack(weight) or not inputs.numel():
        return nn.functional.linear(inputs, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return result


class PackedLinear(nn.Module):
    """An inference-only stand-in for `nn.Linear`."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = weight.detach()
        self.bias = None if bias is None else bias.detach().clone()
        if can_prepack(weight):
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 1024)

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer."""
        return linear(inputs, self.weight, self.bias)


def prepack(network: nn.Module, keep: nn.Module | None = None) -> None:
    """Replace a network's linear layers, all but `keep`, where oneDNN can serve them."""
    for name, child in network.named_children():
        if type(child) is nn.Linear and child is not keep and can_prepack(child.weight):
            setattr(network, name, PackedLinear(child.weight, child.bias))
        else:
            prepack(child, keep)
