"""The small fitted network that finds the words that answer the source, and compares answers.

Each word gets two weights. The *gist* is sharp, and falls on the name, number or sentence that
answers the source. The *body* is broad, and covers what a long answer says. Under each weighting,
two answers are compared by five signals. How much each signal counts depends on the *kind* of
answer: a name or a number, a sentence, or a long text. `fitting/alikeness` fits the weights.
"""

import functools
from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from manyref.alikeness.cues import LAYOUT_CUES
from manyref.alikeness.encoding import ENCODER_CUES, Encoded, Vectors, unit
from manyref.alikeness.signals import GIST, SIGNALS, Profile, meaning_signals, word_signals
from manyref.alikeness.weights import fitted_file
from manyref.models.guest import loading
from manyref.stats.types import Ints

KINDS = ("name", "sentence", "long")
HIDDEN = 16
_SOURCE_DISCOUNT = 0.8  # how much of the source's direction is taken out of a meaning
_MOST_SCORE = 40  # of a word, so that its exponential is finite
_LONG = 150  # words, beyond which length says no more about an answer's kind
_USUAL_SOURCE, _SOURCE_SIZES = 12, (4, 100)  # different words: the usual, and the range that counts
_STEEPNESS = 3  # of the fall from alike to different, around a distance of 1


class Network(nn.Module):
    """Reads answers into profiles, and compares them.

    `width` is that of the first encoder, or 0 for weights that suit any encoder: those find the
    answer by its layout alone. `second_width` is 0 without a second encoder.
    """

    centre: Tensor

    def __init__(self, width: int, second_width: int) -> None:
        super().__init__()
        self.width = width
        linear = functools.partial(nn.Linear, dtype=torch.float32)
        cues = LAYOUT_CUES + (ENCODER_CUES if width else 0)
        self.from_cues = linear(cues, HIDDEN)
        if width:
            self.from_word = linear(width, HIDDEN, bias=False)
            self.from_sentence = linear(width, HIDDEN, bias=False)
        self.to_weights = linear(HIDDEN + cues, 2, bias=False)
        self.to_kinds = linear(HIDDEN + 3, len(KINDS))
        self.by_source = nn.Parameter(torch.zeros(len(KINDS), dtype=torch.float32))
        self.log_costs = nn.Parameter(torch.zeros(len(KINDS), len(SIGNALS), 2, dtype=torch.float32))
        # The second encoder's vectors share a direction, which says nothing about a text.
        self.register_buffer("centre", torch.zeros(second_width, dtype=torch.float32))
        self.register_buffer("cue_range", torch.zeros(2, cues, dtype=torch.float32))  # mean, scale

    def cues(self, answer: Encoded) -> Tensor:
        """Return the cues that this network reads of an answer, (words, cues)."""
        parts = [answer.layout_cues, answer.encoder_cues] if self.width else [answer.layout_cues]
        return torch.from_numpy(np.hstack(parts))

    def weigh(self, answers: Sequence[Encoded]) -> tuple[Tensor, Tensor]:
        """Each word's weights, (words, 2), and each answer's chance of each kind, (answers, KINDS).

        An answer's words lie side by side, and each of their two weights sums to 1.
        """
        mean, scale = self.get_buffer("cue_range")
        cues = (torch.cat([self.cues(answer) for answer in answers]) - mean) / scale
        hidden = self.from_cues(cues)
        if self.width:
            of_words = self.from_word(_joined([answer.words for answer in answers]))
            of_sentences = self.from_sentence(_joined([answer.sentences for answer in answers]))
            hidden = hidden + of_words + of_sentences[_sentence_places(answers)]
        hidden = hidden.tanh()
        counts = torch.tensor([len(answer.words) for answer in answers])
        owners = torch.repeat_interleave(counts)
        scores = self.to_weights(torch.cat([hidden, cues], dim=1))
        weights = scores.clamp(-_MOST_SCORE, _MOST_SCORE).exp()
        weights = weights / _sums(weights, owners)[owners]
        gist, length = weights[:, GIST, None], counts[:, None].clamp(max=_LONG).float()
        sharpness = _sums(gist**2, owners).log() / 2
        summary = [_sums(gist * hidden, owners), sharpness, length.log() - 3, length / 50 - 1]
        return weights, self.to_kinds(torch.cat(summary, dim=1)).softmax(dim=1)

    def profiles(self, answers: Sequence[Encoded], weights: Tensor, kinds: Tensor) -> list[Profile]:
        """Make each answer's profile, by pooling its words with the weights from `weigh`."""
        key_counts = [len(answer.keys) for answer in answers]
        key_places = _numbered([answer.key_places for answer in answers], key_counts)
        key_owners = torch.repeat_interleave(torch.tensor(key_counts))
        squares = _sums(weights**2, key_places) + 1e-20
        bags = (squares / _sums(squares, key_owners)[key_owners]).sqrt()
        per_sentence = _sums(weights, _sentence_places(answers))
        sources = torch.from_numpy(np.stack([answer.source for answer in answers]))
        meanings = [
            _meanings([answer.words for answer in answers], weights, sources[:, 0]),
            _meanings([answer.sentences for answer in answers], per_sentence, sources[:, 1]),
        ]
        fields = (
            [torch.from_numpy(answer.keys) for answer in answers],
            _sums(weights, key_places).split(key_counts),
            bags.split(key_counts),
            torch.cat(meanings, dim=1),
            self._paraphrases(answers, per_sentence[:, GIST, None]),
            kinds,
            self._costs(answers, kinds),
        )
        return [Profile(*own) for own in zip(*fields, strict=True)]

    def _costs(self, answers: Sequence[Encoded], kinds: Tensor) -> Tensor:
        """Return how much a shortfall in each signal adds to a distance, (answers, SIGNALS * 2).

        A long source leaves less open than a short one, so the same difference counts for less.
        """
        sizes = torch.tensor([answer.source_size or _USUAL_SOURCE for answer in answers])
        beyond_usual = (sizes.clamp(*_SOURCE_SIZES).float() / _USUAL_SOURCE).log()
        scales = (beyond_usual[:, None] * self.by_source).exp()
        return (kinds * scales) @ self.log_costs.exp().flatten(1)

    def _paraphrases(self, answers: Sequence[Encoded], weights: Tensor) -> list[Tensor | None]:
        """Pool each short answer's sentences from the second encoder by `weights`, (sentences, 1)."""
        read = {n: a.paraphrases for n, a in enumerate(answers) if a.paraphrases is not None}
        gists: dict[int, Tensor] = {}
        if read:
            centred = [_centred(vectors, self.centre.numpy()) for vectors in read.values()]
            kept = torch.tensor([n in read for n, a in enumerate(answers) for _ in a.sentences])
            sources = _joined([vectors[-1:] for vectors in centred])
            found = _meanings([vectors[:-1] for vectors in centred], weights[kept], sources)
            gists = dict(zip(read, found[:, 0], strict=True))
        return [gists.get(n) for n in range(len(answers))]

    def distances(self, rows: Sequence[Profile], columns: Sequence[Profile]) -> Tensor:
        """How far each row is from each column, (rows, columns). Answers differ from 1 upwards."""
        signals = torch.cat([word_signals(rows, columns), meaning_signals(rows, columns)])
        row_costs, column_costs = (
            torch.stack([p.costs for p in side]).T for side in (rows, columns)
        )
        costs = (row_costs[:, :, None] + column_costs[:, None]) / 2  # (signals, rows, columns)
        return (costs * (1 - signals)).sum(dim=0).clamp(min=0)


