"""Diversity by counting n-grams: distinct-n (Li et al. 2016) and entropy-n (Zhang et al. 2018)."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import Any, ClassVar, Literal

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.data.series import Series
from manyref.metrics.base import Measured, Measures, Metric, Summary, jackknife
from manyref.runtime.options import option
from manyref.similarity.base import Texts
from manyref.similarity.lexical import TOKENIZE_HELP, Tokenize, ngrams_of, tokens_of
from manyref.similarity.partitions import Entries, blocks_of, by_hash
from manyref.stats.types import Counts, Floats, Ints
from manyref.text.arrays import Ragged, offsets_of
from manyref.text.hashing import vocabulary
from manyref.text.ngrams import Ngrams, pool

_WORD = 8  # the bytes in each number of a table
_EMPTY = bytes(_WORD)  # the table of a row without n-grams


@dataclass(kw_only=True, eq=False)
class _Counted(Metric):
    """A metric of a pool of n-grams, computed from the pool's size and the sum of `_term(count)`.

    The pool is one example's outputs, or in the corpus form those of all the examples. The corpus
    form keeps a table per row, as one `bytes`: the row's size, and then the hash of each n-gram.
    """

    axis = "diversity"
    grows_with_outputs = True
    undefined = "the outputs are too short to hold an n-gram of that order"
    ceiling: ClassVar[float] = np.inf

    order: int
    pooled: bool = False  # whether this is the corpus form
    tokenize: Tokenize = option("standard", TOKENIZE_HELP)
    lowercase: bool = option(False, "ignore case")

    @property
    def has_bulky_measures(self) -> bool:
        """The corpus form keeps every example's n-grams."""
        return self.pooled

    @abstractmethod
    def _term(self, counts: Ints) -> Floats:
        """What an n-gram adds to the sum, given how often it occurs."""

    @abstractmethod
    def _value(self, terms: Floats, sizes: Floats) -> Floats:
        """The metric, from the sum of the terms and the pool's size."""

    @abstractmethod
    def _harm(self, grams: Ngrams, outputs: Ints, repeats: Ints, copies: int) -> Floats:
        """Rank a row's distinct outputs, (n,), by how much further copies of each lower the value."""

    def _sizes(self, ngrams: Ints, tokens: Ints) -> Ints:
        return ngrams

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Each row's value. The corpus form gives its tables with and without blanks, (rows, 2)."""
        texts, count = pairs.texts, len(group.at)
        if not group.outputs.size:
            return Measured(np.full((count, 2), None) if self.pooled else np.zeros(count))
        grams = ngrams_of(texts, self.tokenize, self.lowercase, self.order, self.order)
        filled, blanks = group.repeats.copy(), group.blanks
        for row in np.flatnonzero(blanks):  # blanks copy the output that does most harm
            outputs = group.outputs[row]
            harm = self._harm(grams, outputs, filled[row], blanks[row]).round(9)
            copied = max(range(len(outputs)), key=lambda n: (harm[n], texts[outputs[n]]))
            filled[row, copied] += blanks[row]
        if self.pooled:
            tables = self._tables(grams, group, filled, texts)
            without = self._tables(grams, group, group.repeats, texts) if blanks.any() else tables
            return Measured(np.column_stack([tables, without]))
        pooled, counts, sizes = self._pool(grams, group, filled, texts)
        owners = np.repeat(np.arange(count), np.diff(pooled.offsets))
        terms = np.bincount(owners, self._term(counts), count).astype(float)
        return Measured(self._defined(terms, sizes.astype(float)))

    def left_out(self, rows: int) -> Measures:
        """In the corpus form, a row that is left out has an empty table."""
        if not self.pooled:
            return super().left_out(rows)
        tables = np.empty((rows, 2), dtype=object)
        tables.fill(_EMPTY)  # np.full would strip the bytes' trailing zeros
        return tables

    def _pool(
        self, grams: Ngrams, group: Group, repeats: Ints, texts: Texts
    ) -> tuple[Ragged, Ints, Ints]:
        """Each row's distinct n-grams, how often each occurs, and each row's size."""
        rows, count = group.outputs.shape
        lengths = np.diff(tokens_of(texts, self.tokenize, self.lowercase).offsets)[group.outputs]
        sizes = (self._sizes(grams.totals[group.outputs, 0], lengths) * repeats).sum(axis=1)
        sets = Ragged(group.outputs.ravel(), np.arange(rows + 1) * count)
        return *pool(grams, sets, repeats.ravel()), sizes

    def _tables(self, grams: Ngrams, group: Group, repeats: Ints, texts: Texts) -> Measures:
        """Each row's table, which repeats a hash as often as its n-gram occurs."""
        pooled, counts, sizes = self._pool(grams, group, repeats, texts)
        hashes = grams.hashes[pooled.items].repeat(counts)
        starts = offsets_of(counts)[pooled.offsets]
        packed = np.insert(hashes, starts[:-1], sizes).tobytes()
        bounds = ((starts + np.arange(len(starts))) * _WORD).tolist()
        return np.fromiter((packed[a:b] for a, b in pairwise(bounds)), object, len(sizes))

    def summarise(self, measures: Any) -> Summary:
        """The mean over the examples, or in the corpus form the value of their common pool."""
        if not self.pooled:
            return super().summarise(measures)
        with_blanks, without_blanks = measures.map(itemgetter(0)), measures.map(itemgetter(1))
        if all(filled is not None and filled == plain for filled, plain in measures):
            return self._pooled(with_blanks)
        # An example that is all blank has no table, and copies the largest example.
        largest = max(filter(None, with_blanks), key=_rank, default=None)
        if largest is None:
            return Summary(0.0, None, np.zeros(len(measures)))
        summary = self._pooled(with_blanks.map(lambda table: table or largest))
        # Copying n-grams that are rare in the file can raise the entropy, but blanks must not help.
        plain = self._pooled(without_blanks.map(lambda table: table or _EMPTY))
        return plain if plain.value < summary.value else summary

    def _pooled(self, tables: Series[bytes]) -> Summary:
        lengths = np.fromiter(map(len, tables), np.int32, len(tables)) // _WORD
        sizes = np.empty(len(tables))
        blocks = (_unpacked(tables, rows, lengths, sizes) for rows in blocks_of(lengths))
        total, lost = 0.0, np.zeros(len(tables))  # what the sum loses without each example
        for hashes, owners, own in by_hash(blocks, int(lengths.sum())):
            ids = vocabulary(hashes)[0]
            pooled = np.bincount(ids, own).astype(np.int64)
            terms = self._term(pooled)
            total += terms.sum()
            np.add.at(lost, owners, terms[ids] - self._term(pooled[ids] - own))
        value = self._defined(np.array([total]), np.array([sizes.sum()]))[0]
        np.subtract(total, lost, out=lost)  # in place, to save memory in a large run
        without_each = self._defined(lost, np.subtract(sizes.sum(), sizes, out=sizes))
        return jackknife(float(value), without_each, self.ceiling)

    def _defined(self, terms: Floats, sizes: Floats) -> Floats:
        return self._value(terms, np.where(sizes > 0, sizes, np.nan))


