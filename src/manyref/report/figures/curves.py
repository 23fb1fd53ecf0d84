"""Finding the systems that differ in one setting: a sweep of temperatures, or a run's epochs."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from manyref.data.table import Table
from manyref.tradeoff.results import System

_STAGES = ("epoch", "step", "checkpoint")
_SAMPLING = ("temperature", "top_p", "top_k", "min_p")
_SETTING = re.compile(
    r"(?:^|[\s/_,;:-]+)(epoch|step|checkpoint|temperature|temp|top[_-]?[pk]|min[_-]?p|t(?==))"
    r"[=_ -]?(\d{1,15}(?:\.\d+)?|\.\d+)(?=$|[\s/_,;:-])",
    re.IGNORECASE,
)
_SPELLINGS = {"t": "temperature", "temp": "temperature"} | {
    s.replace("_", ""): s for s in _SAMPLING
}


class Stop(NamedTuple):
    """One system on a curve, with its value of the setting that varies and its label in a plot."""

    value: float
    system: System
    label: str


class Curve(NamedTuple):
    """Systems that differ only in one setting, in the order of its values.

    `name` is what the systems have in common, and may be empty.
    """

    name: str
    setting: str
    stops: list[Stop]

    @property
    def title(self) -> str:
        """The curve's entry in a legend."""
        return f"{self.name}, by {self.setting}" if self.name else f"by {self.setting}"


class _Described(NamedTuple):
    """A system's settings, and whether its name gave them or its columns did."""

    system: System
    settings: dict[str, float]
    by_name: bool


def curves_of(systems: Iterable[System]) -> list[Curve]:
    """Find the curves among some systems. If two settings vary, the curves follow the one with more values."""
    families: dict[str, list[_Described]] = {}
    for system in systems:
        stem, described = _describe(system)
        if described.settings:
            families.setdefault(stem, []).append(described)
    return [curve for stem, family in families.items() for curve in _curves(stem, family)]


def _describe(system: System) -> tuple[str, _Described]:
    """Return what a system is called without its settings, and then those settings."""
    named = {_setting(found[1]): float(found[2]) for found in _SETTING.finditer(system.name)}
    if named:
        return _SETTING.sub("", system.name).strip(" /_,;:-"), _Described(system, named, True)
    settings = {name: _number(_constant(system, name)) for name in _SAMPLING}
    given = {name: value for name, value in settings.items() if math.isfinite(value)}
    model = _constant(system, "model")
    return model, _Described(system, given if model else {}, False)


def _setting(typed: str) -> str:
    letters = re.sub("[_-]", "", typed.lower())
    return _SPELLINGS.get(letters, letters)


def _constant(system: System, column: str) -> str:
    """Return the value that all of a system's examples have in a column, or "" if there is none."""
    found = Table.holding(system.rows).cells([column])
    values = {"" if cell is None else str(cell) for cells in found.values() for cell in cells}
    return values.pop() if len(values) == 1 else ""


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _curves(stem: str, family: list[_Described]) -> list[Curve]:
    """Join systems that share the name `stem` into curves, one for each combination of the other settings."""
    counts = {
        name: len({one.settings[name] for one in family if name in one.settings})
        for name in (*_STAGES, *_SAMPLING)
    }
    stages = [name for name in _STAGES if counts[name] > 1]
    swept = stages[0] if stages else max(_SAMPLING, key=counts.__getitem__)
    lines: dict[str, list[Stop]] = {}
    for system, settings, by_name in family:
        if swept in settings:
            others = [f"{k}={v:.15g}" for k, v in sorted(settings.items()) if k != swept]
            label = f"{settings[swept]:.15g}" if by_name else system.name
            stop = Stop(settings[swept], system, label)
            lines.setdefault(" ".join([stem, *others]).strip(), []).append(stop)
    # Two systems at one value differ in something else too, so they are no curve.
    return [
        Curve(name, swept, sorted(stops, key=lambda stop: stop.value))
        for name, stops in lines.items()
        if 1 < len(stops) == len({stop.value for stop in stops})
    ]
