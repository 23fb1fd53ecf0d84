"""A conditional VAE: any sequence-to-sequence generator, with a shift from z on each source."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from manyref.models.generators.base import Generator, Source
from manyref.models.generators.latent import Latent
from manyref.models.generators.strategy import Draws, Strategy
from manyref.models.loading.tokenizer import Ids


class Vae(Generator):
    """Wraps a generator. z is the prior's mean, but the strategy `vae` draws one for each output."""

    def __init__(self, inner: Generator, latent: Latent) -> None:
        super().__init__(inner.network, inner.tokenizer, inner.hardware)
        self.inner, self.latent, self.padded = inner, latent, inner.padded

    def read(self, sources: Sequence[Ids]) -> list[Source]:
        """Read the sources, and give each the shift from its prior's mean."""
        read = self.inner.read(sources)
        return self.latent.shifted(read, self.latent.prior(read).loc)

    def score(self, sources: Sequence[Source], targets: Sequence[Ids]) -> Tensor:
        """Score with the inner generator, which applies each source's shift."""
        return self.inner.score(sources, targets)

    def search(
        self, sources: Sequence[Source], draws: Sequence[Draws], strategy: Strategy, steps: int
    ) -> list[list[int]]:
        """Search with the inner generator. For `vae`, each output first gets a z of its own."""
        if strategy.name != "vae":
            return self.inner.search(sources, draws, strategy, steps)
        owners = np.repeat(np.arange(len(sources)), [len(some.numbers) for some in draws])
        each = [Draws(seed, range(n, n + 1)) for seed, numbers in draws for n in numbers]
        noise = [
            np.random.default_rng([seed, *number]).standard_normal(self.latent.size)
            for seed, number in each
        ]
        prior = self.latent.prior(sources)
        mean, scale = (side[torch.from_numpy(owners)] for side in (prior.loc, prior.scale))
        z = mean + strategy.settings["temperature"] * scale * mean.new_tensor(np.array(noise))
        drawn = self.latent.shifted([sources[n] for n in owners.tolist()], z)
        return self.inner.search(drawn, each, strategy, steps)
