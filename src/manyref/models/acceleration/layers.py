"""Giving a loaded network the fastest layers that its precision allows."""

from collections import Counter
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from manyref.models.acceleration.int8 import Int8Linear, can_quantise, quantise
from manyref.models.acceleration.linear import Gelu, PackedLinear, can_prepack, release
from manyref.models.hardware import Hardware
from manyref.models.loading.tokenizer import Tokenizer

# What transformers calls a feed-forward block's first layer, and the activation after it.
_FEED_FORWARD = {
    "dense": "intermediate_act_fn",
    "fc1": "activation_fn",
    "lin1": "activation",
    "wi_0": "act",
}
_GELUS: dict[str, Gelu] = {"GELUActivation": "none", "NewGELUActivation": "tanh"}  # by class name


def speed_up(
    network: nn.Module, tokenizer: Tokenizer, hardware: Hardware, keep: nn.Module | None = None
) -> None:
    """Replace a network's linear layers, except `keep`, by faster ones that cannot be trained."""
    layers: set[Any] = {m for m in network.modules() if type(m) is nn.Linear and m is not keep}
    users = Counter(w.data_ptr() for _, w in network.named_parameters(remove_duplicate=False))
    tied = {layer for layer in layers if users[layer.weight.data_ptr()] > 1}
    rounding = set(filter(can_quantise, layers - tied)) if hardware.precision == "int8" else set()
    if hardware.dtype == torch.float32 and next(network.parameters()).dtype == torch.float16:
        _widen(network, but=rounding)
    if rounding:
        quantise(network, tokenizer, rounding)
    if hardware.device == "cpu" and hardware.dtype == torch.float32:
        _prepack(network, layers, tied)
        _fuse_gelus(network)


def _widen(network: Any, but: set[nn.Module]) -> None:
    """Convert a network in fp16 to fp32, except for the layers in `but`.

    The large table of token embeddings stays in fp16, and only the rows that are looked up are
    converted.
    """
    table = network.get_input_embeddings().weight
    for module in set(network.modules()) - but:
        for weight in module.parameters(recurse=False):
            if weight is table:
                module.register_forward_hook(lambda _module, _ids, rows: rows.float())
            else:
                weight.data = weight.data.float()


def _prepack(network: nn.Module, layers: set[Any], tied: set[Any]) -> None:
    """Put these layers, and GPT-2's, on the fastest kernel."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is Conv1D and can_prepack(child.weight):  # it is stored transposed
                setattr(parent, name, PackedLinear(child.weight.T.contiguous(), child.bias))
            elif isinstance(child, nn.Linear) and child in layers:
                setattr(parent, name, PackedLinear(child.weight, child.bias))
                if child not in tied and can_prepack(child.weight):  # so it has been copied
                    release(child.weight)


def _fuse_gelus(network: nn.Module) -> None:
    """Let each replaced layer apply the GELU that follows it, which saves a pass over memory."""
    for parent in list(network.modules()):
        layers = {
            name: child
            for name, child in parent.named_children()
            if isinstance(child, PackedLinear | Int8Linear)
        }
        for name, layer in layers.items():
            activation = _FEED_FORWARD.get(name, "")
            gelu = _GELUS.get(type(getattr(parent, activation, None)).__name__)
            # A third layer is a gate, and only T5's is known to follow its activation.
            if gelu and (len(layers) <= 2 or name == "wi_0"):
                layer.gelu = gelu
                setattr(parent, activation, nn.Identity())
