"""A user's own function, and a function of two texts as a similarity."""

import functools
import importlib
import inspect
import math
import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Part, Similarity, Texts
from manyref.stats.types import Floats, Ints

Function = Callable[..., float]


@dataclass(kw_only=True, eq=False)
class UserFunction(Part):
    """A user's function, given as an object or by its address, whose scores must keep to a range."""

    cost = "yours"
    costly = True
    cacheable = False  # nothing tells when its code has changed

    function: str | None = option(None, "your function, as FILE.py:NAME or MODULE:NAME")
    floor: float = option(0.0, "its lowest score, which a blank output gets")
    ceiling: float = option(1.0, "its highest score")
    call: Function | None = None

    def __post_init__(self) -> None:
        if not self.floor < self.ceiling:
            raise InputError(f"the floor, {self.floor}, must be below the ceiling, {self.ceiling}.")
        if self.call is not None and self.function is not None:
            raise InputError("this metric has its function already. Drop function=.")
        self._call = self.call or import_function(self.function or "")
        self._parameters = _parameters_of(self._call)

    @property
    def function_name(self) -> str:
        """The function's name in signatures and messages."""
        return self.function or getattr(self.call, "__qualname__", type(self.call).__name__)

    def settings(self) -> dict[str, Any]:
        """The options, with the function's name."""
        return super().settings() | {"function": self.function_name}

    def takes(self, name: str) -> bool:
        """Whether the function has a parameter of this name, after the output."""
        return name in list(self._parameters)[1:]

    def requires(self, name: str) -> bool:
        """Whether the function's parameter of this name has no default."""
        return self._parameters[name].default is inspect.Parameter.empty

    def checked(self, *texts: str, **context: Any) -> float:
        """Call the function. If it fails, or its score is out of range, the error names the texts."""

        def shown() -> str:
            return " and ".join(repr(text[:60]) for text in texts)

        try:
            score = float(self._call(*texts, **context))
        except Exception as error:
            raise InputError(f"{self.function_name} failed on {shown()}: {error!r}") from error
        slack = 1e-6 * (self.ceiling - self.floor)
        if not (math.isfinite(score) and self.floor - slack <= score <= self.ceiling + slack):
            raise InputError(
                f"{self.function_name} gave {score} for {shown()}, outside {self.floor:g} to "
                f"{self.ceiling:g}. Set its floor and ceiling."
            )
        return score


@dataclass(kw_only=True, eq=False)
class Custom(UserFunction, Similarity):
    """Your own function(output, reference), called once for each distinct pair."""

    symmetric: bool = option(False, "whether the order of the two texts does not matter")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.bounded = self.ceiling > 0 and self.floor >= -self.ceiling
        self.sees_source = "source" in list(self._parameters)[2:]

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Call the function on each pair."""
        pairs = zip(left.tolist(), right.tolist(), strict=True)
        return np.array([self.checked(texts[a], texts[b]) for a, b in pairs])

    def pairs_with_source(self, texts: Texts, left: Ints, right: Ints, sources: Ints) -> Floats:
        """Call the function on each pair with `source=`, which is None for an example without one."""
        given = [texts[source] if source >= 0 else None for source in sources.tolist()]
        cells = zip(left.tolist(), right.tolist(), given, strict=True)
        return np.array([self.checked(texts[a], texts[b], source=s) for a, b, s in cells])


def second_text(function: Function) -> str | None:
    """What a function compares an output with: "references" one at a time, or the "source".

    None for a quality: a function that takes no second text, or all the `references` at once.
    """
    parameters = _parameters_of(function)
    later = list(parameters.values())[1:]
    if not parameters or any(p.kind is p.VAR_POSITIONAL for p in parameters.values()):
        return "references"
    if "references" in parameters or not later or later[0].kind >= later[0].KEYWORD_ONLY:
        return None
    return "source" if later[0].name == "source" else "references"


def _parameters_of(function: Function) -> Mapping[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # a compiled function need not say
        return {}


@functools.cache
def import_function(address: str) -> Function:
    """The function at FILE.py:NAME or MODULE:NAME."""
    place, _, name = address.rpartition(":")
    if not place:
        raise InputError("name your function, as in custom:function=my_metric.py:overlap.")
    try:
        found = (
            runpy.run_path(place) if place.endswith(".py") else vars(importlib.import_module(place))
        )
    except Exception as error:
        raise InputError(f"cannot import {place}: {error!r}") from error
    if not callable(found.get(name)):
        raise InputError(f"{place} has no function named {name!r}.")
    function: Function = found[name]
    return function