def alikeness_at(distances: Tensor) -> Tensor:
    """Turn distances into chances of being the same answer: 1 at distance 0, and a half at 1."""
    return torch.exp2(-(distances**_STEEPNESS))


@functools.cache
def fitted_network(name: str) -> Network:
    """Load one of the networks that come with manyref."""
    with loading():
        weights = safetensors.torch.load_file(fitted_file(name))
        width = weights["from_word.weight"].shape[1] if "from_word.weight" in weights else 0
        network = Network(width, len(weights["centre"]))
        network.load_state_dict(weights)
    return network.requires_grad_(False)


def _joined(arrays: Sequence[Vectors]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays))


def _numbered(places: Sequence[Ints], counts: Sequence[int]) -> Tensor:
    """Turn places within each of several lists into places within those lists laid end to end."""
    starts = np.cumsum(counts) - counts
    return torch.from_numpy(np.concatenate([a + b for a, b in zip(places, starts, strict=True)]))


def _sentence_places(answers: Sequence[Encoded]) -> Tensor:
    return _numbered([a.sentence_places for a in answers], [len(a.sentences) for a in answers])


def _sums(values: Tensor, places: Tensor) -> Tensor:
    """The sum of the rows of `values` that go to each place."""
    return values.new_zeros(int(places.max()) + 1, values.shape[1]).index_add(0, places, values)


def _centred(vectors: Vectors, centre: Vectors) -> Vectors:
    """Subtract a centre, and rescale to a length of 1. An absent source's vector stays zero."""
    return unit(np.where(vectors.any(axis=1, keepdims=True), vectors - centre, 0))


def _meanings(vectors: Sequence[Vectors], weights: Tensor, sources: Tensor) -> Tensor:
    """Each answer's vectors pooled by each weighting, as unit vectors: (answers, weightings, width).

    Most of the source's direction is taken out, since a shared topic is no shared answer.
    """
    own_weights = weights.T.split([len(own) for own in vectors], dim=1)
    pooled = torch.stack(
        [w @ torch.from_numpy(v) for w, v in zip(own_weights, vectors, strict=True)]
    )
    along = pooled @ sources[:, :, None] * sources[:, None]
    return normalize(pooled - _SOURCE_DISCOUNT * along, dim=2)
