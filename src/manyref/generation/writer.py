"""The protocol of a model that writes outputs: a local one, or one behind a server."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Protocol

from manyref.data.example import Example, Message
from manyref.models.generators.strategy import Output, Strategy

Written = Iterator[tuple[int, list[Output]]]  # an example's position, with some of its outputs


class Writer(Protocol):
    """What `generate` needs of a model."""

    @property
    def identity(self) -> object:
        """Everything that the model's outputs depend on, besides the example and the strategy."""

    def settings(self, strategy: Strategy) -> dict[str, float]:
        """Return the temperature and top_p that the model uses for a strategy, as far as they are known."""

    def check(self, examples: Sequence[Example], strategy: Strategy) -> None:
        """Refuse, before any work, the examples or the strategy if the model cannot handle them."""

    def write(
        self, examples: Sequence[Example], strategy: Strategy, have: Sequence[int]
    ) -> Written:
        """Yield outputs as they are done, until each example has k. Example n already has `have[n]`."""


def messages_of(example: Example) -> tuple[Message, ...]:
    """Return an example's chat, or its source as a user's message."""
    return example.messages or (Message("user", example.source or ""),)


def seed_of(example: Example, *seeds: int) -> int:
    """Derive a 64-bit seed from an example's id and source, so that it does not depend on other examples."""
    content = ascii((*seeds, example.id, example.source)).encode()
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())
