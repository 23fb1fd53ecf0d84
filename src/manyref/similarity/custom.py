"""A user's own function of two texts as a similarity."""

import functools
import importlib
import math
import runpy
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Similarity, Texts
from manyref.stats.types import Floats, Ints

PairFunction = Callable[[str, str], float]


@dataclass(kw_only=True, eq=False)
class Custom(Similarity):
    """Your own function(output, reference), called once for each distinct pair."""

    cost = "yours"
    costly = True

    function: str | None = option(None, "FILE.py:NAME or MODULE:NAME")
    floor: float = option(0.0, "its lowest score, which a blank output gets")
    ceiling: float = option(1.0, "its highest score")
    symmetric: bool = option(False, "whether the order of the two texts does not matter")
    call: PairFunction | None = None

    def __post_init__(self) -> None:
        if not self.floor < self.ceiling:
            raise InputError(f"the floor, {self.floor}, must be below the ceiling, {self.ceiling}.")
        if self.call is not None and self.function is not None:
            raise InputError("this similarity has its function already. Drop function=.")
        self._call = self.call or _import(self.function or "")
        self.bounded = self.ceiling > 0 and self.floor >= -self.ceiling

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Call the function, and hold it to its declared range."""
        scores = np.empty(len(left))
        slack = 1e-6 * (self.ceiling - self.floor)
        for n, (a, b) in enumerate(zip(left.tolist(), right.tolist(), strict=True)):
            try:
                score = float(self._call(texts[a], texts[b]))
            except Exception as error:
                raise InputError(
                    f"{self._name} failed on {texts[a][:60]!r} and {texts[b][:60]!r}: {error!r}"
                ) from error
            if not (math.isfinite(score) and self.floor - slack <= score <= self.ceiling + slack):
                raise InputError(
                    f"{self._name} gave {score} for {texts[a][:60]!r} and {texts[b][:60]!r}, "
                    f"outside {self.floor:g} to {self.ceiling:g}. Set its floor and ceiling."
                )
            scores[n] = score
        return scores

    @property
    def identity(self) -> Hashable:
        """The function counts too."""
        return (super().identity, id(self._call))

    def settings(self) -> dict[str, Any]:
        """Names the function."""
        return super().settings() | {"function": self._name}

    @property
    def _name(self) -> str:
        return self.function or getattr(self.call, "__qualname__", type(self.call).__name__)


@functools.cache
def _import(address: str) -> PairFunction:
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
    function: PairFunction = found[name]
    return function
