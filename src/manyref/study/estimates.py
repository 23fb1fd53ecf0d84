"""Intervals from resampling a study's sources."""

from typing import Any

from manyref.scoring.scores import defined
from manyref.stats.intervals import percentile_interval
from manyref.stats.types import Floats

FEWEST_SOURCES = 8  # with fewer, a regression's interval means nothing


def estimate(draws: Floats, sources: int) -> dict[str, Any]:
    """A value with its interval. `draws` is the value, and then its value on each resample."""
    low, high = percentile_interval(draws[1:], sources)
    return {"value": defined(draws[0]), "low": defined(low), "high": defined(high)}
