"""Running a decoder one token at a time, with one copy of each source for all its rows."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from manyref.models.acceleration.attention import pad
from manyref.models.acceleration.head import Head
from manyref.models.acceleration.packing import Packing, as_row
from manyref.models.acceleration.stacks import Stack
from manyref.models.generators.sources import Sources
from manyref.models.hardware import Hardware
from manyref.stats.types import Ints

_FIRST_ROOM = 16  # tokens per row; the room doubles whenever it is full
_LEAST_LIVE = 0.75  # the share of its sources still in use below which a batch drops the others


class Stepper(ABC):
    """The state of one search: its live rows, and their keys and values.

    Each row has a slot in the cache and keeps it, so only a row that splits is copied.
    """

    def __init__(
        self, stack: Stack, head: Head, hardware: Hardware, sources: Sources, rows: int, steps: int
    ) -> None:
        self.head, self.hardware, self._device = head, hardware, hardware.device
        self._stack, self._sources, self._most_rows, self._steps = stack, sources, rows, steps
        self.origins = np.arange(len(sources.rows))  # per row, which of `sources.rows` it continues
        self._slots = self.origins
        self._length = 0
        self._own: Tensor | None = None  # (layers, 2, slots, heads, room, width)
        self._held = np.arange(len(sources.lengths))  # the sources that `_given` holds
        self._given: dict[int, Tensor] = {}  # by layer, (2, held, heads, longest, width)
        self._padded = pad(sources.spans, -1)  # (held, longest) positions in `sources.states`

    def step(self, tokens: Ints, parents: Ints) -> Tensor:
        """The states, (rows, width), after `tokens[i]` extends row `parents[i]` of the last step."""
        self._assign_slots(parents)
        self.origins = self.origins[parents]
        by_slot = np.argsort(self._slots)
        self._arrange(self._sources.owners[self.origins[by_slot]])
        states = self._forward(as_row(tokens[by_slot], self._device), self.origins[by_slot])
        self._length += 1
        return states.index_select(0, self._index(self._slots))

    @abstractmethod
    def _forward(self, ids: Tensor, origins: Ints) -> Tensor:
        """Run the decoder on the newest token of each slot."""

    def _assign_slots(self, parents: Ints) -> None:
        """Give each row its parent's slot, or else a free slot with a copy of the parent's cache."""
        inherited = self._slots[parents]
        keeps = np.zeros(len(parents), dtype=np.bool_)
        keeps[np.unique(inherited, return_index=True)[1]] = True
        keeps &= inherited < len(parents)
        self._slots = inherited.copy()
        self._slots[~keeps] = free = np.setdiff1d(np.arange(len(parents)), inherited[keeps])
        if self._own is None:
            return
        filled = self._own[..., : self._length, :]
        for slot, parent in zip(free.tolist(), inherited[~keeps].tolist(), strict=True):
            filled[:, :, slot] = filled[:, :, parent]
        if self._length == self._own.shape[4]:
            room = min(2 * self._length, self._steps)
            self._own = filled.new_empty(*filled.shape[:4], room, filled.shape[5])
            self._own[:, :, : len(parents), :, : self._length] = filled[:, :, : len(parents)]

    def _arrange(self, owners: Ints) -> None:
        """Lay the slots out in a grid with one line per source, so that a line shares its source."""
        live = np.unique(owners)
        if len(live) < _LEAST_LIVE * len(self._held):
            kept = np.searchsorted(self._held, live)
            index = self._index(kept)
            self._given = {n: given.index_select(1, index) for n, given in self._given.items()}
            self._held, self._padded = live, self._padded[kept]
        lines = np.searchsorted(self._held, owners)
        order = np.argsort(lines, kind="stable")
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - np.searchsorted(lines[order], lines[order])
        grid = np.zeros((len(self._held), ranks.max() + 1), dtype=np.int64)
        grid[lines, ranks] = np.arange(len(owners))
        self._grid, self._lines = self._index(grid), lines
        self._cells = self._index(lines), self._index(ranks)

    def _to_grid(self, values: Tensor) -> Tensor:
        """From (slots, heads, queries, width) to (held, heads, its slots x queries, width)."""
        return values[self._grid].transpose(1, 2).flatten(2, 3)

    def _from_grid(self, values: Tensor) -> Tensor:
        """The reverse of `_to_grid`."""
        by_slot: Tensor = values.unflatten(2, (self._grid.shape[1], -1)).transpose(1, 2)
        return by_slot[self._cells]

    def _hold(self, layer: int, states: Tensor) -> None:
        """Keep a layer's keys and values of the sources, given as (tokens, 2, heads, width)."""
        padded = states.index_select(0, self._index(self._padded.clip(0).ravel()))
        padded = padded.unflatten(0, self._padded.shape)
        self._given[layer] = padded.permute(2, 0, 3, 1, 4).contiguous()

    def _append(self, layer: int, key: Tensor, value: Tensor) -> Tensor:
        """Store the newest keys and values, each (1, heads, slots, width).

        It returns all the keys and values so far, (2, slots, heads, length, width).
        """
        _, heads, slots, width = key.shape
        if self._own is None:
            layers = len(self._stack.layers)
            self._own = key.new_empty(layers, 2, self._most_rows, heads, _FIRST_ROOM, width)
        own = self._own[layer, :, :slots, :, : self._length + 1]
        own[:, :, :, -1] = torch.cat([key, value]).transpose(1, 2)
        return own

    def _index(self, values: Ints) -> Tensor:
        return torch.from_numpy(values).to(self._device)


