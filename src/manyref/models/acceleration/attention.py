"""Attention within the sequences of a packed row: a batch whose tokens lie end to end, unpadded."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from manyref.stats.types import Ints

# What is added to attention's scores. For most networks that have such a bias, it is a table,
# (heads, a query's place, a key's place). For DeBERTa it is a function from a layer's number to two
# tables of distances, (heads, distances, width), one that queries are multiplied by and one for keys.
# The middle row of such a table is for a distance of 0.
Bias = Tensor | Callable[[int], tuple[Tensor, Tensor]]

_NO_TOKEN = -1
_CPU_SLACK, _GPU_SLACK = 32, 16384  # the tokens of padding that are worth one call less
_MOST_KEYS = 1 << 14  # of a group, since each of its sequences gets a copy of the keys it shares


def pad(rows: Sequence[Sequence[int] | Ints], value: int) -> Ints:
    """Rows of integers as one array, filled on the right."""
    padded = np.full((len(rows), max(map(len, rows))), value, dtype=np.int64)
    for number, row in enumerate(rows):
        padded[number, : len(row)] = row
    return padded


def spans(lengths: Sequence[int]) -> list[Ints]:
    """The positions that consecutive sequences take in a packed row."""
    return np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])


class Attention:
    """Lets the tokens at the positions `queries[i]` attend to those at `keys[i]`.

    If it is causal, a sequence's queries are the last of its keys, and see no later key. Sequences
    of about the same length are padded and run together.
    """

    def __init__(
        self,
        queries: Sequence[Ints],
        keys: Sequence[Ints],
        device: str,
        causal: bool = False,
        bias: Bias | None = None,
    ) -> None:
        self._causal, self._device = causal, device
        self._table = bias if isinstance(bias, Tensor) else None
        self._distances = None if isinstance(bias, Tensor) else bias
        slack = _CPU_SLACK if device == "cpu" else _GPU_SLACK
        self._groups = []
        for members in _similar(queries, keys, slack):
            asking = _Block([queries[n] for n in members], device)
            asked = asking if keys is queries else _Block([keys[n] for n in members], device)
            self._groups.append((asking, asked))
        self._masks: dict[int | None, list[Tensor | None]] = {}  # by window, one per group
        computed = np.concatenate([asking.positions.ravel() for asking, _ in self._groups])
        tokens, first = np.unique(computed, return_index=True)
        in_order = np.array_equal(computed, np.arange(len(computed)))
        self._order = None if in_order else torch.from_numpy(first[tokens != _NO_TOKEN]).to(device)

    def __call__(
        self,
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float,
        dropout: float,
        window: int | None,
    ) -> Tensor:
        """Attend. The inputs are (1, heads, tokens, width), and the result (1, tokens, heads, width)."""
        if window not in self._masks:
            self._masks[window] = [self._mask(*group, window) for group in self._groups]
        sharing = query.shape[1] // key.shape[1]  # query heads per key head
        if sharing > 1 and self._device != "cpu":  # a GPU's masked kernels cannot share them
            key, value = (side.repeat_interleave(sharing, dim=1) for side in (key, value))
        tables = self._distances(layer) if self._distances else None
        parts = []
        for (asking, asked), mask in zip(self._groups, self._masks[window], strict=True):
            queries, keys = asking.read(query), asked.read(key)
            if tables:
                bias = _by_distance(queries, tables[0]) + _by_distance(keys, tables[1]).mT
                mask = bias if mask is None else bias.masked_fill_(~mask, -torch.inf)
            attended = nn.functional.scaled_dot_product_attention(
                queries,
                keys,
                asked.read(value),
                attn_mask=mask,
                is_causal=self._causal and mask is None,
                dropout_p=dropout,
                scale=scale,
                enable_gqa=query.shape[1] > key.shape[1],
            )
            parts.append(attended.transpose(1, 2).flatten(0, 1))
        joined = parts[0] if len(parts) == 1 else torch.cat(parts)
        return (joined if self._order is None else joined.index_select(0, self._order))[None]

    def _mask(self, asking: "_Block", asked: "_Block", window: int | None) -> Tensor | None:
        """A group's mask, (sequences, heads or 1, queries or 1, keys), unless it needs none."""
        queries, keys = asking.positions.shape[1], asked.positions.shape[1]
        skipped = asked.lengths - asking.lengths
        places = np.arange(queries)[None]
        if self._causal and skipped.any():
            places = np.minimum(places + skipped[:, None], keys - 1)
        if self._causal:
            if self._table is None and not skipped.any() and keys <= (window or keys):
                return None
            distances = places[:, :, None] - np.arange(keys)
            seen = (distances >= 0) & (distances < (window or keys))
        else:
            seen = (asked.positions != _NO_TOKEN)[:, None]
            if seen.all():
                return None if self._table is None else self._table[None, :, :queries, :keys]
        mask = torch.from_numpy(seen)[:, None].to(self._device)
        if self._table is None:
            return mask
        bias = self._table[:, torch.from_numpy(places), :keys].transpose(0, 1)
        return torch.where(mask, bias, -torch.inf).contiguous()


class _Block:
    """Sequences of about one length, read from the packed row as a padded batch."""

    def __init__(self, positions: Sequence[Ints], device: str) -> None:
        self.positions = pad(positions, _NO_TOKEN)
        self.lengths = np.array(list(map(len, positions)))
        flat = self.positions.ravel()
        self._index: slice | Tensor = slice(int(flat[0]), int(flat[0]) + len(flat))
        if (flat != np.arange(flat[0], flat[0] + len(flat))).any():
            self._index = torch.from_numpy(flat.clip(0)).to(device)

    def read(self, states: Tensor) -> Tensor:
        """Gather the block, (sequences, heads, length, width), from (1, heads, tokens, width)."""
        rows, index = states[0].transpose(0, 1), self._index
        rows = rows[index] if isinstance(index, slice) else rows.index_select(0, index)
        return torch.unflatten(rows, 0, self.positions.shape).transpose(1, 2)


def _by_distance(tokens: Tensor, table: Tensor) -> Tensor:
    """Products whose cell [i, j] is token i times the row that lies j - i past the table's middle.

    `tokens` is (sequences, heads, n, width), and the result is (sequences, heads, n, n).
    """
    size, middle = tokens.shape[2], table.shape[1] // 2
    products = tokens @ table[:, middle - size + 1 : middle + size].mT
    strides = (*products.stride()[:2], 2 * size - 2, 1)
    return products.as_strided((*tokens.shape[:3], size), strides, size - 1)


def _similar(queries: Sequence[Ints], keys: Sequence[Ints], slack: int) -> Iterator[list[int]]:
    """Group the sequences that have queries, so that no group needs over `slack` of padding."""
    asking = [n for n in range(len(keys)) if len(queries[n])]
    members: list[int] = []
    real = most_queries = 0
    for n in sorted(asking, key=lambda n: (-len(keys[n]), -len(queries[n]))):
        real += len(queries[n]) + len(keys[n])
        most_queries = max(most_queries, len(queries[n]))
        if members:
            count, most_keys = len(members) + 1, len(keys[members[0]])
            if count * (most_queries + most_keys) - real > slack or count * most_keys > _MOST_KEYS:
                yield members
                members, real, most_queries = [], len(queries[n]) + len(keys[n]), len(queries[n])
        members.append(n)
    yield members
