"""A decoder's output layer, for inference."""

from typing import Any

import torch
from torch import Tensor

from manyref.models.acceleration.linear import PackedLinear


class Head:
    """The output layer. It works on slabs of the vocabulary, so that scoring needs little memory."""

    def __init__(self, network: Any) -> None:
        layer = network.get_output_embeddings()
        self._weight: Tensor = layer.weight.detach()
        biases = (layer.bias, getattr(network, "final_logits_bias", None))
        self._bias = self._weight.new_zeros(len(self._weight))
        for bias in (bias for bias in biases if bias is not None):
            self._bias += bias.detach().flatten()
        width = 1024 if self._weight.device.type == "cpu" else 8192
        slabs = zip(self._weight.split(width), self._bias.split(width), strict=True)
        self._slabs = [PackedLinear(weight, bias) for weight, bias in slabs]

    def log_probs(self, states: Tensor, positions: Tensor, tokens: Tensor) -> Tensor:
        """The log-probability of `tokens[k]` after `states[positions[k]]`; states are (rows, width)."""
        totals = torch.stack([_log_sum_exp(slab(states)) for slab in self._slabs]).logsumexp(0)
        chosen = (states[positions].float() * self._weight[tokens].float()).sum(1)
        log_probs: Tensor = chosen + self._bias[tokens] - totals[positions]
        return log_probs

    def logits(self, states: Tensor) -> Tensor:
        """From a few states, (rows, width), to every logit in fp32, (rows, vocabulary)."""
        return torch.cat([slab(states) for slab in self._slabs], dim=1).float()


def _log_sum_exp(logits: Tensor) -> Tensor:
    top = logits.amax(1, keepdim=True)
    return logits.sub_(top).exp_().sum(1, dtype=torch.float32).log_() + top[:, 0]
