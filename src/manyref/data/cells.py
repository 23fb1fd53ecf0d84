"""Turning the values of cells and Python arguments into texts and numbers."""

import ast
import json
import math
import numbers
import re
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

from manyref.data.messages import (
    OBJECT,
    is_chat,
    is_message,
    is_parts,
    last_reply,
    reply_text,
    role_of,
)
from manyref.runtime.errors import InputError

# Where transformers' pipelines, and people, keep the text of an object in a list of outputs.
_TEXT_KEYS = ("generated_text", "summary_text", "translation_text", "caption", "answer", "output")
_ONLY_TEXT = frozenset({str})
_SPELLED_LIST = re.compile(r"""\[\s*(["'].*["']\s*|\{.*\}\s*)?\]""", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]++|\\.)*+'|\"(?:[^\"\\]++|\\.)*+\"""")
_PLAIN_LIST = re.compile(r"""\[(?:\s*+(?:"[^"\\\n]*+"|'[^'\\\n]*+')\s*+,?)+\]""")  # with no escapes


class ErrorCell(str):
    """A spreadsheet's cell that holds an error, such as #NAME?, in place of a value."""

    __slots__ = ()


def is_missing(value: object) -> bool:
    """Whether a value is None or a data frame's marker for an empty cell."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"


def as_text(value: Any) -> str:
    """A value as one text. A missing value is blank, and a number becomes its digits."""
    if isinstance(value, ErrorCell):
        raise InputError(
            "the cell holds a spreadsheet's error, not a text. A text that starts with =, + or - "
            "becomes one, unless the cell is formatted as text."
        )
    if isinstance(value, str) or type(value) is int:
        return str(value)
    if is_missing(value):
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, numbers.Number):
        return str(value)
    raise InputError(f"expected a text, found {type(value).__name__} {str(value)[:60]}.")


def as_label(value: Any) -> str:
    """A value as an id or a name. 7.0 becomes "7", since a data frame with a gap holds ids as floats."""
    if type(value) is int:
        return str(value)
    if type(value) is not str:
        value = as_text(int(value) if isinstance(value, float) and value.is_integer() else value)
    return unicodedata.normalize("NFC", value.strip())


def label_of(cell: Any) -> str:
    """Any cell as a label to compare with others. A list or an object is spelled out."""
    try:
        return as_label(cell)
    except InputError:
        return repr(cell)


def as_outputs(value: Any) -> tuple[str, ...]:
    """A value as texts. It may be one output or a list, each a text, a reply, or a chat with a reply."""
    if type(value) is str:
        return (value,)
    if type(value) is list:
        items = value
    elif isinstance(value, OBJECT):  # SQuAD's answers are an object with a list of texts
        return tuple(value["text"]) if _is_texts(value.get("text")) else (_as_output(value),)
    elif isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return (_as_output(value),)
    else:
        items = list(value)
    if _ONLY_TEXT.issuperset(map(type, items)):
        return tuple(items)
    if is_parts(items):
        return (reply_text({"content": items}),)
    if is_chat(items) and any(role_of(item) != "assistant" for item in items if is_message(item)):
        return (last_reply(items),)
    return tuple([item if type(item) is str else _as_output(item) for item in items])


def _is_texts(value: Any) -> bool:
    return type(value) is list and _ONLY_TEXT.issuperset(map(type, value))


def _as_output(value: Any) -> str:
    if isinstance(value, OBJECT):
        if "message" in value or "content" in value or "text" in value:
            return reply_text(value)
        keys = [key for key in _TEXT_KEYS if key in value]
        return _as_output(value[keys[0]]) if keys else reply_text(value)
    if is_parts(value):
        return reply_text({"content": value})
    return last_reply(value) if is_chat(value) else as_text(value)


def spelled_list(cell: str) -> list[Any] | None:
    """Parse a cell that spells a list of texts or of messages, as JSON or pandas does, or give None."""
    if _PLAIN_LIST.fullmatch(cell := cell.strip()):  # the usual case needs no parser
        return [text[1:-1] for text in _QUOTED.findall(cell)]
    if not _SPELLED_LIST.fullmatch(cell):
        return None
    for parse in (json.loads, _python_list):
        try:
            items: Any = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if _is_texts(items) or is_chat(items):
            return list(items)
    return None


def _python_list(cell: str) -> object:
    if not cell[1:].lstrip().startswith("{"):
        # A NumPy array prints without commas, and Python would join its items into one text.
        cell = re.sub(rf"({_QUOTED.pattern})\s*,?", r"\1,", cell)
    with warnings.catch_warnings(
        action="ignore"
    ):  # Python warns of a backslash that escapes nothing
        return ast.literal_eval(cell)


def as_number(value: Any) -> float:
    """Parse a finite number that has a decimal point or comma. An empty cell gives NaN."""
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
