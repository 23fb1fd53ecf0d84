"""The order and the names under which a comparison's systems and metrics are shown."""

from collections import Counter

from manyref.tradeoff.decision import merit
from manyref.tradeoff.results import Comparison, System

_LONGEST_NAME = 24  # characters. A metric with a longer name is shown without its options


def deciding_metric(comparison: Comparison) -> str | None:
    """Return the metric that the pick rests on, or None if there is no pick."""
    overall = comparison.overall
    return overall.name if overall and comparison.pick is not None else None


def ranked(comparison: Comparison) -> list[System]:
    """Sort the systems from the pick downwards. Without a pick, they stay in the order given."""
    metric = deciding_metric(comparison)
    if metric is None:
        return comparison.systems
    return sorted(comparison.systems, key=lambda s: (s.name != comparison.pick, -merit(s[metric])))


def labelling_metric(comparison: Comparison) -> str | None:
    """Return the first metric that tells which outputs give the same answer, as `modes` does."""
    return next((m.name for m in comparison.measured if m.per_output == "labels"), None)


def main_metrics(comparison: Comparison) -> list[str]:
    """Choose the few metrics that say the most: the deciding one, the plot's axes, and the count of answers."""
    wanted = [deciding_metric(comparison), *(comparison.axes or ()), labelling_metric(comparison)]
    defined = comparison.metrics
    return [name for name in dict.fromkeys(wanted) if name and name in defined] or defined[:3]


def main_first(comparison: Comparison) -> list[str]:
    """Return all the metrics that have a value, starting with the main ones."""
    return list(dict.fromkeys([*main_metrics(comparison), *comparison.metrics]))


def first_runs(comparison: Comparison) -> list[System]:
    """Return each system, or its first run if it was run several times."""
    return [system.repeats[0] if system.repeats else system for system in comparison.systems]


def short_names(comparison: Comparison) -> dict[str, str]:
    """Give each metric a distinct name to show.

    That is its name as typed, without its options if they are long.
    """
    families = {metric.name: metric.name.partition(":")[0] for metric in comparison.measured}
    counts, seen, names = Counter(families.values()), Counter[str](), {}
    for name, family in families.items():
        seen[family] += 1
        if len(name) <= _LONGEST_NAME or name == family:
            names[name] = name
        else:
            names[name] = family if counts[family] == 1 else f"{family} ({seen[family]})"
    return names


def headings(comparison: Comparison) -> dict[str, str]:
    """Give each metric its short name, with any remark that keeps it from being taken for another metric."""
    names = short_names(comparison)
    return {m.name: m.title.replace(m.name, names[m.name], 1) for m in comparison.measured}


def signatures(comparison: Comparison) -> dict[str, str]:
    """Return each metric's signature, which every exported file carries."""
    return {name: comparison.systems[0][name].signature for name in comparison.metrics}
