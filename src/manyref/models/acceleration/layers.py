"""Giving a loaded network the fastest linear layers that its precision allows."""

from torch import nn

from manyref.models.acceleration.linear import prepack
from manyref.models.hardware import Hardware
from manyref.models.loading.tokenizer import Tokenizer


def speed_up(
    network: nn.Module, tokenizer: Tokenizer, hardware: Hardware, keep: nn.Module | None = None
) -> None:
    """Replace a network's linear layers, all but `keep`. It then serves for inference only."""
    if hardware.precision == "int8":
        from manyref.models.acceleration.int8 import quantise

        quantise(network, tokenizer, keep)
    prepack(network, keep)
