"""Running transformers' own layers on real tokens only.

A network embeds a padded batch as usual. A hook on its first layer then keeps just the tokens
that a `Packing` lists, as one long row, and a registered attention function keeps the sequences
in that row apart. Decoder sequences may share the tokens of a common prefix, and the keys and
values of their source.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from manyref.stats.types import Ints

ATTENTION = "manyref_packed"

# Architectures that add positions before the first layer, and mix tokens by attention alone.
PACKABLE = frozenset(
    "bert roberta xlm-roberta camembert electra distilbert "
    "bart mbart marian pegasus m2m_100".split()
)


def pad(rows: Sequence[Sequence[int] | Ints], value: int) -> Ints:
    """Rows of integers as one array, filled on the right."""
    padded = np.full((len(rows), max(map(len, rows))), value, dtype=np.int64)
    for number, row in enumerate(rows):
        padded[number, : len(row)] = row
    return padded


def spans(lengths: Sequence[int]) -> list[Ints]:
    """The positions that consecutive sequences take in a packed row."""
    return np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])


class _Block:
    """Sequences of about one length, read from the packed row as a padded batch."""

    def __init__(self, positions: Sequence[Ints], device: str) -> None:
        self.positions = padded = pad(positions, -1)
        flat = padded.ravel()
        self._index: slice | Tensor = slice(int(flat[0]), int(flat[0]) + len(flat))
        if (flat != np.arange(flat[0], flat[0] + len(flat))).any():
            self._index = torch.from_numpy(flat.clip(0)).to(device)
        self.mask = (
            torch.from_numpy(padded >= 0)[:, None, None].to(device) if flat.min() < 0 else None
        )

    def read(self, states: Tensor) -> Tensor:
        """(1, heads, tokens, width) to (sequences, heads, length, width)."""
        rows = states[0].transpose(0, 1)
        rows = (
            rows[self._index]
            if isinstance(self._index, slice)
            else rows.index_select(0, self._index)
        )
        return torch.unflatten(rows, 0, self.positions.shape).transpose(1, 2)


class Attention:
    """Who attends to whom: the tokens at `queries[i]` to those at `keys[i]`."""

    def __init__(
        self, queries: Sequence[Ints], keys: Sequence[Ints], device: str, causal: bool = False
    ) -> None:
        self._causal = causal
        self._blocks = []
        for members in _similar(queries, keys, slack=32 if device == "cpu" else 16384):
            asking = _Block([queries[n] for n in members], device)
            asked = asking if keys is queries else _Block([keys[n] for n in members], device)
            self._blocks.append((asking, asked))
        computed = np.concatenate([block.positions.ravel() for block, _ in self._blocks])
        tokens, first = np.unique(computed, return_index=True)
        in_order = np.array_equal(computed, np.arange(len(computed)))
        self._order = None if in_order else torch.from_numpy(first[tokens >= 0]).to(device)

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, dropout: float
    ) -> Tensor:
        """Attend, giving (1, tokens, heads, width)."""
        parts = [
            nn.functional.scaled_dot_product_attention(
                asking.read(query),
                asked.read(key),
                asked.read(value),
                attn_mask=None if self._causal else asked.mask,  # padding only follows
                is_causal=self._causal,
                dropout_p=dropout,
                scale=scale,
            )
            .transpose(1, 2)
            .flatten(0, 1)
            for asking, asked in self._blocks
        ]
        joined = parts[0] if len(parts) == 1 else torch.cat(parts)
        return (joined if self._order is None else joined.index_select(0, self._order))[None]


def _similar(queries: Sequence[Ints], keys: Sequence[Ints], slack: int) -> Iterator[list[int]]:
    """Group sequences so that no group needs more than `slack` tokens of padding."""
    members: list[int] = []
    real = most_queries = 0
    for n in sorted(range(len(keys)), key=lambda n: (-len(keys[n]), -len(queries[n]))):
        real, most_queries = (
            real + len(queries[n]) + len(keys[n]),
            max(most_queries, len(queries[n])),
        )
        if members and (len(members) + 1) * (most_queries + len(keys[members[0]])) - real > slack:
            yield members
            members, real, most_queries = [], len(queries[n]) + len(keys[n]), len(queries[n])
        members.append(n)
    yield members


@dataclass
class Packing:
    """One forward pass: which tokens of the padded batch to keep, and their attention."""

    keep: Tensor
    within: Attention
    across: Attention | None = None  # a decoder's attention to its sources

    @classmethod
    def of(cls, lengths: Sequence[int], device: str) -> "Packing":
        """For an encoder's batch of sequences with these lengths."""
        real = np.arange(max(lengths)) < np.array(lengths)[:, None]
        positions = spans(lengths)
        keep = torch.from_numpy(np.flatnonzero(real)).to(device)
        return cls(keep, Attention(positions, positions, device))

    def select(self, states: Tensor) -> Tensor:
        """The padded batch as one packed row."""
        self.owners = self.keep // states.shape[1]  # each packed token's sequence
        return states.flatten(0, 1).index_select(0, self.keep)[None]

    def attend(self, module: nn.Module, *arguments: Any) -> Tensor:
        """The attention that `module` stands for."""
        return (self.across if self.across and not module.is_causal else self.within)(*arguments)


_current: ContextVar[Any] = ContextVar("packing", default=None)


@contextmanager
def packed(packing: Any) -> Iterator[None]:
    """Run the forward passes in this block by a `Packing`, or by anything with its methods."""
    token = _current.set(packing)
    try:
        yield
    finally:
        _current.reset(token)


def per_token(rows: Tensor) -> Tensor:
    """A vector for each sequence, shaped to add to the states of its tokens."""
    packing = _current.get()
    return rows[:, None] if packing is None else rows[packing.owners][None]


def layers_of(stack: nn.Module) -> nn.ModuleList:
    """The list of layers in an encoder or a decoder."""
    return next(module for module in stack.modules() if isinstance(module, nn.ModuleList))


def enable_packing(stack: nn.Module) -> None:
    """Make an encoder or a decoder follow `packed`. Outside it, nothing changes."""
    layers_of(stack)[0].register_forward_pre_hook(_keep_real_tokens)


def _keep_real_tokens(_layer: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    packing = _current.get()
    if packing is None:
        return None
    return (packing.select(args[0]), *args[1:])


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **kwargs: Any
) -> tuple[Tensor, None]:
    packing = _current.get()
    if packing is None:
        return sdpa_attention_forward(module, query, key, value, mask, **kwargs)
    scale, dropout = kwargs.get("scaling"), kwargs.get("dropout", 0.0)
    return packing.attend(module, query, key, value, scale, dropout), None


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
