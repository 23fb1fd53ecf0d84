"""The training loss, with each source encoded once for all its references."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from manyref.models.acceleration.linear import speed_up_training
from manyref.models.acceleration.packing import layers_of
from manyref.models.generators.latent import Latent, load_latent, shifted
from manyref.models.generators.seq2seq import Ids, Seq2Seq
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import load_network, load_tokenizer, save_network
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
            self.latent = Latent(width, size, len(layers_of(self.network.get_decoder()))).to(device)
        self.model = Seq2Seq(
            self.network, load_tokenizer(Models(), checkpoint), hardware, self.latent
        )

    def forward(self, items: Sequence[Item]) -> tuple[Tensor, Tensor]:
        """The summed negative log-likelihood, and the KL of each pair in each latent dimension."""
        model = self.model
        owners = [n for n, item in enumerate(items) for _ in item.targets]
        targets = [target for item in items for target in item.targets]
        encoded = [item.source for item in items] + (targets if self.latent else [])
        states = model.encoder.forward(encoded).split(list(map(len, encoded)))
        sources, divergence, shift = (
            states[: len(items)],
            states[0].new_zeros(len(targets), 0),
            None,
        )
        if self.latent:
            given = [sources[n] for n in owners]
            posterior = self.latent.posterior(given, states[len(items) :])
            divergence = torch.distributions.kl_divergence(posterior, self.latent.prior(given))
            shift = self.latent.project(posterior.rsample())
        with shifted(shift):
            if model.encoder.packs:
                decoded, positions = model.decode(sources, owners, targets, share=not self.latent)
                logits = self.network.get_output_embeddings()(decoded) + getattr(
                    self.network, "final_logits_bias", 0
                )
            else:
                logits = model.plain_logits(sources, owners, targets)
                positions = torch.arange(len(logits), device=logits.device)
        tokens = torch.tensor(
            [token for target in targets for token in target], device=logits.device
        )
        return -logits.float().log_softmax(1)[positions, tokens].sum(), divergence

    def save(self, folder: Path) -> None:
        """Write a checkpoint that transformers loads too."""
        save_network(self.network, self.model.encoder.tokenizer.inner, folder)
        if self.latent:
            self.latent.save(folder)
