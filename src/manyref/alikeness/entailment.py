"""A second opinion on answers that are single sentences, for `diversity`.

Alikeness says whether two answers are the same. People also find different sentences less diverse
if they are close in meaning, or if one follows from the other. An entailment model reads a pair at
a time, so in a large set each answer is read with only a few partners.
"""

import dataclasses
import functools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from manyref.runtime.options import option
from manyref.similarity.base import Part, Run, Texts
from manyref.similarity.nli import Entailment, recommended_entailment
from manyref.stats.types import Floats, Ints

PARTNERS = 3  # in a set too large for all pairs, each answer is paired with so many that follow it
_LONGEST = 250  # characters; longer answers hardly ever entail each other, however alike they are
_SENTENCES = (0.2, 0.5)  # the chances of being sentences between which this opinion takes over
_MEANINGS = (0.05, 0.8)  # the closeness of unrelated sentences' embeddings, and of rewordings'
_ALIKE_POWER = 2  # discounts a middling alikeness, about which the embeddings know better
_ENTAILED = 0.45  # the share of a pair's difference that certain entailment takes away


class Partners(NamedTuple):
    """Some pairs of one set's answers. Each field has a row per pair."""

    places: Ints  # (pairs, 2) in the set, with the shorter answer first
    ids: Ints  # (pairs, 2) of their texts
    alike: Floats  # their alikeness
    meaning: Floats  # how close the English paraphrase encoder finds them, or NaN without it
    sentences: Floats  # the chance that they are sentences, and not names or long texts


@dataclass(kw_only=True, eq=False)
class SecondOpinion(Part):
    """Corrects the alikeness of pairs of sentences, by their meaning and by entailment."""

    nli: str | None = option(None, "an entailment model in place of the default, or none")

    def prepare(self, run: Run) -> None:
        """Only `diversity` needs the model, so its files are found when that asks for them."""
        self._run = dataclasses.replace(run, systems=[], lang=run.language)

    @functools.cached_property
    def _model(self) -> Entailment | None:
        return recommended_entailment(self.nli, self._run)

    def settings(self) -> dict[str, Any]:
        """The model with its revision."""
        if self._model is None:
            return {"nli": "none"}
        checkpoint = self._model.checkpoint
        return {"nli": f"{checkpoint.name}@{checkpoint.revision[:12]}"}

    def shifts(self, sets: Sequence[Partners], texts: Texts) -> list[Floats]:
        """For each set, what to add to each pair's alikeness. The model reads them all together."""
        _, ids, alike, meaning, sentences = map(np.concatenate, zip(*sets, strict=True))
        is_short = [len(texts[longer]) <= _LONGEST for longer in ids[:, 1].tolist()]
        weights = np.where(is_short, np.interp(sentences, _SENTENCES, (0, 1)), 0)
        closer = np.maximum(alike**_ALIKE_POWER, np.interp(meaning, _MEANINGS, (0, 1)))
        closer = np.where(np.isnan(meaning), alike, closer)
        if self._model is not None and (read := np.flatnonzero(weights)).size:
            entailed = self._model.relations(texts, *ids[read].T)[:, 0]
            closer[read] += (1 - closer[read]) * _ENTAILED * np.sqrt(entailed)
        ends = np.cumsum([len(own.ids) for own in sets])
        return np.split(weights * (closer - alike), ends[:-1])


def partners_among(answers: Sequence[str]) -> Ints:
    """Every pair of a small set, or in a large one each answer with the next few round a ring.

    The result is (pairs, 2), and has the shorter answer first. The ring's order is as good as
    random, and depends on nothing but the texts.
    """
    count = len(answers)
    ring = np.array(
        sorted(range(count), key=lambda n: (zlib.crc32(answers[n].encode()), answers[n]))
    )
    if count <= 2 * PARTNERS + 1:
        left, right = np.triu_indices(count, 1)
    else:
        left = np.repeat(np.arange(count), PARTNERS)
        right = (left + np.tile(np.arange(1, PARTNERS + 1), count)) % count
    pairs = ring[np.column_stack([left, right])]
    lengths = np.array([len(answer) for answer in answers])[pairs]
    return np.take_along_axis(pairs, lengths.argsort(axis=1, kind="stable"), axis=1)


def total_shifts(places: Ints, shifts: Floats, repeats: Ints) -> Floats:
    """For each answer, (n,), its mean shift against its partners, times the number of other outputs."""
    summed, copies = np.zeros(len(repeats)), np.zeros(len(repeats))
    for own, other in (places.T, places.T[::-1]):
        np.add.at(summed, own, shifts * repeats[other])
        np.add.at(copies, own, repeats[other])
    return np.asarray(summed / copies * (repeats.sum() - repeats))
