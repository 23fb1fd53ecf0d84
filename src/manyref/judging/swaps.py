"""Noticing that a server has put another model behind a name, so that old verdicts are not reused.

There are two signs, and neither costs a call to the model. One is the model's *card*, its entry in
the server's list of models, which holds its path, size or date. The other is the name in each reply,
which for an alias such as "gpt-4o" is that of the current version.
"""

import json
import time
import zlib
from typing import Any

from manyref.models.server import ChatServer, ServerError
from manyref.runtime import cache

# These fields of a card, and its date, identify the model. Others, such as a price, may change.
_IDENTIFYING = ("id", "root", "parent", "meta")
_DAY = 86_400  # seconds
_TICK = 1.1  # seconds, after which a clock that counts whole seconds has moved on


class SwapWatch:
    """Gives the model behind one name a `revision`, which changes when the model does."""

    def __init__(self, url: str, model: str) -> None:
        self._url, self._model = url, model
        # vLLM and llama.cpp give the present time as a model's date. None means not yet tested.
        self._date_is_clock: bool | None = None
        self._card = 0  # a checksum
        self._swaps = 0  # how often the name in the replies has changed under this card
        self._earlier_names: list[int] = []  # checksums of the names in earlier runs' replies
        self._names: set[int] = set()

    @property
    def revision(self) -> tuple[int, int]:
        """What a cached verdict must have in its key."""
        return self._card, self._swaps

    def look(self, server: ChatServer) -> None:
        """Read the card before a run. If the server gives none now, the last one still holds."""
        key = cache.key_of(("card", self._url, self._model))
        if (card := self._steady_card(server)) is not None:
            self._card = _checksum(card)
            cache.store({key: [self._card]})
        else:
            self._card = int(cache.lookup([key]).get(key, [0])[0])
        record = cache.lookup([self._names_key]).get(self._names_key, [0])
        self._swaps, *self._earlier_names = map(int, record)
        self._names = set(self._earlier_names)

    def check(self, name: str) -> None:
        """Record the model's name that a reply gave. Stop if the cached verdicts came from another."""
        if not name or _checksum(name) in self._names:
            return
        if self._earlier_names:
            cache.store({self._names_key: [self._swaps + 1]})
            raise ServerError(
                f"{self._url} now answers for {self._model} with another model, {name!r:.80}, than "
                "the one that gave the cached verdicts. Run again, and they will be asked anew."
            )
        self._names.add(_checksum(name))
        cache.store({self._names_key: [self._swaps, *self._names]})

    @property
    def _names_key(self) -> bytes:
        return cache.key_of(("names", self._url, self._model, self._card))

    def _steady_card(self, server: ChatServer) -> dict[str, Any] | None:
        """The fields of the card that change only when the model does."""
        if (card := server.card()) is None:
            return None
        date = card.get("created")
        if self._date_is_clock is None and isinstance(date, int) and abs(time.time() - date) < _DAY:
            time.sleep(_TICK)
            self._date_is_clock = (server.card() or card).get("created") != date
        kept = _IDENTIFYING if self._date_is_clock else (*_IDENTIFYING, "created")
        return {field: card.get(field) for field in kept}


def _checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
