"""The protocol of a model that writes outputs: a local one, or one behind a server."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Protocol

from manyref.data.example import Example, Message
from manyref.models.generators.strategy import Output, Strategy

Written = Iterator[tuple[int, list[Output]]]  # examples' numbers, each with some of its outputs


class Writer(Protocol):
    """What `generate` needs of a model."""

    @property
    def identity(self) -> object:
        """All that its outputs depend on, besides an example and a strategy."""

    def settings(self, strategy: Strategy) -> dict[str, float]:
        """The temperature and top_p that it uses for a strategy, as far as they are known."""

    def check(self, examples: Sequence[Example], strategy: Strategy) -> None:
        """Refuse what it could not write, before any work."""

    def write(
        self, examples: Sequence[Example], strategy: Strategy, have: Sequence[int]
    ) -> Written:
        """Yield outputs as they are done, until example n has k with the `have[n]` before."""


def messages_of(example: Example) -> tuple[Message, ...]:
    """An example's chat, or its source as a user's message."""
    return example.messages or (Message("user", example.source or ""),)


def seed_of(example: Example, *seeds: int) -> int:
    """A 64-bit seed that follows from an example's id and source, and not from its neighbours."""
    content = ascii((*seeds, example.id, example.source)).encode()
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())
