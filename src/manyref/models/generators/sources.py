"""The sources of one packed batch."""

from collections.abc import Sequence

import numpy as np
import torch

from manyref.models.acceleration.attention import spans
from manyref.models.acceleration.stacks import Shift
from manyref.models.generators.base import Source
from manyref.stats.types import Ints


class Sources:
    """The source of each row of a batch. Neighbouring rows that share states hold them once."""

    def __init__(self, rows: Sequence[Source]) -> None:
        self.rows = rows
        firsts = [n for n, row in enumerate(rows) if n == 0 or row.states is not rows[n - 1].states]
        distinct = [rows[n].states for n in firsts]
        # Per row, the number of its distinct source.
        self.owners = np.repeat(np.arange(len(firsts)), np.diff([*firsts, len(rows)]))
        self.states = torch.cat(distinct)  # (tokens, ...)
        self.lengths = np.array(list(map(len, distinct)))
        self.spans = spans(self.lengths.tolist())
        shifts = [row.shift for row in rows if row.shift is not None]
        self._shifts = torch.stack(shifts, dim=1) if shifts else None  # (layers, rows, width)

    def shift(self, rows: Ints) -> Shift | None:
        """Return a VAE's shift for tokens that belong to these rows, or None without a VAE."""
        if (shifts := self._shifts) is None:
            return None
        index = torch.from_numpy(rows).to(shifts.device)
        return lambda layer: shifts[layer].index_select(0, index)
