"""Fitting the network to labelled sets."""

import random
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils import parametrize

from fitting.alikeness.labelled import Labelled
from manyref.alikeness.encoding import Encoded
from manyref.alikeness.network import KINDS, Network, alikeness_at
from manyref.alikeness.signals import GIST

EPOCHS, SETS_PER_STEP, RATE = 6, 24, 0.02
DATA_WEIGHTS = {"novelty_pairs": 2.5, "novelty_sets": 1, "evouna": 0.3, "composed": 0.8, "tevet": 1}
WORD_DIRECTIONS, SENTENCE_DIRECTIONS = 32, 16  # the principal components that the network reads
STATE_DECAY, DECAY = 0.01, 0.002
SLOPE = 4.5  # log-odds of being the same, per unit of distance
FIRST_COSTS = [  # by kind, signal, and gist or body
    [[0.4, 0.05], [0.4, 0.05], [0.6, 0.1], [0.5, 0.05], [0.1, 0.1]],
    [[0.05, 0.05], [0.05, 0.05], [0.1, 0.05], [0.3, 0.1], [1.3, 0.05]],
    [[0.05, 0.6], [0.05, 0.6], [0.05, 0.2], [0.05, 0.2], [0.05, 0.4]],
]


class Example(NamedTuple):
    """A labelled set with its outputs encoded."""

    labelled: Labelled
    encoded: list[Encoded]
    cores: list[np.ndarray]  # per output, which words are its answer; none where that is unknown


class Through(nn.Module):
    """Makes a layer's weights a product of fewer, or better scaled, numbers and a fixed matrix."""

    def __init__(self, left, right):
        super().__init__()
        self.left, self.right = left, right

    def forward(self, free):
        return self.left[:, None] * free @ self.right

    def right_inverse(self, weight):
        return torch.randn(len(weight), len(self.right)) * 0.03


def directions(vectors, count):
    """The first principal directions, (count, width), each scaled to a deviation of a half."""
    variances, axes = np.linalg.eigh(np.cov(np.vstack(vectors).T))
    return torch.tensor((axes / variances.clip(1e-9) ** 0.5 / 2).T[-count:], dtype=torch.float32)


def untrained(examples, reads_states):
    answers = [example.encoded[0] for example in examples]
    paraphrases = [a.paraphrases[:-1] for a in answers if a.paraphrases is not None]
    paraphrases = np.vstack(paraphrases) if paraphrases else np.zeros((1, 0))
    network = Network(answers[0].words.shape[1] if reads_states else 0, paraphrases.shape[1])
    cues = torch.cat([network.cues(answer)[:150] for answer in answers])
    network.cue_range = torch.stack([cues.mean(dim=0), cues.std(dim=0).clamp(min=0.4)])
    network.centre = 0.7 * torch.tensor(paraphrases.mean(axis=0), dtype=torch.float32)
    network.log_costs.data = torch.tensor(FIRST_COSTS).log()

    def constrain(layer, left, right=None):
        right = torch.eye(layer.in_features) if right is None else right
        through = Through(torch.tensor(left).expand(layer.out_features), right)
        parametrize.register_parametrization(layer, "weight", through)

    constrain(network.to_weights, [2.0, 0.35])  # the gist learns faster than the body
    constrain(network.to_kinds, [2.0])
    if reads_states:
        words, sentences = [a.words[:40] for a in answers], [a.sentences for a in answers]
        constrain(network.from_word, [1.0], directions(words, WORD_DIRECTIONS))
        constrain(network.from_sentence, [1.0], directions(sentences, SENTENCE_DIRECTIONS))
    return network


def pair_distances(network, examples, profiles):
    """For each example, the distances of its labelled pairs."""
    table, start, rows, columns = network.distances(profiles, profiles), 0, [], []
    for example in examples:
        rows += [start + a for a, _, _ in example.labelled.pairs]
        columns += [start + b for _, b, _ in example.labelled.pairs]
        start += len(example.encoded)
    return table[rows, columns].split([len(example.labelled.pairs) for example in examples])


