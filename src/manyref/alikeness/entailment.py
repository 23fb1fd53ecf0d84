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
from safetensors.numpy import load_file
from scipy.special import expit

from manyref.alikeness.weights import fitted_file
from manyref.models.loading.identity import is_model
from manyref.runtime.options import option
from manyref.similarity.base import Part, Run, Texts
from manyref.similarity.nli import Entailment, recommended_entailment
from manyref.stats.heads import apply_head
from manyref.stats.types import Floats, Ints

PARTNERS = 3  # in a set too large for all pairs, each answer is paired with so many that follow it
LONGEST = 250  # characters; longer answers hardly ever entail each other, however alike they are
_SENTENCES = (0.2, 0.5)  # the chances of being sentences between which this opinion takes over
_MEANINGS = (0.05, 0.8)  # the closeness of unrelated sentences' embeddings, and of rewordings'
_ALIKE_POWER = 2  # discounts a middling alikeness, about which the embeddings know better
_ENTAILED = 0.3  # what certain entailment adds to the alikeness of a pair
# The model adds nothing on sentences that are already close. As their closeness passes from the
# first of these to the second, they get the entailment that is usual for them, without being read.
_CLOSE, _USUAL_IF_CLOSE = (0.6, 0.7), 0.55
_HALFWAY = 6  # of the English model's 12 layers; the rest add next to nothing here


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
        """Keep the run's settings. The model's files are found only if `diversity` needs them."""
        self._run = dataclasses.replace(run, systems=[], lang=run.language)

    @functools.cached_property
    def _model(self) -> Entailment | None:
        return recommended_entailment(self.nli, self._run)

    def settings(self) -> dict[str, Any]:
        """Name the model with its revision, for the signature."""
        if self._model is None:
            return {"nli": "none"}
        checkpoint = self._model.checkpoint
        return {"nli": f"{checkpoint.name}@{checkpoint.revision[:12]}"}

    def shifts(self, sets: Sequence[Partners], texts: Texts) -> list[Floats]:
        """For each set, return what to add to the alikeness of each of its pairs."""
        _, ids, alike, meaning, sentences = map(np.concatenate, zip(*sets, strict=True))
        is_short = [len(texts[longer]) <= LONGEST for longer in ids[:, 1].tolist()]
        weights = np.where(is_short, np.interp(sentences, _SENTENCES, (0, 1)), 0)
        closer = np.maximum(alike**_ALIKE_POWER, np.interp(meaning, _MEANINGS, (0, 1)))
        closer = np.where(np.isnan(meaning), alike, closer)
        if self._model is not None:
            trust = np.interp(closer, _CLOSE, (1, 0))  # in the model, as against the usual value
            entailed = (1 - trust) * _USUAL_IF_CLOSE
            if (read := np.flatnonzero(weights * trust)).size:
                entailed[read] += trust[read] * _entailment(self._model, texts, *ids[read].T)
            closer += _ENTAILED * entailed
        ends = np.cumsum([len(own.ids) for own in sets])
        return np.split(weights * (closer.clip(max=1) - alike), ends[:-1])


def halfway_states(model: Entailment, texts: Texts, claims: Ints, premises: Ints) -> Floats:
    """Read each claim after its premise, and return its state halfway up the model, (pairs, width)."""
    room = model.classifier.room // 2
    tokens = (model.tokenize([texts[n].strip() for n in ids]) for ids in (premises, claims))
    pairs = [(premise[:room], claim[:room]) for premise, claim in zip(*tokens, strict=True)]
    return model.classifier.second_text_states(pairs, _HALFWAY)


def _entailment(model: Entailment, texts: Texts, claims: Ints, premises: Ints) -> Floats:
    """Return the square root of the chance that each premise entails its claim.

    For the English default, a head that `fitting/alikeness/entailment.py` fits estimates this in
    half the time.
    """
    if not is_model(model.checkpoint, Entailment.english):
        return np.sqrt(model.relations(texts, claims, premises)[:, 0])
    head = load_file(fitted_file("entailment"))["head"]
    return np.asarray(expit(apply_head(halfway_states(model, texts, claims, premises), head)))


def partners_among(answers: Sequence[str]) -> Ints:
    """Choose the pairs to read, (pairs, 2), with the shorter answer of each first.

    A small set gets all its pairs. A large set's answers are put in a ring, and each is paired with
    the next few. The ring's order is as good as random, but depends only on the texts.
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
    """Estimate each answer's summed shift against all the other outputs, from its partners: (n,)."""
    summed, copies = np.zeros(len(repeats)), np.zeros(len(repeats))
    for own, other in (places.T, places.T[::-1]):
        np.add.at(summed, own, shifts * repeats[other])
        np.add.at(copies, own, repeats[other])
    return np.asarray(summed / copies * (repeats.sum() - repeats))
