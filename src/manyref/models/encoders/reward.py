"""Reward models: classifiers that read a prompt with its reply."""

import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from manyref.data.example import Message
from manyref.models.acceleration.families import stack_for
from manyref.models.acceleration.layers import speed_up
from manyref.models.encoders.encoder import Encoder
from manyref.models.hardware import Hardware
from manyref.models.loading.chats import Chats
from manyref.models.loading.fitting import fitted
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import load_network, load_tokenizer
from manyref.models.loading.tokenizer import Pair
from manyref.models.store import Models, stored
from manyref.runtime.errors import InputError
from manyref.stats.types import Floats


class RewardModel:
    """Reads a chat through its template. Without one, it reads the prompt and the reply as a pair."""

    def __init__(self, models: Models, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._name, self._tokenizer = checkpoint.name, load_tokenizer(models, checkpoint)
        self._network = load_network(checkpoint, "AutoModelForSequenceClassification", hardware)
        if stack_for(self._network.config):  # another kind may read its layers' weights directly
            speed_up(self._network, self._tokenizer, hardware)
        self._encoder = Encoder(self._network.base_model, self._tokenizer, hardware, pack=False)
        self._chats = Chats(self._tokenizer)
        # A decoder's head reads the last token that is not this one.
        self._padding = getattr(self._network.config.get_text_config(), "pad_token_id", None)

    def logits(self, prompts: Sequence[Sequence[Message]], replies: Sequence[str]) -> Floats:
        """The logits, (replies, classes). A reply that needs several windows gets their mean."""
        if self._chats.has_template and not all(prompts):
            raise InputError(
                f"{self._name} scores a reply to a prompt. Give each example a source."
            )
        windows = [
            fitted(
                functools.partial(self._tokens, [message.role for message in prompt]),
                [message.content for message in prompt],
                reply,
                self._encoder.limit,
            )
            for prompt, reply in zip(prompts, replies, strict=True)
        ]
        inputs = [tokens for own in windows for tokens in own]

        def work(batch: list[int]) -> Tensor:
            if self._padding is None:  # it could not tell where a padded sequence ends
                return torch.cat([self._forward([inputs[n]]) for n in batch])
            return self._forward([inputs[n] for n in batch])

        logits = np.empty((len(inputs), self._network.config.num_labels))
        for batch, found in self._encoder.batches(inputs, work, "Reading replies"):
            logits[batch] = found.numpy()
        ends = np.cumsum(list(map(len, windows)))
        return np.array([own.mean(axis=0) for own in np.split(logits, ends[:-1])])

    def _tokens(self, roles: list[str], prompt: Sequence[str], reply: str) -> Pair:
        tokenizer = self._tokenizer
        if self._chats.has_template:
            chat = map(Message, [*roles, "assistant"], [*prompt, reply])
            ids: Sequence[int] = self._chats.conversation(list(chat))
        elif prompt:
            return tokenizer.pair(*tokenizer.encode(["\n".join(prompt), reply]))
        else:
            ids = tokenizer.prefix + tokenizer.encode([reply])[0] + tokenizer.suffix
        return Pair(ids, second=len(ids))  # all of it is the first text

    def _forward(self, batch: list[Pair]) -> Tensor:
        encoder, sequences = self._encoder, [tokens.ids for tokens in batch]
        logits: Tensor = self._network(
            input_ids=encoder.tensor(sequences, self._padding),
            attention_mask=encoder.mask(sequences),
            **({} if self._chats.has_template else encoder.types(batch)),
        ).logits
        return logits.float().cpu()


@stored
def load_reward_model(models: Models, checkpoint: Checkpoint, hardware: Hardware) -> RewardModel:
    """Load a reward model, which is a network with a head for classifying sequences."""
    return RewardModel(models, checkpoint, hardware)
