"""Cross-encoders: networks that read two texts together and give a few logits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from manyref.models.acceleration.layers import speed_up
from manyref.models.acceleration.packing import Packing
from manyref.models.acceleration.relative import DebertaStack
from manyref.models.acceleration.stacks import BertStack
from manyref.models.encoders.encoder import Encoder
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import load_network, load_tokenizer
from manyref.models.loading.tokenizer import Pair
from manyref.models.store import Models, stored
from manyref.stats.types import Floats

# These kinds can run packed, and their heads read the first token alone.
_FIRST_TOKEN_ONLY = ("bert", "roberta", "xlm-roberta", "camembert", "electra", "deberta-v2")


class Classifier:
    """Scores pairs of token sequences."""

    def __init__(self, models: Models, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._network = load_network(
            checkpoint, "AutoModelForSequenceClassification", hardware, as_stored=True
        )
        kind, tokenizer = self._network.config.model_type, load_tokenizer(models, checkpoint)
        speed_up(self._network, tokenizer, hardware)
        self._encoder = Encoder(
            self._network.base_model, tokenizer, hardware, kind in _FIRST_TOKEN_ONLY
        )
        if isinstance(self._encoder.stack, BertStack):
            layers = self._encoder.stack.layers
            layers[-1] = _FirstTokens(layers[-1])
        # The most tokens of both texts together.
        self.room = self._encoder.limit - len(tokenizer.pair([], []))

    def logits(self, pairs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> Floats:
        """Return each pair's logits, (pairs, labels). A pair may have at most `room` tokens."""
        framed = [self._encoder.tokenizer.pair(*pair) for pair in pairs]

        def work(batch: list[int]) -> Tensor:
            logits: Tensor = self._forward([framed[n] for n in batch])
            return logits.float().cpu()

        result = np.empty((len(pairs), self._network.config.num_labels))
        for batch, logits in self._encoder.batches(framed, work, "Reading pairs"):
            result[batch] = logits.numpy()
        return result

    def second_text_states(
        self, pairs: Sequence[tuple[Sequence[int], Sequence[int]]], depth: int
    ) -> Floats:
        """Return the mean state of each pair's second text after `depth` layers, (pairs, width).

        The layers above are not run. Only DeBERTa can do this.
        """
        encoder, stack = self._encoder, self._encoder.stack
        assert isinstance(stack, DebertaStack)
        framed = [encoder.tokenizer.pair(*pair) for pair in pairs]

        def forward(batch: Sequence[Sequence[int]]) -> Tensor:
            return stack.run(encoder.packing(batch), depth=depth)[0]

        means = np.empty((len(pairs), self._network.config.hidden_size))
        for n, states in encoder.each([pair.ids for pair in framed], forward, "Reading pairs"):
            means[n] = states[framed[n].second :].mean(dim=0).cpu().numpy()
        return means

    def _forward(self, pairs: list[Pair]) -> Any:
        network, encoder, sequences = self._network, self._encoder, [pair.ids for pair in pairs]
        inputs = encoder.types(pairs)
        if isinstance(encoder.stack, DebertaStack):
            firsts = encoder.stack.run(
                encoder.packing(sequences), inputs.get("token_type_ids"), firsts=True
            )
            return network.classifier(network.pooler(firsts.transpose(0, 1)))
        if isinstance(encoder.stack, BertStack):
            return network(**encoder.stack.inputs(encoder.packing(sequences)), **inputs).logits
        ids, mask = encoder.tensor(sequences), encoder.mask(sequences)
        return network(input_ids=ids, attention_mask=mask, **inputs).logits


class _FirstTokens(nn.Module):
    """Wraps a network's last layer, so that it finishes only the first token of each sequence."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, states: Tensor, *_masks: Any, packing: Packing, **_unused: Any) -> Any:
        """From a packed row, (1, tokens, width), to a batch, (sequences, 1, width)."""
        attention, firsts = self.layer.attention, packing.places == 0
        attended = attention.self(states, packing=packing)[0]
        kept = attention.output(attended[firsts][:, None], states[firsts][:, None])
        return self.layer.feed_forward_chunk(kept)


@stored
def load_classifier(models: Models, checkpoint: Checkpoint, hardware: Hardware) -> Classifier:
    """Load a network that has a head for classifying sequences."""
    return Classifier(models, checkpoint, hardware)