class Seq2SeqStepper(Stepper):
    """A row attends to its own tokens, and in a separate step to its source."""

    def _forward(self, ids: Tensor, origins: Ints) -> Tensor:
        if not self._length:
            self._bias = self._stack.bias(self._steps)
        self._real = self._index(self._padded)[:, None, None] >= 0
        # The sources' keys and values are made once. Later, one token only satisfies the layers.
        sources = self._sources.states[None, :1] if self._length else self._sources.states[None]
        packing = Packing(ids, torch.full_like(ids, self._length), self._within, self._across)
        return self._stack(packing, sources, self._sources.shift(origins))

    def _within(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, *_: Any
    ) -> Tensor:
        keys, values = self._append(layer, key, value)
        now = self._length
        bias = self._bias[None, :, now, None, : now + 1] if isinstance(self._bias, Tensor) else None
        attended = nn.functional.scaled_dot_product_attention(
            query.transpose(0, 2), keys, values, bias, scale=scale
        )
        return attended[None, :, :, 0]

    def _across(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, *_: Any
    ) -> Tensor:
        if not self._length:
            self._hold(layer, torch.cat([key, value]).permute(2, 0, 1, 3))
        keys, values = self._given[layer]
        attended = nn.functional.scaled_dot_product_attention(
            self._to_grid(query.transpose(0, 2)), keys, values, self._real, scale=scale
        )
        return self._from_grid(attended)[None, :, :, 0]


class CausalStepper(Stepper):
    """A row attends to its prompt and its own tokens, under one softmax."""

    def _forward(self, ids: Tensor, origins: Ints) -> Tensor:
        if not self._length:
            for layer, states in enumerate(self._sources.states.unbind(1)):
                self._hold(layer, states)
        self._places = self._sources.lengths[self._sources.owners[origins]] + self._length
        self._hidden: dict[int | None, Tensor] = {}  # by window
        return self._stack(Packing(ids, as_row(self._places, self._device), self._within))

    def _within(
        self,
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float,
        _dropout: float,
        window: int | None,
    ) -> Tensor:
        keys, values = self._append(layer, key, value)
        prompt_keys, prompt_values = self._given[layer]
        # (slots, key heads, the query heads of each, width)
        asking = (query[0] * scale).transpose(0, 1).unflatten(1, (key.shape[1], -1))
        of_prompt = self._from_grid(self._to_grid(asking) @ prompt_keys.mT)
        scores = torch.cat([of_prompt, asking @ keys.mT], dim=3)
        weights = scores.masked_fill_(self._hidden_keys(window), -torch.inf).softmax(3)
        of_prompt, of_own = weights.split([prompt_keys.shape[2], keys.shape[2]], dim=3)
        attended: Tensor = of_own @ values
        attended += self._from_grid(self._to_grid(of_prompt) @ prompt_values)
        return attended.flatten(1, 2)[None]

    def _hidden_keys(self, window: int | None) -> Tensor:
        """The keys that are padding or beyond a sliding window, (slots, 1, 1, all the keys)."""
        if window not in self._hidden:
            padding = self._padded[self._lines] < 0
            hidden = np.pad(padding, ((0, 0), (0, self._length + 1)))
            if window:
                first_seen = self._places[:, None] - window + 1
                hidden |= (~hidden).cumsum(1) - 1 < first_seen
            self._hidden[window] = torch.from_numpy(hidden).to(self._device)[:, None, None]
        return self._hidden[window]
