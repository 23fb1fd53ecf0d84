"""Logs of API calls, in which the request and the response are wrapped in further objects."""

import re
from collections.abc import Mapping
from typing import Any

from manyref.data.runs import REPEAT_COLUMNS, SETTINGS

# Objects that hold a request or a response. Anthropic's batches have `params`, `result` and `message`.
_ENVELOPES = ("request", "params", "response", "result", "body", "message")
# Objects that hold settings. The settings are lifted, and the object stays as a column.
_HOLDERS = (
    *("sampling_params", "generation_config", "generation_kwargs", "gen_kwargs"),
    *("parameters", "options", "settings", "config", "metadata"),
)
WRAPPERS = (*_ENVELOPES, *_HOLDERS)  # in the order that they are opened, requests first
_ANY_WRAPPER = frozenset(WRAPPERS)

_LISTS = ("messages", "choices", "output", "outputs", "candidates", "content")
_REQUEST_FIELDS = ("prompt", "input", "error")
_OTHER_FIELDS = ("model", "role", "stop_reason", "instructions", "system_prompt")
_TUNING = {*SETTINGS, *REPEAT_COLUMNS} - {"model"}
_CALL_FIELDS = {*_LISTS, *_REQUEST_FIELDS, *_OTHER_FIELDS, *_TUNING}
_UNFINISHED = ("errored", "canceled", "expired")  # the results of an Anthropic batch
_MADE_UP_ID = re.compile(r"chatcmpl|cmpl|resp_|gen-|msg_")
_API_OBJECTS = ("chat.completion", "text_completion", "response")
_SHORTEST_RANDOM_ID = 24  # characters


def unwrapped(row: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of a row, with the fields of its request and its response lifted to the top."""
    flat = dict(row)
    for key in sorted(_ANY_WRAPPER.intersection(row), key=WRAPPERS.index):
        if not isinstance(flat[key], dict):
            continue
        inner = _opened(flat[key])
        is_call = key in _ENVELOPES and _is_call(inner)
        if is_call:
            del flat[key]
        lifted = _CALL_FIELDS if is_call else _TUNING
        for name, cell in inner.items():
            if name in lifted and cell is not None and flat.get(name) is None:
                flat[name] = cell
    return flat


def _opened(envelope: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a wrapped object. If it records a failure, the field `error` says so."""
    inner = dict(envelope) if _ANY_WRAPPER.isdisjoint(envelope) else unwrapped(envelope)
    if "system" in inner:  # in a request, this is the prompt and not a system's name
        inner["system_prompt"] = inner.pop("system")
    status = inner.get("status_code")
    if inner.get("type") in _UNFINISHED or (isinstance(status, int) and status >= 400):
        inner["error"] = inner.get("error") or inner.get("type") or f"status {status}"
    return inner


def _is_call(inner: Mapping[str, Any]) -> bool:
    """Whether some fields are those of a request or a response."""
    if inner.get("tool_calls"):  # this is a reply, which is read whole as an output
        return False
    for name in _LISTS:
        if isinstance(inner.get(name), list):
            return True
    return any(map(inner.get, _REQUEST_FIELDS))


def has_id_of_call(row: Mapping[str, Any]) -> bool:
    """Whether an API made up the row's `id`, which then differs between systems."""
    key = row.get("id")
    if not isinstance(key, str):
        return False
    is_random = row.get("object") in _API_OBJECTS and len(key) >= _SHORTEST_RANDOM_ID
    return "custom_id" in row or is_random or _MADE_UP_ID.match(key) is not None
