"""Typed options: dataclass fields filled from `key=value` text."""

import dataclasses
import functools
import math
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal

from manyref.runtime.errors import InputError

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclasses.dataclass(frozen=True)
class Option:
    """One setting: its type, default, meaning and allowed range."""

    kind: Any
    default: Any
    help: str
    low: float
    high: float

    @property
    def values(self) -> str:
        """A phrase that says which values may be typed, for help and error messages."""
        if typing.get_origin(self.kind) is Literal:
            return "|".join(typing.get_args(self.kind))
        if self.kind in (int, float):
            number = "a whole number" if self.kind is int else "a number"
            return number + (f" from {self.low:g} to {self.high:g}" if self.high < math.inf else "")
        return "true|false" if self.kind is bool else "text"

    def parse(self, key: str, text: str) -> Any:
        """Convert the text that a user typed for the option `key`, or refuse it."""
        try:
            if self.kind is bool:
                return _BOOLEANS[text.lower()]
            if self.kind in (int, float):
                if math.isfinite(number := self.kind(text)) and self.low <= number <= self.high:
                    return number
            elif self.kind is not str:
                return {value.lower(): value for value in typing.get_args(self.kind)}[text.lower()]
            elif text:
                return text
        except (KeyError, ValueError, OverflowError):
            pass
        raise InputError(f"{key}={text} is not valid. {key} takes {self.values}.")


def option(default: Any, help: str, low: float = -math.inf, high: float = math.inf) -> Any:
    """Declare a dataclass field that users may set."""
    return dataclasses.field(default=default, metadata={"help": help, "low": low, "high": high})


def options_of(cls: type) -> dict[str, Option]:
    """The options that a dataclass declares, by name."""
    return _declared(cls)


@functools.cache
def _declared(cls: type) -> dict[str, Option]:
    found = {}
    for field in dataclasses.fields(cls):
        if "help" in field.metadata:
            kind = field.type
            if typing.get_origin(kind) in (typing.Union, types.UnionType):  # X | None
                kind = typing.get_args(kind)[0]
            found[field.name] = Option(kind, field.default, **field.metadata)
    return found


def take(cls: type, typed: Mapping[str, str]) -> dict[str, Any]:
    """Parse those of the typed options that belong to `cls`."""
    known = options_of(cls)
    return {key: known[key].parse(key, text) for key, text in typed.items() if key in known}


def settings_of(instance: object) -> dict[str, Any]:
    """The values of an instance's options, without those that are None."""
    values = {key: getattr(instance, key) for key in options_of(type(instance))}
    return {key: value for key, value in values.items() if value is not None}


def spelled(settings: Mapping[str, Any]) -> str:
    """Write settings as `key=value,key=value`."""
    words = {k: str(v).lower() if isinstance(v, bool) else v for k, v in settings.items()}
    return ",".join(f"{key}={word}" for key, word in words.items())
