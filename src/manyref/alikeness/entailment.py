"""An optional second opinion on alikeness: whether one short answer entails the other."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.alikeness.grouping import Chances
from manyref.runtime.options import option
from manyref.similarity.base import Part, Run, Texts
from manyref.similarity.nli import Entailment
from manyref.stats.types import Floats, Ints

PARTNERS = 3  # in a set too large for all pairs, each answer is paired with so many that follow it
SHARE = 0.3  # of a pair's alikeness that entailment decides
_LONGEST = 250  # characters; longer answers hardly ever entail each other, however alike they are


@dataclass(kw_only=True, eq=False)
class EntailedPairs(Part):
    """Has an entailment model read a few pairs per answer. Without `nli=` it does nothing."""

    nli: str | None = option(None, "an entailment model that reads a few pairs for diversity")

    def prepare(self, run: Run) -> None:
        """Find the model, if one is named."""
        self._model = None
        if self.nli and self.nli.lower() != "none":
            self._model = Entailment(model=self.nli, sentences="whole", quick=True)
            self._model.prepare(run)

    def settings(self) -> dict[str, Any]:
        """The model with its revision."""
        if self._model is None:
            return {}
        checkpoint = self._model.checkpoint
        return {"nli": f"{checkpoint.name}@{checkpoint.revision[:12]}"}

    def change(self, texts: Texts, ids: Ints, repeats: Ints, chances: Chances) -> Floats:
        """What to add to each answer's summed alikeness to the others, (n,), judging by its partners."""
        change = np.zeros(len(ids))
        if self._model is None:
            return change
        ring = sorted(range(len(ids)), key=lambda n: _ring_place(texts[ids[n]]))
        pairs = np.array(ring)[_ring_pairs(len(ids))]  # (pairs, 2)
        lengths = np.array([len(texts[n]) for n in ids.tolist()])[pairs]
        shifts, short = np.zeros(len(pairs)), lengths.max(axis=1) <= _LONGEST
        if short.any():
            by_length = np.take_along_axis(pairs, lengths.argsort(axis=1, kind="stable"), axis=1)
            claims, premises = by_length[short].T
            entailed = self._model.relations(texts, ids[claims], ids[premises])[:, 0]
            alike = np.array([chances([a], [b])[0, 0] for a, b in pairs[short].tolist()])
            shifts[short] = SHARE * (np.sqrt(entailed) - alike)
        copies = np.zeros(len(ids))  # of each answer's partners
        for own, other in (pairs.T, pairs.T[::-1]):
            np.add.at(change, own, shifts * repeats[other])
            np.add.at(copies, own, repeats[other])
        return np.asarray(change / copies * (repeats.sum() - repeats))


def _ring_place(text: str) -> tuple[int, str]:
    """An order that is as good as random, and depends on nothing but the text."""
    return zlib.crc32(text.encode()), text


def _ring_pairs(count: int) -> Ints:
    """Every pair of a small set; in a large one, each member with the next few round a ring."""
    if count <= 2 * PARTNERS + 1:
        return np.column_stack(np.triu_indices(count, 1))
    left = np.repeat(np.arange(count), PARTNERS)
    return np.column_stack([left, (left + np.tile(np.arange(1, PARTNERS + 1), count)) % count])