def _unpacked(tables: Series[bytes], rows: slice, lengths: Counts, sizes: Floats) -> Entries:
    """Each distinct n-gram of some rows' tables: its hash, its row, and how often it occurs there.

    `lengths` has every table's length in words. The rows' sizes are written into `sizes`.
    """
    words = np.frombuffer(b"".join(tables[rows]), np.uint64)
    heads = offsets_of(lengths[rows])[:-1]
    sizes[rows], hashes = words[heads], np.delete(words, heads)
    owners = np.arange(rows.start, rows.stop).repeat(lengths[rows] - 1)
    is_new = np.ones(len(hashes), dtype=np.bool_)
    is_new[1:] = (hashes[1:] != hashes[:-1]) | (owners[1:] != owners[:-1])
    firsts = np.flatnonzero(is_new)
    return hashes[firsts], owners[firsts], np.diff(firsts, append=len(hashes))


def _rank(table: bytes) -> tuple[int, ...]:
    """A key that sorts tables by their size, and then by their n-grams in any order."""
    words = np.frombuffer(table, np.uint64)
    distinct = np.unique(words[1:])
    return words[0], len(distinct), distinct.sum(), words.sum()


@dataclass(kw_only=True, eq=False)
class Distinct(_Counted):
    """The share of the outputs' n-grams (runs of N words) that are not repeats, from 0 to 1."""

    ceiling = 1.0

    denominator: Literal["ngrams", "tokens"] = option(
        "ngrams", "whether the distinct n-grams are divided by the number of n-grams or of tokens"
    )

    def _term(self, counts: Ints) -> Floats:
        return (counts > 0).astype(np.float64)

    def _value(self, terms: Floats, sizes: Floats) -> Floats:
        return terms / sizes

    def _sizes(self, ngrams: Ints, tokens: Ints) -> Ints:
        return tokens if self.denominator == "tokens" else ngrams

    def _harm(self, grams: Ngrams, outputs: Ints, repeats: Ints, copies: int) -> Floats:
        return np.asarray(grams.totals[outputs, 0], float)  # the longest adds most to divide by


@dataclass(kw_only=True, eq=False)
class Entropy(_Counted):
    """How varied the outputs' n-grams (runs of N words) are, as an entropy in nats."""

    def _term(self, counts: Ints) -> Floats:
        return np.asarray(counts * np.log(np.maximum(counts, 1)))

    def _value(self, terms: Floats, sizes: Floats) -> Floats:
        return np.asarray(np.log(sizes) - terms / sizes).clip(0)

    def _harm(self, grams: Ngrams, outputs: Ints, repeats: Ints, copies: int) -> Floats:
        own = [slice(*grams.offsets[0, text : text + 2]) for text in outputs.tolist()]
        owners = np.repeat(np.arange(len(own)), [part.stop - part.start for part in own])
        counts = np.concatenate([grams.counts[part] for part in own])
        ids = np.unique(np.concatenate([grams.ids[part] for part in own]), return_inverse=True)[1]
        pooled = np.bincount(ids, counts * repeats[owners]).astype(np.int64)
        added = self._term(pooled[ids] + copies * counts) - self._term(pooled[ids])
        terms = self._term(pooled).sum() + np.bincount(owners, added, len(own))
        sizes = pooled.sum() + copies * grams.totals[outputs, 0]
        return np.asarray(-self._value(terms, sizes.clip(1).astype(np.float64)))
