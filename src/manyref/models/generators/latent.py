"""The latent variable of a conditional VAE."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.distributions import Normal

from manyref.models.generators.base import Source
from manyref.models.guest import loading
from manyref.models.loading.downloads import LATENT, Unlisted
from manyref.models.loading.hub import Checkpoint
from manyref.runtime.errors import InputError
from manyref.runtime.progress import log

FORMAT = "1"
VAE_MARK = "manyref_vae"  # in config.json, so that a copy without its latent variable is noticed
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

    def shifted(self, sources: Sequence[Source], z: Tensor) -> list[Source]:
        """Give each source the shift of the decoder's inputs that its z, (sources, size), causes."""
        shifts = torch.einsum("rs,slw->rlw", z, self.projections)
        return [replace(s, shift=shift) for s, shift in zip(sources, shifts, strict=True)]

    def prior(self, sources: Sequence[Source]) -> Normal:
        """p(z | source), with the shape (sources, size)."""
        return _gaussian(self.prior_layer(_normed(_means(sources))))

    def posterior(self, sources: Sequence[Source], references: Sequence[Source]) -> Normal:
        """q(z | source, reference), with the shape (pairs, size)."""
        given = _means(sources)
        features = torch.cat([_normed(_means(references) - given), _normed(given)], dim=1)
        return _gaussian(self.posterior_layer(features))

    def save(self, folder: Path) -> None:
        """Write the weights beside a network's."""
        save_file(self.state_dict(), folder / LATENT, metadata={"manyref_format": FORMAT})


def _means(sources: Sequence[Source]) -> Tensor:
    return torch.stack([source.states.float().mean(0) for source in sources])


def _normed(features: Tensor) -> Tensor:
    return nn.functional.normalize(features) * _FEATURE_LENGTH


def _gaussian(parameters: Tensor) -> Normal:
    mean, log_scale = parameters.float().chunk(2, dim=1)
    return Normal(mean, log_scale.clamp(-6, 3).exp(), validate_args=False)


def has_latent(checkpoint: Checkpoint) -> bool:
    """Whether a checkpoint is a VAE."""
    if checkpoint.on_hub and not (
        checkpoint.is_recent and checkpoint.config.get("is_encoder_decoder")
    ):
        return False  # manyref cannot have trained it, so the hub need not be asked
    try:
        return checkpoint.file(LATENT) is not None
    except Unlisted:
        if checkpoint.config.get(VAE_MARK):
            raise
        log.warning(
            "The hub cannot be reached, so %s runs as the cache has it: not as a VAE.",
            checkpoint.name,
        )
        return False


def load_latent(checkpoint: Checkpoint, device: str) -> Latent | None:
    """A VAE checkpoint's latent variable, or None for a plain checkpoint."""
    if not has_latent(checkpoint):
        return None
    with safe_open(checkpoint.path / LATENT, "pt") as file:
        if (file.metadata() or {}).get("manyref_format") != FORMAT:
            raise InputError(
                f"{checkpoint.name} was written by a newer manyref. Upgrade to read it."
            )
        state = {key: file.get_tensor(key) for key in list(file.keys())}
    size, layers, width = state["projections"].shape
    with loading():
        latent = Latent(width, size, layers)
    latent.load_state_dict(state)
    return latent.to(device, torch.float32)
