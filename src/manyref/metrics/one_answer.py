"""Finding the examples whose prompt has one right answer, for the verdict and for rewards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured
from manyref.metrics.qualities import OnQuality


@dataclass(kw_only=True, eq=False)
class OneAnswer(OnQuality):
    """1 if the quality can tell that the prompt has one right answer, and otherwise 0."""

    axis = "accuracy"

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Do nothing, since the outputs need not be rated for this."""

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Ask the quality about each row."""
        return Measured(np.where(self.quality.asks_for_one_answer(group, pairs), 1.0, 0.0))
