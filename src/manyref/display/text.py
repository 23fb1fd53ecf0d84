"""Formatting numbers, and making users' text safe to show."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_OUT_OF_100 = 5  # a column with a value this large is taken to hold scores out of 100


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a terminal does not act on them."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def wrapped(text: str, width: int) -> str:
    """Printable text whose lines are wrapped at this width. A word or a path is never broken."""
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, printable(text).split("\n")))


def decimals_for(values: Iterable[float | None], margins: Sequence[float] = ()) -> int:
    """How many decimals to show for a column of scores.

    Scores out of 100 get two at most, and scores around 1 get four. `margins` are half the widths
    of the scores' intervals, and the smallest margin is shown with one or two significant digits.
    """
    largest = max((abs(value) for value in values if value is not None), default=0)
    most = 2 if largest >= _OUT_OF_100 else 4
    margin = min((margin for margin in margins if margin > 1e-9), default=None)
    if margin is None:
        return most
    return min(most, max(0, math.ceil(-math.log10(margin / 3))))


def number(value: float | None, decimals: int = 3) -> str:
    """Write a number with so many decimals, or a dash for None."""
    # Adding 0.0 turns a negative zero into a positive one.
    return "-" if value is None else f"{round(value, decimals) + 0.0:.{decimals}f}"


def estimate(value: float | None, low: float | None, high: float | None, decimals: int) -> str:
    """A value with its interval, as in 0.5 ±0.1. A very uneven interval shows each side."""
    if value is None or low is None or high is None:
        return number(value, decimals)
    below, above = value - low, high - value
    margin = f"±{number((high - low) / 2, decimals)}"
    if max(below, above) > 2 * min(below, above) + 10**-decimals:
        margin = f"+{number(above, decimals)}/-{number(below, decimals)}"
    return f"{number(value, decimals)} {margin}"


def interval(entry: Mapping[str, float | None] | None, decimals: int = 3) -> str:
    """A value with the ends of its interval, as in 0.5 (0.4 to 0.6), or a dash if it is absent."""
    if entry is None or entry["low"] is None:
        return number(entry["value"] if entry else None, decimals)
    value, low, high = (number(entry[key], decimals) for key in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def natural_order(label: str) -> tuple[Any, ...]:
    """A sort key that puts "2" before "10", alone or inside a text."""
    try:
        if math.isfinite(value := float(label)):
            return ("", value)
    except ValueError:
        pass
    parts = re.split(r"(\d{1,18})", label)
    return tuple(int(part) if n % 2 else part.lower() for n, part in enumerate(parts))


def inert(cell: object) -> object:
    """Quote a cell that a spreadsheet would otherwise run as a formula."""
    if isinstance(cell, str) and cell.lstrip(" \t\r\n").startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell
