"""Turning the values of cells and Python arguments into texts and numbers."""

import ast
import json
import math
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

from manyref.data.messages import is_chat, is_message, last_reply, reply_text, role_of
from manyref.runtime.errors import InputError


def is_missing(value: object) -> bool:
    """Whether a value is None or a data frame's marker for an empty cell."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"


def as_text(value: Any) -> str:
    """One text. A missing value is blank, and a number is the digits that spell it."""
    if isinstance(value, str) or type(value) is int:
        return str(value)
    if is_missing(value):
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, numbers.Number):
        return str(value)
    raise InputError(f"expected a text, found {type(value).__name__} {str(value)[:60]}.")


def as_texts(value: Any) -> tuple[str, ...]:
    """A list of texts, where a lone one stands for a list of one."""
    if type(value) is str:
        return (value,)
    if type(value) is not list and (
        isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)
    ):
        return (as_text(value),)
    return tuple([item if type(item) is str else as_text(item) for item in value])


def as_outputs(value: Any) -> tuple[str, ...]:
    """A list of outputs, each a text, a reply, or a chat that ends in a reply."""
    if type(value) is str:
        return (value,)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return (_as_output(value),)
    items = value if type(value) is list else list(value)
    if is_chat(items) and any(role_of(item) != "assistant" for item in items if is_message(item)):
        return (last_reply(items),)
    return tuple([item if type(item) is str else _as_output(item) for item in items])


def _as_output(value: Any) -> str:
    if isinstance(value, Mapping):
        return reply_text(value)
    return last_reply(value) if is_chat(value) else as_text(value)


def spelled_list(cell: str) -> list[str] | None:
    """The list of texts that a cell spells in JSON or as pandas writes one, if it does."""
    if not re.fullmatch(r"""\[\s*(["'].*["']\s*)?\]""", cell.strip(), re.DOTALL):
        return None
    for parse in (json.loads, _python_list):
        try:
            texts = parse(cell.strip())
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            continue
        if isinstance(texts, list) and all(isinstance(text, str) for text in texts):
            return texts
    return None


def _python_list(cell: str) -> object:
    # A NumPy array prints without commas, and Python would join its items into one text.
    quoted = r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\s*,?"""
    return ast.literal_eval(re.sub(quoted, r"\1,", cell))


def as_number(value: Any) -> float:
    """A finite number, written with a decimal point or comma. NaN for an empty cell."""
    if is_missing(value):
        return math.nan
    text = str(int(value) if isinstance(value, bool) else value).strip().replace("\u2212", "-")
    if text.lower() in ("", "na", "n/a", "nan", "null"):
        return math.nan
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{text!r} could be a decimal or thousands. Write it with a point.")
    try:
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise InputError(f"expected a number, found {text[:60]!r}.")
