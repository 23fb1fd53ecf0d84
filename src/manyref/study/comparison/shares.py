"""Averaging shares over screens, with intervals and tests that allow for who rated what.

A share, such as a system's share of wins, is a number from 0 to 1 for each screen. It is NaN where
the screen says nothing about it. Screens on one source resemble each other, and so do the screens
of one rater. The variance is therefore clustered both ways (Cameron, Gelbach and Miller 2011).
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from manyref.stats.intervals import ALPHA, MIN_SOURCES, holm
from manyref.stats.types import Bools, Floats, Ints

FEWEST_RATERS = 5  # with fewer, a result describes those raters, and not people in general
EVEN = 0.5  # the share that chance gives
_TINY = 1e-12


class Screens(NamedTuple):
    """The number of each screen's source and of its rater. Both arrays are (screens,)."""

    sources: Ints
    raters: Ints

    def source_count(self, present: Bools) -> int:
        """Count the sources of the screens that are `present`."""
        return len(np.unique(self.sources[present]))

    def variance(self, influence: Floats, present: Bools) -> tuple[float, float]:
        """Return the variance of an estimate, and its degrees of freedom.

        `influence` has each screen's part in the estimate's error, and `present` says which screens
        count. Both are (screens,).
        """
        parts, sources, raters = influence[present], self.sources[present], self.raters[present]
        by_source, source_count = _clustered(parts, sources)
        if len(np.unique(raters)) < FEWEST_RATERS:
            return by_source, source_count - 1
        by_rater, rater_count = _clustered(parts, raters)
        by_both, _ = _clustered(parts, sources * (raters.max() + 1) + raters)
        if by_rater <= by_both + _TINY:
            return by_source, source_count - 1
        total = by_source + by_rater - by_both
        # Satterthwaite's approximation.
        spread = by_source**2 / (source_count - 1) + by_rater**2 / (rater_count - 1)
        return total, max(total**2 / spread, min(source_count, rater_count) - 1)


def _clustered(parts: Floats, clusters: Ints) -> tuple[float, int]:
    """Return the variance with each cluster as one independent draw, and the number of clusters."""
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], parts)
    return float(sums @ sums) * len(sums) / (len(sums) - 1), len(sums)


def _influence(shares: Floats) -> Floats:
    """Return each screen's part in the error of the mean."""
    deviations: Floats = np.nan_to_num(shares - np.nanmean(shares))
    return deviations / int(np.count_nonzero(~np.isnan(shares)))


def summary(shares: Floats, screens: Screens) -> dict[str, Any]:
    """Return the mean share and, if there are enough sources, its interval.

    The interval is Wilson's, for the number of independent screens that would give the same
    variance.
    """
    present = ~np.isnan(shares)
    sources = screens.source_count(present)
    mean = float(np.nanmean(shares)) if sources else None
    if mean is None or sources < MIN_SOURCES:
        return {"value": mean, "low": None, "high": None, "sources": sources}
    variance, freedom = screens.variance(_influence(shares), present)
    size = mean * (1 - mean) / variance if variance > _TINY else sources
    # Wilson's interval is centred between the mean and one half, and this is the weight of the half.
    pull = float(stdtrit(freedom, 1 - ALPHA / 2)) ** 2 / size
    half = float(np.sqrt(pull * mean * (1 - mean) + pull**2 / 4))
    low, high = ((mean + pull / 2 + side) / (1 + pull) for side in (-half, half))
    return {"value": mean, "low": max(low, 0.0), "high": min(high, 1.0), "sources": sources}


def p_value(first: Floats, second: Floats, screens: Screens) -> float:
    """Return the two-sided p-value that two mean shares are equal.

    It is never below that of a sign test in which every source that differs points the same way.
    """
    difference = abs(np.nanmean(first) - np.nanmean(second))
    if difference < _TINY:
        return 1.0
    present = ~(np.isnan(first) & np.isnan(second))
    variance, freedom = screens.variance(_influence(first) - _influence(second), present)
    tail = stdtr(freedom, -difference / np.sqrt(max(variance, _TINY)))
    differing = screens.source_count(present & (first != second))
    return float(min(1.0, max(2 * tail, 2.0 ** (1 - min(differing, 1000)))))


def ranked(contenders: Mapping[str, Floats], screens: Screens) -> list[dict[str, Any]]:
    """Return a row with the `summary` of each contender's shares, starting with the best.

    If the best has an interval, every other row that has one gets a `p_value` against the best. The
    best is chosen from the data, so Holm's correction counts every pair.
    """
    rows = [
        {"name": name, **summary(shares, screens), "p_value": None}
        for name, shares in contenders.items()
        if not np.isnan(shares).all()
    ]
    rows.sort(key=lambda row: (-row["value"], row["name"]))
    tested = [row for row in rows[1:] if row["low"] is not None]
    if tested and rows[0]["low"] is not None:
        best = contenders[rows[0]["name"]]
        raw = np.array([p_value(best, contenders[row["name"]], screens) for row in tested])
        pairs = math.comb(len(rows), 2)
        for row, adjusted in zip(tested, holm(raw, pairs).tolist(), strict=True):
            row["p_value"] = adjusted
    return rows


def not_behind(rows: list[dict[str, Any]]) -> list[str]:
    """Return the names of the `ranked` rows that are not significantly behind the first."""
    return [row["name"] for row in rows[1:] if row["p_value"] is None or row["p_value"] >= ALPHA]
