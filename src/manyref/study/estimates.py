"""Intervals from resampling a study's sources."""

from typing import Any

from manyref.scoring.scores import defined
from manyref.stats.intervals import percentile_interval
from manyref.stats.types import Floats

FEWEST_SOURCES = 8  # for a regression's interval to mean something


def estimate(draws: Floats, sources: int) -> dict[str, Any]:
    """A value with its interval, from the value followed by its resamples."""
    low, high = percentile_interval(draws[1:], sources)
    return {"value": defined(draws[0]), "low": defined(low), "high": defined(high)}
