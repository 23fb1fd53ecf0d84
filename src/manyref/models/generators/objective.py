"""The training loss, with each source encoded once for all its references."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from manyref.models.acceleration.linear import speed_up_training
from manyref.models.acceleration.stacks import layers_of
from manyref.models.generators.latent import VAE_MARK, Latent, load_latent
from manyref.models.generators.load import as_generator
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import load_network, load_tokenizer, save_network
from manyref.models.loading.tokenizer import Ids
from manyref.models.store import Models
from manyref.runtime.errors import InputError


class Item(NamedTuple):
    """A source and its references, as token ids."""

    source: Ids
    targets: Sequence[Ids]


class Objective(nn.Module):
    """A network in training, with a latent variable of `size` dimensions if that is not 0."""

    def __init__(self, checkpoint: Checkpoint, device: str, size: int = 0) -> None:
        super().__init__()
        hardware = Hardware(device)
        self.network = load_network(checkpoint, "AutoModelForSeq2SeqLM", hardware)
        speed_up_training(self.network)
        self.latent = load_latent(checkpoint, device)
        if self.latent and self.latent.size != size:
            raise InputError(f"{checkpoint.name} is a VAE. Give --latent {self.latent.size}.")
        if size and not self.latent:
            width = self.network.get_input_embeddings().embedding_dim
            layers = len(layers_of(self.network.get_decoder()))
            self.latent = Latent(width, size, layers).to(device, torch.float32)
        if self.latent:
            setattr(self.network.config, VAE_MARK, True)
        self.model = as_generator(self.network, load_tokenizer(Models(), checkpoint), hardware)

    def forward(self, items: Sequence[Item]) -> tuple[Tensor, Tensor]:
        """The summed negative log-likelihood, and the KL, (pairs, latent dimensions)."""
        targets = [target for item in items for target in item.targets]
        read = self.model.read([item.source for item in items] + (targets if self.latent else []))
        sources = [read[n] for n, item in enumerate(items) for _ in item.targets]
        divergence = read[0].states.new_zeros(len(targets), 0)
        if self.latent:
            posterior = self.latent.posterior(sources, read[len(items) :])
            divergence = torch.distributions.kl_divergence(posterior, self.latent.prior(sources))
            sources = self.latent.shifted(sources, posterior.rsample())
        return -self.model.score(sources, targets).sum(), divergence

    def save(self, folder: Path) -> None:
        """Write a checkpoint that transformers loads too."""
        save_network(self.network, self.model.tokenizer.inner, folder)
        if self.latent:
            self.latent.save(folder)
