"""Ratings ready for analysis: on a log scale, and normalised by rater."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from manyref.runtime.errors import InputError
from manyref.stats.regression import centred
from manyref.stats.types import Floats, Ints
from manyref.study.groups import OptionGroup, check_study
from manyref.study.store import Rating, Store
from manyref.study.wording import read_wording

SIMULATED = "SIMULATED RATINGS: they support no claim about people."
FEWEST_SOURCES = 8  # for an interval from resampling sources to mean something


def open_store(folder: Path) -> Store:
    """A study's database, which must hold ratings."""
    check_study(folder)
    if (folder / "ratings.sqlite").exists() and (
        store := Store(folder, read_wording(folder))
    ).ratings():
        return store
    raise InputError(f"{folder} has no ratings yet. Collect some with `manyref study serve`.")


def _numbered(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


@dataclass
class Criterion:
    """One criterion's ratings, from the raters who count. Every array has an entry a rating."""

    options: list[tuple[OptionGroup, int]]  # the distinct options, which `items` indexes
    items: Ints
    raters: Ints
    sources: Ints
    logs: Floats
    scores: Floats  # each rater's logs as z-scores; never normalised by group

    @classmethod
    def of(cls, ratings: Sequence[Rating]) -> "Criterion":
        """From one criterion's ratings."""
        options = {(r.group.id, r.option): (r.group, r.option) for r in ratings}
        raters, logs = _numbered(r.rater for r in ratings), np.log([r.value for r in ratings])
        deviations = centred(logs, raters)
        spreads = np.sqrt(np.bincount(raters, deviations**2) / np.bincount(raters))[raters]
        scores = np.divide(deviations, spreads, out=np.zeros(len(logs)), where=spreads > 1e-9)
        items = _numbered((r.group.id, r.option) for r in ratings)
        return cls(
            list(options.values()),
            items,
            raters,
            _numbered(r.group.example for r in ratings),
            logs,
            scores,
        )

    def units(self, values: Floats) -> list[Floats]:
        """The values that belong to each option."""
        return np.split(
            values[np.argsort(self.items, kind="stable")], np.bincount(self.items).cumsum()[:-1]
        )

    @property
    def means(self) -> Floats:
        """Each option's mean score."""
        return np.bincount(self.items, self.scores) / np.bincount(self.items)


def by_criterion(store: Store) -> dict[str, Criterion]:
    """The ratings of the raters who passed their attention checks."""
    ratings: dict[str, list[Rating]] = {}
    for rating in store.ratings():
        if not rating.excluded:
            ratings.setdefault(rating.criterion, []).append(rating)
    return {name: Criterion.of(listed) for name, listed in ratings.items()}
