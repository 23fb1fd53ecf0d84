"""What a metric measures, for readers of a page who did not choose it."""

from manyref.metrics.base import Metric
from manyref.runtime.errors import InputError
from manyref.scoring.catalogue import describe


def meaning_of(metric: Metric) -> str:
    """Return what `manyref metrics` says of a metric, or "" if the metric is a user's own function."""
    if metric.label.endswith("custom"):
        return ""
    try:
        return describe(metric.label)[0].meaning
    except InputError:
        return ""
