"""Logs of OpenAI-style chat, completion, response and batch APIs, as ordinary rows."""

from collections.abc import Mapping
from typing import Any

from manyref.runtime.errors import InputError

_ENVELOPES = ("request", "response", "body")
_PAYLOAD = ("messages", "choices")
_MARKS = frozenset((*_ENVELOPES, *_PAYLOAD, "output", "custom_id"))


def is_log(row: Mapping[str, Any]) -> bool:
    """Whether a row is an API request, a response, or both."""
    if _MARKS.isdisjoint(row):
        return False
    for key in (*_PAYLOAD, "output"):
        items = row.get(key)
        if isinstance(items, list) and items and isinstance(items[0], dict):
            return True
    return any(isinstance(row.get(key), dict) and is_log(row[key]) for key in _ENVELOPES) or (
        "custom_id" in row and ("error" in row or isinstance(row.get("body"), dict))
    )


def flatten(row: Mapping[str, Any]) -> dict[str, Any]:
    """Reduce a log entry to id, source and outputs, keeping the caller's own columns."""
    flat = _unwrap(row)
    if flat.get("error"):
        raise InputError(
            f"this request failed ({str(flat['error'])[:200]}). Run it again or remove the row."
        )
    try:
        messages = list(flat.pop("messages", None) or ())
        if "choices" in flat:
            flat["outputs"] = [_text(c.get("message") or c) for c in flat.pop("choices")]
        elif isinstance(flat.get("output"), list):
            flat["outputs"] = ["".join(map(_text, flat.pop("output")))]
        elif messages and messages[-1].get("role") == "assistant":
            flat["outputs"] = [_text(messages.pop())]
        # The system message belongs to the system under test, not to the example.
        turns = [_text(m) for m in messages if m.get("role") not in ("system", "developer")]
    except (AttributeError, TypeError) as error:
        raise InputError("'messages' and 'choices' must be lists of objects.") from error
    if turns:
        flat.setdefault("source", "\n".join(turns))
    # An id that the API made up names the call, and differs between systems.
    if "custom_id" in flat or str(flat.get("id")).startswith(("chatcmpl", "cmpl", "resp_", "gen-")):
        flat.pop("id", None)
    return flat


def _unwrap(row: Mapping[str, Any]) -> dict[str, Any]:
    flat = dict(row)
    for key in _ENVELOPES:
        if isinstance(flat.get(key), dict):
            inner = _unwrap(flat.pop(key))
            for name in (*_PAYLOAD, "output", "prompt", "input", "model", "error"):
                if flat.get(name) is None and name in inner:
                    flat[name] = inner[name]
    return flat


def _text(message: Mapping[str, Any]) -> str:
    if message.get("type") == "reasoning":
        return ""
    content = message.get("content") or message.get("text") or message.get("refusal") or ""
    return content if isinstance(content, str) else "".join(map(_text, content))
