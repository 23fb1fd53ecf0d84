"""The signals by which two answers are compared, each from 0 to 1, for the gist and for the body."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

GIST, BODY = 0, 1
SIGNALS = ("shared words", "coverage", "containment", "meaning of words", "meaning of sentences")


class Profile(NamedTuple):
    """What is kept of an answer to compare it by. An axis of 2 is the gist and the body."""

    keys: Tensor  # (distinct words,)
    shares: Tensor  # (distinct words, 2) each one's share of the weight
    bag: Tensor  # (distinct words, 2) the same as a unit vector, in which repeats count less
    meanings: Tensor  # (2 * 2, width) unit vectors: from its words, then from its sentences
    paraphrase: Tensor | None  # (width,) the gist by the second encoder
    kinds: Tensor  # (KINDS,) the chance of each
    costs: Tensor  # (SIGNALS * 2,) how much each signal counts


def word_signals(rows: Sequence[Profile], columns: Sequence[Profile]) -> Tensor:
    """The signals that come from shared words, (3 * 2, rows, columns).

    They are the cosine of the bags of words, then the mean and the greater of the shares that each
    answer has of the other.
    """
    sides = (rows, columns)
    row_keys, column_keys = (torch.cat([p.keys for p in side]) for side in sides)
    row_sizes, column_sizes = (torch.tensor([len(p.keys) for p in side]) for side in sides)
    vocabulary, row_places = row_keys.unique(return_inverse=True)
    column_places = torch.searchsorted(vocabulary, column_keys).clamp(max=len(vocabulary) - 1)
    in_rows = vocabulary[column_places] == column_keys
    owners, offsets = torch.repeat_interleave(row_sizes), column_sizes.cumsum(0) - column_sizes

    def product(row_values: Tensor, column_values: Tensor) -> Tensor:
        """For each pair, the sum of the products of their values over the words that both have."""
        table = row_values.new_zeros(len(vocabulary), len(rows))
        table = table.index_put((row_places, owners), row_values)
        values = torch.where(in_rows, column_values, 0)
        return embedding_bag(column_places, table, offsets, mode="sum", per_sample_weights=values).T

    row_bags, column_bags = (torch.cat([p.bag for p in side]).T for side in sides)
    row_shares, column_shares = (torch.cat([p.shares for p in side]).T for side in sides)
    cosines = [product(row, column) for row, column in zip(row_bags, column_bags, strict=True)]
    coverage, containment = [], []
    for row, column in zip(row_shares, column_shares, strict=True):
        of_row, of_column = (
            product(row, torch.ones_like(column)),
            product(torch.ones_like(row), column),
        )
        coverage.append((of_row + of_column) / 2)
        containment.append(torch.maximum(of_row, of_column))
    return torch.stack(cosines + coverage + containment)


def gist_closeness(one: Profile, other: Profile) -> float:
    """The squared cosine of two answers' gists by the second encoder, or NaN unless it read both."""
    if one.paraphrase is None or other.paraphrase is None:
        return math.nan
    return max(float(one.paraphrase @ other.paraphrase), 0.0) ** 2


def meaning_signals(rows: Sequence[Profile], columns: Sequence[Profile]) -> Tensor:
    """Return the signals that are squared cosines of meanings, (4, rows, columns).

    If both answers are short, the gist of their sentences comes from the second encoder.
    """
    left, right = (torch.stack([p.meanings for p in side], dim=1) for side in (rows, columns))
    of_words, of_sentences = (left @ right.mT).split(2)
    of_gists = of_sentences[GIST].clone()
    short_rows, short_columns = (
        {n: p.paraphrase for n, p in enumerate(side) if p.paraphrase is not None}
        for side in (rows, columns)
    )
    if short_rows and short_columns:
        left, right = (torch.stack([*short.values()]) for short in (short_rows, short_columns))
        of_gists[torch.tensor([*short_rows])[:, None], torch.tensor([*short_columns])] = (
            left @ right.T
        )
    return torch.stack([*of_words, of_gists, of_sentences[BODY]]).clamp(min=0) ** 2
