"""The recommended `diversity`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.alikeness.base import Alikeness
from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured, Metric


@dataclass(kw_only=True, eq=False)
class Diversity(Metric):
    """How much the answers to one prompt differ, from 0 (all the same) to 1 (all different)."""

    axis = "diversity"
    cost = "DeBERTa-v3-base-mnli-fever-anli, 370 MB"
    per_output = "scores"

    alikeness: Alikeness

    def settings(self) -> dict[str, Any]:
        """The settings of the alikeness, including those that only this metric depends on."""
        return super().settings() | self.alikeness.settings_of_totals()

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Encode every output and source."""
        self.alikeness.prefetch(groups, pairs.texts)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Each output's mean difference from the others. A repeat or a blank differs by 0."""
        if group.size < 2:
            return Measured(np.full(len(group.at), np.nan), np.full(group.slots.shape, np.nan))
        differences = np.zeros(group.outputs.shape)
        if group.outputs.shape[1] > 1:
            answers = group.repeats.sum(axis=1, keepdims=True)
            differences = answers - self.alikeness.totals(pairs.texts, group)
        per_output = group.per_output((differences / (group.size - 1)).clip(0, 1), 0.0)
        return Measured(per_output.mean(axis=1), per_output)
