"""Cross-encoders: networks that read two texts together and give a few logits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from manyref.models.acceleration.linear import prepack
from manyref.models.acceleration.packing import layers_of
from manyref.models.encoders.encoder import Encoder
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import load_network, load_tokenizer
from manyref.models.store import Models, stored
from manyref.stats.types import Floats

# Their heads read the first token alone, and their layers have one `attention.output` step.
_FIRST_TOKEN_ONLY = ("bert", "roberta", "xlm-roberta", "camembert", "electra", "deberta-v2")


class Classifier:
    """Scores pairs of token sequences."""

    def __init__(self, models: Models, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._network = load_network(checkpoint, "AutoModelForSequenceClassification", hardware)
        prepack(self._network)
        kind, tokenizer = self._network.config.model_type, load_tokenizer(models, checkpoint)
        self._encoder = Encoder(
            self._network.base_model, tokenizer, hardware, kind in _FIRST_TOKEN_ONLY
        )
        self._firsts = torch.empty(0)
        if kind in _FIRST_TOKEN_ONLY:
            last: Any = layers_of(self._network.base_model)[-1]
            last.attention.output.register_forward_pre_hook(self._keep_first_tokens)

        # The frame is whatever the tokeniser puts around two texts.
        framed = tokenizer.framed("a", "a")
        self._types = framed.get("token_type_ids")
        before, rest = tokenizer.frame(framed["input_ids"])
        self._frame = before, *tokenizer.frame(rest)
        self.room = self._encoder.limit - sum(map(len, self._frame))  # for both texts together

    def logits(self, pairs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> Floats:
        """A row of logits for each pair, which must fit `room`."""
        before, between, after = self._frame
        sequences = [[*before, *a, *between, *b, *after] for a, b in pairs]

        def work(batch: list[int]) -> Tensor:
            chosen, inputs = [sequences[n] for n in batch], {}
            if self._types:
                seconds = [len(pairs[n][1]) + len(after) for n in batch]
                rows = [
                    [self._types[0]] * (len(s) - k) + [self._types[-1]] * k
                    for s, k in zip(chosen, seconds, strict=True)
                ]
                inputs["token_type_ids"] = self._encoder.tensor(rows, 0)
            self._firsts = torch.tensor([0, *map(len, chosen[:-1])]).cumsum(0)
            logits: Tensor = self._encoder.call(self._network, chosen, **inputs).logits
            return logits.float().cpu()

        result = np.empty((len(pairs), self._network.config.num_labels))
        for batch, logits in self._encoder.batches(sequences, work, "Reading pairs"):
            result[batch] = logits.numpy()
        return result

    def _keep_first_tokens(self, _step: nn.Module, args: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """After the last attention, go on with one token a sequence, as a batch."""
        if self._encoder.packs:
            return tuple(states[0, self._firsts, None] for states in args)
        return tuple(states[:, :1].contiguous() for states in args)


@stored
def load_classifier(models: Models, checkpoint: Checkpoint, hardware: Hardware) -> Classifier:
    """Load a network that has a head for classifying sequences."""
    return Classifier(models, checkpoint, hardware)
