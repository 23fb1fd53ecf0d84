"""What a metric measures, for readers of a page who did not choose it."""

from manyref.metrics.base import Metric
from manyref.runtime.errors import InputError
from manyref.scoring.catalogue import describe


def meaning_of(metric: Metric) -> str:
    """What `manyref metrics` says of a metric without its options, or "" for a user's own."""
    try:
        return describe(metric.label)[0].meaning
    except InputError:
        return ""
