"""Turning chat messages into text, from the shapes that the usual APIs and data sets give them."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from manyref.data.example import Message, is_blank
from manyref.runtime.errors import InputError

OBJECT = (dict, Mapping)  # for isinstance, which is five times as fast on a dict if dict is named

_USUAL_ROLES = ("user", "assistant", "system")
_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "ai", "bot", "model"), "assistant"),
    "developer": "system",
}
_CONTENT_FIELDS = ("content", "value", "parts", "text")
_ANSWER_FIELDS = (*_CONTENT_FIELDS, "refusal")
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_TOOL_CALL_FIELDS = ("tool_calls", "function_call")
_REASONING_PARTS = ("reasoning", "thinking", "redacted_thinking")
_TOOL_CALL_PARTS = ("function_call", "custom_tool_call", "tool_use")
# The fields in which a part of a message holds its text, or further parts.
_TEXT_FIELDS = ("text", "refusal", "content", "parts", "output")
_TEXT_PARTS = ("text", "output_text", "refusal")
_REPLY_PARTS = (*_TEXT_PARTS, *_REASONING_PARTS, *_TOOL_CALL_PARTS)
# The types of parts that record what a server's own tools did, such as a web search, end like this.
_STEP_ENDINGS = ("_call", "_tool_use", "_tool_result", "_list_tools")
_DIGEST_LENGTH = 12


def is_message(value: object) -> bool:
    """Whether a value is an object that names its speaker."""
    return isinstance(value, OBJECT) and ("role" in value or "from" in value)


def is_chat(value: object) -> bool:
    """Whether a value is a list of chat messages."""
    return isinstance(value, (list, tuple)) and len(value) > 0 and is_message(value[0])


def is_parts(value: object) -> bool:
    """Whether a value is the content of one reply: a list of texts, thoughts and tool calls."""
    if not isinstance(value, list):
        return False
    kinds = [part.get("type") for part in value if isinstance(part, OBJECT)]
    return any(kinds) and len(kinds) == len(value) and any(kind in _REPLY_PARTS for kind in kinds)


def role_of(message: Mapping[str, Any]) -> str:
    """The speaker of a message: "system", "user", "assistant", or any other name in lower case."""
    role = str(message.get("role") or message.get("from") or "tool").lower()
    return _ROLES.get(role, role)


def as_messages(chat: Iterable[Any]) -> tuple[Message, ...]:
    """Convert a prompt's messages. An image or another attachment becomes a short label."""
    messages = []
    for message in chat:
        if not isinstance(message, OBJECT):
            raise InputError(f"expected a chat message, found {message!r:.60}.")
        role, content = message.get("role"), message.get("content")
        if len(message) == 2 and type(content) is str and role in _USUAL_ROLES:  # the usual shape
            messages.append(Message(role, content))
            continue
        # The Responses API lists tool calls and their results among the messages.
        content = _first(message, _CONTENT_FIELDS) if is_message(message) else message
        texts = [_prompt_text(part) for part in _parts(content)] + _tool_calls(message)
        messages.append(Message(role_of(message), "\n".join(filter(None, texts))))
    return tuple(messages)


def source_of(messages: Iterable[Message]) -> str:
    """A prompt as plain text, without the system message, which is a setting of the system."""
    return "\n".join([message.content for message in messages if message.role != "system"])


