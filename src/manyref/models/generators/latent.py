"""The latent variable of a conditional VAE, and how it reaches the decoder."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.distributions import Normal

from manyref.models.acceleration.packing import layers_of, per_token
from manyref.models.loading.hub import Checkpoint
from manyref.runtime.errors import InputError

FILE = "latent.safetensors"
FORMAT = "1"
_FEATURE_LENGTH = 4.0  # short enough that one step of Adam cannot scramble the Gaussians


class Latent(nn.Module):
    """A prior p(z | source) and a posterior q(z | source, reference), both diagonal Gaussians.

    They read the encoder's mean states. Each decoder layer gets its own projection of z, added to
    all its inputs: a pretrained decoder learns to ignore a z that enters only once.
    """

    def __init__(self, width: int, size: int, layers: int) -> None:
        super().__init__()
        self.size = size
        self.prior_layer = nn.Linear(width, 2 * size)
        self.posterior_layer = nn.Linear(2 * width, 2 * size)
        self.projections = nn.Parameter(torch.randn(size, layers, width) * 0.01)
        with torch.no_grad():
            for weights in (*self.prior_layer.parameters(), *self.posterior_layer.parameters()):
                weights.zero_()
            # A posterior that starts informative and narrow gives the decoder a reason to read z.
            self.posterior_layer.weight[:size, :width].normal_(std=1 / _FEATURE_LENGTH)
            self.posterior_layer.bias[size:] = -1.5

    def project(self, z: Tensor) -> Tensor:
        """(rows, size) to each row's shift for each layer, (rows, layers, width)."""
        return torch.einsum("rs,slw->rlw", z, self.projections)

    def prior(self, sources: Sequence[Tensor]) -> Normal:
        """One row for each source's states."""
        return _gaussian(self.prior_layer(_normed(_means(sources))))

    def posterior(self, sources: Sequence[Tensor], references: Sequence[Tensor]) -> Normal:
        """One row for each pair."""
        given = _means(sources)
        features = torch.cat([_normed(_means(references) - given), _normed(given)], dim=1)
        return _gaussian(self.posterior_layer(features))

    def save(self, folder: Path) -> None:
        """Write the weights beside a network's."""
        save_file(self.state_dict(), folder / FILE, metadata={"manyref_format": FORMAT})


def _means(states: Sequence[Tensor]) -> Tensor:
    return torch.stack([sequence.float().mean(0) for sequence in states])


def _normed(features: Tensor) -> Tensor:
    return nn.functional.normalize(features) * _FEATURE_LENGTH


def _gaussian(parameters: Tensor) -> Normal:
    mean, log_scale = parameters.float().chunk(2, dim=1)
    return Normal(mean, log_scale.clamp(-6, 3).exp(), validate_args=False)


def has_latent(checkpoint: Checkpoint) -> bool:
    """Whether a checkpoint is a VAE."""
    return (checkpoint.path / FILE).is_file()


def load_latent(checkpoint: Checkpoint, device: str) -> Latent | None:
    """A VAE checkpoint's latent variable, or None for a plain checkpoint."""
    if not has_latent(checkpoint):
        return None
    with safe_open(checkpoint.path / FILE, "pt") as file:
        if (file.metadata() or {}).get("manyref_format") != FORMAT:
            raise InputError(
                f"{checkpoint.name} was written by a newer manyref. Upgrade to read it."
            )
        state = {key: file.get_tensor(key) for key in list(file.keys())}
    size, layers, width = state["projections"].shape
    latent = Latent(width, size, layers)
    latent.load_state_dict(state)
    return latent.to(device)


_shift: ContextVar[Tensor | None] = ContextVar("shift", default=None)


@contextmanager
def shifted(shift: Tensor | None) -> Iterator[None]:
    """In this block, add `shift[i, n]` to every input of layer n in the decoder's sequence i."""
    token = _shift.set(shift)
    try:
        yield
    finally:
        _shift.reset(token)


def enable_shift(decoder: nn.Module) -> None:
    """Make a decoder follow `shifted`, after any packing."""
    for number, layer in enumerate(layers_of(decoder)):
        layer.register_forward_pre_hook(functools.partial(_add_shift, number))


def _add_shift(number: int, _layer: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    if (shift := _shift.get()) is None:
        return None
    return (args[0] + per_token(shift[:, number].to(args[0].dtype)), *args[1:])
