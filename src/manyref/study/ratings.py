"""A study's ratings as arrays for analysis, without those of raters who failed their checks."""

import functools
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyref.runtime.errors import InputError
from manyref.scoring.scores import defined
from manyref.stats.intervals import percentile_interval
from manyref.stats.regression import centred
from manyref.stats.types import Floats, Ints
from manyref.study.folder import Kind, kind_of
from manyref.study.groups import Group, OptionGroup, sources_of
from manyref.study.records import Rater, Rating, Records

Item = tuple[Group, int]  # one option, given as its group and its position in that group
FEWEST_SOURCES = 8  # with fewer sources, a regression's interval means nothing


def item_key(group: Group, option: int) -> Hashable:
    """Return the key under which an option's ratings are pooled.

    In a comparison, a system's set keeps its key whichever other sets it was shown beside.
    """
    if isinstance(group, OptionGroup):
        return group.id, option
    return group.example, group.options[option].system


def _numbered(keys: Iterable[Hashable]) -> Ints:
    """Number the distinct keys from 0, in the order in which they first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


@dataclass
class Criterion:
    """The ratings on one of the study's questions.

    Every array is (ratings,). The integer arrays number each rating's option, rater, source and
    screen from 0.
    """

    options: list[Item]  # the distinct options, which `items` indexes
    items: Ints
    raters: Ints
    sources: Ints
    screens: Ints  # a screen is the ratings that one rater gave to one group
    values: Floats  # as typed in a comparison, and their logs in a trade-off study
    scores: Floats  # the values as z-scores within each rater, and never within a group

    @classmethod
    def of(cls, ratings: Sequence[Rating]) -> "Criterion":
        """Make the arrays from one criterion's ratings, which must be in the order in which they were given."""
        keys = [item_key(r.group, r.option) for r in ratings]
        options = {key: (r.group, r.option) for key, r in zip(keys, ratings, strict=True)}
        raters, values = _numbered(r.rater for r in ratings), np.array([r.value for r in ratings])
        if isinstance(ratings[0].group, OptionGroup):
            values = np.log(values)
        deviations = centred(values, raters)
        spreads = np.sqrt(np.bincount(raters, deviations**2) / np.bincount(raters))[raters]
        return cls(
            list(options.values()),
            _numbered(keys),
            raters,
            np.array(sources_of([r.group for r in ratings])),
            _numbered((r.rater, r.group.id) for r in ratings),
            values,
            np.divide(deviations, spreads, out=np.zeros(len(values)), where=spreads > 1e-9),
        )

    @property
    def source_count(self) -> int:
        """How many different sources were rated."""
        return int(self.sources.max()) + 1

    @functools.cached_property
    def systems(self) -> NDArray[np.str_]:
        """The name of each option's system, (options,)."""
        return np.array([group.as_example(option).system for group, option in self.options])

    def estimate(self, draws: Floats) -> dict[str, Any]:
        """Return a value with its interval, as `value`, `low` and `high`.

        `draws`, (1 + resamples,), has the value on the data, and then on each resample of the
        sources.
        """
        low, high = percentile_interval(draws[1:], self.source_count)
        return {"value": defined(draws[0]), "low": defined(low), "high": defined(high)}

    def units(self, values: Floats) -> list[Floats]:
        """Split `values`, (ratings,), into an array for each option."""
        by_option = values[np.argsort(self.items, kind="stable")]
        return np.split(by_option, np.bincount(self.items).cumsum()[:-1])

    def means(self, values: Floats) -> Floats:
        """Average `values`, (ratings,), over the ratings of each option. The result is (options,)."""
        return np.bincount(self.items, values) / np.bincount(self.items)


@dataclass
class Collected:
    """All the ratings and raters of a study."""

    kind: Kind
    simulated: bool
    ratings: list[Rating]
    raters: list[Rater]

    @classmethod
    def of(cls, records: Records) -> "Collected":
        """Read what an open study holds now."""
        return cls(records.wording.kind, records.simulated, records.ratings(), records.raters())

    @classmethod
    def load(cls, folder: Path) -> "Collected":
        """Read a study's folder, and refuse one that has no ratings."""
        kind_of(folder)
        if (folder / "ratings.sqlite").exists():
            with Records(folder) as records:
                if (collected := cls.of(records)).ratings:
                    return collected
        raise InputError(f"{folder} has no ratings yet. Collect some with `manyref study serve`.")

    @functools.cached_property
    def criteria(self) -> dict[str, Criterion]:
        """The ratings on each criterion, from the raters who passed their attention checks."""
        counted: dict[str, list[Rating]] = {}
        for rating in self.ratings:
            if not rating.excluded:
                counted.setdefault(rating.criterion, []).append(rating)
        return {name: Criterion.of(own) for name, own in counted.items()}