def reply_text(reply: Mapping[str, Any]) -> str:
    """The text of one reply: an assistant's message, or an API's choice that holds one.

    A tool call is written as its name and arguments. A reply that holds nothing but reasoning is
    written as a <think> block, so that it is never mistaken for an empty one.
    """
    if "message" in reply and isinstance(reply["message"], OBJECT):
        reply = reply["message"]
    text, calls = reply.get("content"), _tool_calls(reply)
    if type(text) is str and not calls and not is_blank(text):
        return text
    parts = _parts(_first(reply, _ANSWER_FIELDS))
    text = "".join([_answer_text(part) for part in parts if not _is_step(part)])
    if calls:
        text = "\n".join(filter(None, [text, *calls]))
    if not is_blank(text):
        return text
    if reply.keys().isdisjoint((*_ANSWER_FIELDS, *_REASONING_FIELDS, *_TOOL_CALL_FIELDS)):
        raise InputError(f"expected a text or a reply, found an object with {list(reply)}.")
    if steps := list(filter(_is_step, parts)):
        raise InputError(f"this reply holds no text, only a {steps[-1]['type']}.")
    thoughts = list(filter(_is_reasoning, parts))
    if thoughts or _first(reply, _REASONING_FIELDS):
        return f"<think>{''.join(map(_reasoning_text, [reply, *thoughts]))}</think>"
    if reply.get("audio"):
        raise InputError("this reply is audio. Put its transcript in a column.")
    return text


def last_reply(chat: Any) -> str:
    """The text of the assistant's message that ends a chat."""
    if not is_message(chat[-1]) or role_of(chat[-1]) != "assistant":
        raise InputError("these chat messages do not end in an assistant's, so they hold no reply.")
    return reply_text(chat[-1])


def _first(fields: Mapping[str, Any], names: Iterable[str]) -> Any:
    """The value of the first of some fields that is filled, or None."""
    for name in names:
        if (value := fields.get(name)) not in (None, ""):
            return value
    return None


def _parts(content: Any) -> Sequence[Any]:
    if isinstance(content, (list, tuple)):
        return content
    return [] if content is None else [content]


def _is_reasoning(part: Any) -> bool:
    if not isinstance(part, OBJECT):
        return False
    return part.get("type") in _REASONING_PARTS or part.get("thought") is True


def _is_step(part: Any) -> bool:
    if not isinstance(part, OBJECT) or part.get("type") in _TOOL_CALL_PARTS:
        return False
    return str(part.get("type")).endswith(_STEP_ENDINGS)


def _reasoning_text(part: Mapping[str, Any]) -> str:
    text = _first(part, _REASONING_FIELDS)
    return text if isinstance(text, str) else ""


def _answer_text(part: Any) -> str:
    if type(part) is str or not isinstance(part, OBJECT):
        return str(part)
    if _is_reasoning(part):
        return ""
    if part.get("type") in _TOOL_CALL_PARTS:
        return _call_text(part)
    if part.keys().isdisjoint(_TEXT_FIELDS):
        raise InputError(
            f"this reply holds a part that is not text: {part.get('type') or list(part)}."
        )
    inner = _first(part, _TEXT_FIELDS)
    return inner if type(inner) is str else "".join(map(_answer_text, _parts(inner)))


def _prompt_text(part: Any) -> str:
    if not isinstance(part, OBJECT):
        return str(part)
    if _is_reasoning(part):
        return ""
    if part.get("type") in _TOOL_CALL_PARTS:
        return _call_text(part)
    if (inner := _first(part, _TEXT_FIELDS)) is not None:
        return "\n".join(map(_prompt_text, _parts(inner)))
    if part.get("type") in ("text", "input_text"):
        return ""
    # The digest keeps apart two prompts that differ only in their attachment.
    digest = hashlib.sha256(json.dumps(part, sort_keys=True, default=str).encode()).hexdigest()
    return f"[{part.get('type') or 'attachment'} {digest[:_DIGEST_LENGTH]}]"


def _tool_calls(message: Mapping[str, Any]) -> list[str]:
    if "tool_calls" not in message and "function_call" not in message:
        return []
    return [_call_text(call) for call in _parts(_first(message, _TOOL_CALL_FIELDS))]


def _call_text(call: Any) -> str:
    """A tool call's name and arguments, without the id that the API made up for it."""
    if not isinstance(call, OBJECT):
        return str(call)
    if isinstance(call.get("function"), OBJECT):
        call = call["function"]
    arguments = _first(call, ("arguments", "input"))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    return f"{_first(call, ('name', 'function'))}({arguments})"
