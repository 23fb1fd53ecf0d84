"""The order and the names under which a comparison's systems and metrics are shown."""

from collections import Counter

from manyref.tradeoff.decision import merit
from manyref.tradeoff.results import Comparison, System

_LONGEST_NAME = 24  # characters of a metric's name, before its options are left out


def deciding_metric(comparison: Comparison) -> str | None:
    """The metric that the pick rests on, if there is a pick."""
    overall = comparison.overall
    return overall.name if overall and comparison.pick is not None else None


def ranked(comparison: Comparison) -> list[System]:
    """The systems from the pick downwards, or as they were given if there is no pick."""
    metric = deciding_metric(comparison)
    if metric is None:
        return comparison.systems
    return sorted(comparison.systems, key=lambda s: (s.name != comparison.pick, -merit(s[metric])))


def labelling_metric(comparison: Comparison) -> str | None:
    """The first metric that tells which outputs give the same answer, as `modes` does."""
    return next((m.name for m in comparison.measured if m.per_output == "labels"), None)


def main_metrics(comparison: Comparison) -> list[str]:
    """The few metrics that say the most: the pick's, the two axes, and the count of answers."""
    wanted = [deciding_metric(comparison), *(comparison.axes or ()), labelling_metric(comparison)]
    defined = comparison.metrics
    return [name for name in dict.fromkeys(wanted) if name and name in defined] or defined[:3]


def main_first(comparison: Comparison) -> list[str]:
    """All the metrics that have a value, starting with the main ones."""
    return list(dict.fromkeys([*main_metrics(comparison), *comparison.metrics]))


def first_runs(comparison: Comparison) -> list[System]:
    """Each system, or its first run if it was run several times."""
    return [system.repeats[0] if system.repeats else system for system in comparison.systems]


def short_names(comparison: Comparison) -> dict[str, str]:
    """Each metric as typed, or without its options if they are long. No two are the same."""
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
    """The short names, with what a metric's title adds so that it is not taken for another."""
    names = short_names(comparison)
    return {m.name: m.title.replace(m.name, names[m.name], 1) for m in comparison.measured}


def signatures(comparison: Comparison) -> dict[str, str]:
    """Each metric's signature, which every exported file carries."""
    return {name: comparison.systems[0][name].signature for name in comparison.metrics}
