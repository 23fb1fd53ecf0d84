"""Alikeness as the squared cosine of sentence embeddings, less what the source has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.alikeness.base import Alikeness
from manyref.chunks.chunk import NO_TEXT, Group
from manyref.similarity.base import Texts
from manyref.similarity.evidence import Evidence
from manyref.stats.diversity import Kernel
from manyref.stats.types import Ints


@dataclass(kw_only=True, eq=False)
class ContentAlikeness(Alikeness):
    """What two answers say beyond their source, by the recommended encoders."""

    evidence: Evidence

    def prefetch(self, groups: Sequence[Group], texts: Texts, references: bool = False) -> None:
        """Embed each distinct text once."""
        sides = [side.ravel() for group in groups for side in (group.outputs, group.source)]
        if references:
            sides += [group.references.ravel() for group in groups]
        if len(ids := np.setdiff1d(np.concatenate(sides), NO_TEXT)):
            self.evidence.embed(texts, ids)

    def kernel(self, texts: Texts, ids: Ints, source: int) -> Kernel:
        """The encoders' mean squared cosine."""
        return self.evidence.content(texts, ids, source)
