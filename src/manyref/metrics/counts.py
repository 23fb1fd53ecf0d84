"""Diversity by counting n-grams: distinct-n (Li et al. 2016) and entropy-n (Zhang et al. 2018)."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from manyref.metrics.base import Measures, Metric, Summary, jackknife
from manyref.metrics.chunk import Group
from manyref.metrics.planner import Planner
from manyref.runtime.options import option
from manyref.similarity.lexical import TOKENIZE_HELP, Tokenize, ngrams_of, tokens_of
from manyref.stats.types import Floats, Hashes, Ints
from manyref.text.arrays import Ragged, offsets_of
from manyref.text.ngrams import pool

_WORD = 8  # bytes
_TABLES_A_BLOCK = 10_000


@dataclass(kw_only=True, eq=False)
class _Counted(Metric):
    """A function of two sums over a pool of n-grams: of `_term(count)`, and of a size."""

    axis = "diversity"
    undefined = "the outputs are too short to hold an n-gram of that order"

    order: int
    pooled: bool = False  # over the whole file, not each example
    tokenize: Tokenize = option("standard", TOKENIZE_HELP)
    lowercase: bool = option(False, "ignore case")

    @property
    def grows_with_outputs(self) -> bool:
        """A larger pool repeats more, and holds more."""
        return True

    def _term(self, counts: Ints) -> Floats:
        raise NotImplementedError

    def _value(self, terms: Floats, sizes: Floats) -> Floats:
        raise NotImplementedError

    def _filler_rank(self, lengths: Ints, repeats: Ints) -> Ints:
        """A blank copies the output that ranks highest here: the copy that helps least."""
        return lengths

    def _sizes(self, ngrams: Ints, tokens: Ints) -> Ints:
        return ngrams

    def measure(self, group: Group, planner: Planner) -> Measures:
        """Each row's value, or for the corpus form a table: its size, then its n-grams' hashes."""
        texts, (rows, count) = planner.texts, group.outputs.shape
        if not count:
            return np.full(rows, None) if self.pooled else np.zeros(rows)
        grams = ngrams_of(texts, self.tokenize, self.lowercase, self.order, self.order)
        lengths = np.diff(tokens_of(texts, self.tokenize, self.lowercase).offsets)[group.outputs]
        totals, repeats = grams.totals[group.outputs, 0], group.repeats.copy()
        for row in np.flatnonzero(group.blanks):
            rank = self._filler_rank(totals[row], repeats[row])
            filler = max(range(count), key=lambda n: (rank[n], texts[group.outputs[row, n]]))
            repeats[row, filler] += group.blanks[row]
        sets = Ragged(group.outputs.ravel(), np.arange(rows + 1) * count)
        pooled, counts = pool(grams, sets, repeats.ravel())
        sizes = self._sizes(totals * repeats, lengths * repeats).sum(axis=1)
        if self.pooled:
            # One small object a row. A hash stands once for each occurrence, side by side.
            hashes, starts = (
                grams.hashes[pooled.items].repeat(counts),
                offsets_of(counts)[pooled.offsets],
            )
            packed = np.insert(hashes, starts[:-1], sizes).tobytes()
            bounds = ((starts + np.arange(rows + 1)) * _WORD).tolist()
            return np.fromiter((packed[a:b] for a, b in pairwise(bounds)), dtype=object, count=rows)
        owners = np.repeat(np.arange(rows), np.diff(pooled.offsets))
        return self._defined(
            np.bincount(owners, self._term(counts), rows).astype(float), sizes.astype(float)
        )

    def summarise(self, measures: Measures) -> Summary:
        """The mean, or the value of one pool of all the examples."""
        if not self.pooled:
            return super().summarise(measures)
        tables = _fill_blank_examples(list(measures))
        if not tables:
            return Summary(0.0, None, np.zeros(len(measures)))
        sizes = np.fromiter(
            (int.from_bytes(table[:_WORD], sys.byteorder) for table in tables), float, len(tables)
        )
        total, lost = 0.0, np.zeros(len(tables))
        parts = 1 + min(int(sizes.sum()) >> 20, 23)  # sorted a part at a time, to bound memory
        for part in range(parts):
            owners, hashes, own = map(np.concatenate, zip(*_part(tables, part, parts), strict=True))
            ids = np.unique(hashes, return_inverse=True)[1]
            pooled = np.bincount(ids, own).astype(np.int64)
            terms = self._term(pooled)
            total += terms.sum()
            lost += np.bincount(owners, terms[ids] - self._term(pooled[ids] - own), len(tables))
        value = self._defined(np.array([total]), np.array([sizes.sum()]))[0]
        return jackknife(float(value), self._defined(total - lost, sizes.sum() - sizes))

    def _defined(self, terms: Floats, sizes: Floats) -> Floats:
        return self._value(terms, np.where(sizes > 0, sizes, np.nan))


def _part(tables: list[bytes], part: int, parts: int) -> Iterator[tuple[Ints, Hashes, Ints]]:
    """Block by block, the owners, hashes and counts of the n-grams in one part of the hashes."""
    for start in range(0, len(tables), _TABLES_A_BLOCK):
        block = tables[start : start + _TABLES_A_BLOCK]
        hashes = np.frombuffer(b"".join(block), np.uint64)
        heads = offsets_of(list(map(len, block)))[:-1] // _WORD
        mine = hashes % np.uint64(parts) == part
        mine[heads] = False
        places = np.flatnonzero(mine)
        owners, hashes = np.searchsorted(heads, places) - 1 + start, hashes[places]
        new = np.ones(len(places), dtype=np.bool_)
        new[1:] = (hashes[1:] != hashes[:-1]) | (owners[1:] != owners[:-1])
        yield owners[new], hashes[new], np.diff(np.flatnonzero(new), append=len(places))


def _fill_blank_examples(tables: list[bytes | None]) -> list[bytes]:
    """An example that is all blank, given as None, copies the largest example."""
    real = [table for table in tables if table is not None]
    if len(real) in (0, len(tables)):
        return real

    def rank(table: bytes) -> tuple[int, ...]:
        words = np.frombuffer(table, np.uint64)
        distinct = np.unique(words[1:])
        return words[0], len(distinct), distinct.sum(), words.sum()

    largest = max(real, key=rank)
    return [table or largest for table in tables]


@dataclass(kw_only=True, eq=False)
class Distinct(_Counted):
    """Distinct n-grams over all n-grams, from 0 to 1."""

    denominator: Literal["ngrams", "tokens"] = option("ngrams", "what to divide by")

    def _term(self, counts: Ints) -> Floats:
        return (counts > 0).astype(np.float64)

    def _value(self, terms: Floats, sizes: Floats) -> Floats:
        return terms / sizes

    def _sizes(self, ngrams: Ints, tokens: Ints) -> Ints:
        return tokens if self.denominator == "tokens" else ngrams


@dataclass(kw_only=True, eq=False)
class Entropy(_Counted):
    """The entropy of the n-grams, in nats."""

    def _term(self, counts: Ints) -> Floats:
        return np.asarray(counts * np.log(np.maximum(counts, 1)))

    def _value(self, terms: Floats, sizes: Floats) -> Floats:
        return np.asarray(np.log(sizes) - terms / sizes).clip(0)

    def _filler_rank(self, lengths: Ints, repeats: Ints) -> Ints:
        return lengths * repeats
