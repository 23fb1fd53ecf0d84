"""The error for bad input, and helpers for wording its messages."""

import difflib
import importlib.util
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the place, the fault and the remedy."""


def is_out_of_memory(error: RuntimeError) -> bool:
    """Whether torch ran out of memory, on any device."""
    spelled = f"{type(error).__name__} {error}"
    return any(
        sign in spelled for sign in ("OutOfMemory", "out of memory", "can't allocate memory")
    )


def suggest(typed: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the known name nearest to `typed`, or ""."""
    names = {name.lower(): name for name in known}
    close = difflib.get_close_matches(typed.lower(), names, n=1)
    return f" Did you mean {names[close[0]]!r}?" if close else ""


def plural(count: int, noun: str) -> str:
    """Write a count with its noun: "1 row", "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    """Write names as a phrase: "a", "a and b", "a, b and c", or the first few and a count."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def require_extra(extra: str, *modules: str) -> None:
    """Refuse to go on if a module of an optional extra is missing, and name the install command."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"this needs {module}, from the {extra!r} extra. "
                f'In a clone of manyref, run: pip install ".[{extra}]"'
            )
