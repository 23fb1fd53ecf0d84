"""The recommended `accuracy` and `diversity`, and quality without references.

docs/choosing.md says what the constants were chosen on and checked against.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.metrics.base import Measures, Metric
from manyref.metrics.chunk import Group
from manyref.metrics.judge import Judge
from manyref.metrics.planner import Grid, Planner, Request
from manyref.metrics.reductions import mean_over_outputs, reference_grid
from manyref.runtime.options import option
from manyref.similarity.base import Similarity, Texts
from manyref.stats.types import Floats, Ints

PARTNERS = 3  # in a set too large for all pairs, each distinct output is paired with so many
_ENTAILMENT_IN_DIVERSITY = 0.2
_RELATED = 0.4  # the cosine with the reference under which a match of tokens counts for less
_NOT_ENTAILED = 0.1  # the share of its score that an output loses if it is not entailed
_DESPITE_CONTRADICTION = 0.55  # the closeness above which a contradiction takes most of the rest
_CERTAIN = 0.98  # from this chance on, a contradiction takes a share of the whole score too
_CONTRADICTED = 0.7  # that share, at certainty
_NATURAL = 0.5  # the orderliness from which a text loses nothing
_DISORDERED = 0.2  # the share of its score that shuffled text keeps
_ON_TOPIC = 0.5  # the cosine with the source from which a text is fully relevant


@dataclass(kw_only=True, eq=False)
class Judged(Metric):
    """A metric on the judge's evidence."""

    encoder: str | None = option(None, "a sentence-embedding model in place of the default ones")
    nli: str | None = option(None, "an entailment model in place of the default, or none")

    def __post_init__(self) -> None:
        self.judge = Judge(self.encoder, self.nli)

    def share(self, share: Any) -> None:
        """Use the run's one judge."""
        self.judge = share(self.judge)

    @property
    def similarities(self) -> tuple[Similarity, ...]:
        """The judge."""
        return (self.judge,)

    @property
    def uses(self) -> tuple[str, ...]:
        """The source too, where there is one."""
        return (*self.needs, "source")

    def requests(self, group: Group) -> Iterable[Request]:
        """Embed every text of the group."""
        known = [group.outputs.ravel(), group.source[group.source >= 0]]
        ids = np.concatenate(known + [group.references.ravel()] * ("references" in self.uses))
        return [(self.judge, Grid(ids[None], ids[None, :1], np.ones((1, 1), dtype=np.int64)))]

    def settings(self) -> dict[str, Any]:
        """The models as they were resolved."""
        return super().settings() | self.judge.settings()


def soundness(
    judge: Judge, texts: Texts, outputs: Ints, sources: Ints, standards: Ints | None = None
) -> Floats:
    """The share of its score that each output keeps, if it is out of order or copies the source.

    A standard, which is a reference, excuses as much of either as it has itself.
    """
    orderly, novel = judge.orderliness(texts, outputs), judge.novelty(texts, outputs, sources)
    enough_order, enough_novelty = np.full(len(outputs), _NATURAL), np.ones(len(outputs))
    if standards is not None:
        enough_order = np.minimum(enough_order, judge.orderliness(texts, standards))
        enough_novelty[novel < 1] = judge.novelty(texts, standards[novel < 1], sources[novel < 1])
    order = np.divide(
        orderly, enough_order, out=np.ones(len(outputs)), where=orderly < enough_order
    )
    novelty = np.divide(
        novel, enough_novelty, out=np.ones(len(outputs)), where=novel < enough_novelty
    )
    return np.asarray((_DISORDERED + (1 - _DISORDERED) * order) * novelty)


def quality_without_references(judge: Judge, texts: Texts, outputs: Ints, sources: Ints) -> Floats:
    """From 0 to 1: in a natural order, about the source, and not a copy of it."""
    relevance, known = np.ones(len(outputs)), sources >= 0
    if known.any():
        relevance[known] = (judge.pairs(texts, outputs[known], sources[known]) / _ON_TOPIC).clip(
            0, 1
        )
    return relevance * soundness(judge, texts, outputs, sources)


@dataclass(kw_only=True, eq=False)
class RecommendedAccuracy(Judged):
    """Agreement with the closest reference, from 0 for unrelated text to 1 for a reference."""

    axis = "accuracy"

    @property
    def needs(self) -> tuple[str, ...]:
        """References."""
        return ("references",)

    def requests(self, group: Group) -> Iterable[Request]:
        """Match each output with each reference too."""
        return [*super().requests(group), (self.judge.matcher, reference_grid(group))]

    def per_output(self, group: Group, planner: Planner) -> Floats:
        """The score of each distinct output, (rows, n)."""
        if not group.outputs.size:
            return np.zeros(group.outputs.shape)
        judge, texts, grid = self.judge, planner.texts, reference_grid(group)
        pairs, shape = grid.pairs(), (*group.outputs.shape, -1)
        close = judge.closeness(planner.matrix(judge.matcher, grid))
        close[(pairs[0] == pairs[1]).reshape(shape)] = 2
        close[~grid.needed().reshape(shape)] = -1
        # Of equally close references take the same one, whatever their order.
        names = _content_hashes(texts, group.references)[:, None, :]
        choice = np.where(close >= close.max(2, keepdims=True) - 1e-6, names, -1).argmax(2)
        closest, outputs = (
            np.take_along_axis(group.references, choice, 1).ravel(),
            group.outputs.ravel(),
        )
        best = close.max(2).ravel()
        scores = best.clip(0, 1) * (judge.pairs(texts, outputs, closest) / _RELATED).clip(0, 1)
        if judge.nli:
            entailed, contradicted = judge.relations(texts, closest, outputs).T
            scores -= 0.9 * contradicted * (scores - _DESPITE_CONTRADICTION).clip(0)
            scores *= 1 - _NOT_ENTAILED * (1 - entailed)
            scores *= 1 - _CONTRADICTED * ((contradicted - _CERTAIN) / (1 - _CERTAIN)).clip(0)
        scores *= soundness(judge, texts, outputs, np.repeat(group.source, shape[1]), closest)
        return np.where(best < 0, np.nan, scores).reshape(shape[:2])

    def measure(self, group: Group, planner: Planner) -> Measures:
        """The mean over the outputs. A blank one scores 0."""
        return mean_over_outputs(group, self.per_output(group, planner), 0.0)


@dataclass(kw_only=True, eq=False)
class RecommendedDiversity(Judged):
    """How much the outputs differ in content, from 0 when they all say the same to 1."""

    axis = "diversity"

    def settings(self) -> dict[str, Any]:
        """Names the sample of pairs."""
        return super().settings() | {"pairs": f"{PARTNERS}-an-output"}

    def measure(self, group: Group, planner: Planner) -> Measures:
        """The mean difference over pairs of outputs. A repeat or a blank differs by 0."""
        texts, (rows, count), sizes = planner.texts, group.outputs.shape, group.sizes
        if count < 2:
            return np.where(sizes > 1, 0.0, np.nan)
        order = _content_hashes(texts, group.outputs).argsort(axis=1)
        ids, repeats = (
            np.take_along_axis(side, order, 1) for side in (group.outputs, group.repeats)
        )
        left, right = _sampled_pairs(count)
        alike = np.array(
            [
                self.judge.content(texts, ids[n], group.source[n]).between(left, right)
                for n in range(rows)
            ]
        )
        if self.judge.nli:  # the longer text is the premise
            lengths = np.array([len(texts[n]) for n in ids.ravel().tolist()]).reshape(ids.shape)
            swap = lengths[:, left] < lengths[:, right]
            premises, claims = (
                np.where(swap, ids[:, right], ids[:, left]),
                np.where(swap, ids[:, left], ids[:, right]),
            )
            entailed = self.judge.relations(texts, premises.ravel(), claims.ravel())[:, 0]
            alike += _ENTAILMENT_IN_DIVERSITY * (np.sqrt(entailed).reshape(rows, -1) - alike)
        difference = np.average(1 - alike, axis=1, weights=repeats[:, left] * repeats[:, right])
        unlike_pairs = repeats.sum(axis=1) ** 2 - (repeats**2).sum(axis=1)
        return np.asarray((difference * unlike_pairs / (sizes * (sizes - 1))).clip(0, 1))


def _sampled_pairs(count: int) -> tuple[Ints, Ints]:
    """Every pair of a small set; in a large one, each member with the next few round a ring."""
    if count <= 2 * PARTNERS + 1:
        left, right = np.triu_indices(count, 1)
        return left, right
    left = np.repeat(np.arange(count), PARTNERS)
    return left, (left + np.tile(np.arange(1, PARTNERS + 1), count)) % count


def _content_hashes(texts: Texts, ids: Ints) -> Ints:
    hashes = [
        int.from_bytes(hashlib.blake2b(texts[n].encode(), digest_size=7).digest())
        for n in ids.ravel().tolist()
    ]
    return np.array(hashes, dtype=np.int64).reshape(ids.shape)