def set_loss(labelled, distances, rating_line):
    if labelled.rating:
        predicted = rating_line[0] - rating_line[1] * alikeness_at(distances).mean()
        return 4 * (predicted - labelled.rating[1]) ** 2
    same = torch.tensor([float(same) for _, _, same in labelled.pairs])
    balance = torch.tensor(2.0 if labelled.data == "novelty_pairs" else 1.0)  # a third are same
    return binary_cross_entropy_with_logits(SLOPE * (1 - distances), same, pos_weight=balance)


def reading_loss(examples, weights, kinds):
    """Where they are known, the gist should fall on the answer, and the kind should be right."""
    cores = [core for example in examples for core in example.cores]
    counts = torch.tensor([len(answer.words) for example in examples for answer in example.encoded])
    starts, sizes = (counts.cumsum(0) - counts).tolist(), torch.tensor(list(map(len, cores)))
    gist = weights[np.concatenate([a + b for a, b in zip(cores, starts, strict=True)]), GIST]
    owners = torch.repeat_interleave(sizes)
    on_answer = torch.zeros(len(cores)).index_add(0, owners, gist)[sizes > 0]
    is_kind = torch.tensor(
        [[e.labelled.kind == kind for kind in KINDS] for e in examples for _ in e.encoded]
    )
    # A sentence's gist should cover all of it, and not one word.
    spread = ((gist + 1e-4).log() / sizes[owners])[is_kind[owners, KINDS.index("sentence")]]
    right_kind = (kinds[is_kind] + 1e-6).log()
    return -((on_answer + 0.01).log().sum() + 0.3 * spread.sum() + 0.5 * right_kind.sum())


def step_loss(network, examples, rating_line):
    answers = [answer for example in examples for answer in example.encoded]
    weights, kinds = network.weigh(answers)
    distances = pair_distances(network, examples, network.profiles(answers, weights, kinds))
    of_sets = sum(
        DATA_WEIGHTS[example.labelled.data] * set_loss(example.labelled, own, rating_line)
        for example, own in zip(examples, distances, strict=True)
    )
    of_answers = reading_loss(examples, weights, kinds)
    decay = sum(
        (STATE_DECAY if name.startswith(("from_word", "from_sentence")) else DECAY)
        * parameter.square().sum()
        for name, parameter in network.named_parameters()
        if "weight" in name
    )
    return of_sets / len(examples) + of_answers / len(answers) + decay


def train(examples, reads_states):
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # a sharp gist has many tiny weights, which are slow
    rng, examples = random.Random(0), list(examples)
    network = untrained(examples, reads_states)
    rating_line = nn.Parameter(torch.tensor([4.5, 3.0]))  # from mean alikeness to a rating
    optimiser = torch.optim.Adam([*network.parameters(), rating_line], betas=(0.9, 0.98))
    starts = range(0, len(examples), SETS_PER_STEP)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, EPOCHS * len(starts), pct_start=0.15
    )
    for _ in range(EPOCHS):
        rng.shuffle(examples)
        for start in starts:
            optimiser.zero_grad()
            step_loss(network, examples[start : start + SETS_PER_STEP], rating_line).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            schedule.step()
    for layer in list(network.children()):
        if parametrize.is_parametrized(layer):
            parametrize.remove_parametrizations(layer, "weight")
    return network.requires_grad_(False)


def predict(network, examples):
    """For each example, the alikeness of its labelled pairs."""
    found = []
    for start in range(0, len(examples), SETS_PER_STEP):
        some = examples[start : start + SETS_PER_STEP]
        answers = [answer for example in some for answer in example.encoded]
        profiles = network.profiles(answers, *network.weigh(answers))
        found += [alikeness_at(own).numpy() for own in pair_distances(network, some, profiles)]
    return found
