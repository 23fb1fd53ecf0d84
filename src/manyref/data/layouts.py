"""A table of where the logs and data sets of other tools keep the parts of an example.

A path is a field's name or a JMESPath expression. If a layout has no path for a role, or its path
finds nothing, the role is found by its usual column names. The first layout that fits a row is used.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from manyref.data.paths import find

Fields = Mapping[str, Any]  # a row, or an object inside one


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """One shape of row. A row fits the layout if it has all of the `keys`.

    If the layout has a `mark`, the last key must also hold an object or a list of objects, and
    `mark(first of those objects, row)` must give a true value.
    """

    name: str  # what the user types after --format
    title: str  # what a description of the file calls it
    keys: tuple[str, ...]
    mark: Callable[[Fields, Fields], object] | None = None
    id: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    is_one_reply: bool = False  # the path of the outputs finds the parts of a single reply
    # A field whose texts are the outputs, or the references in a file that has other outputs.
    answers: str | None = None
    ends_in_answer: bool = False  # the source is a whole chat, and its last turn is the answer
    system_prompt: str | None = None  # the field that holds the system message
    is_useless: Callable[[Fields], object] | None = None  # tests for a row that cannot be scored
    why_useless: str = ""
    dropped: tuple[str, ...] = ()  # fields that are not kept as columns
    spread: str | None = None  # an object whose fields become columns
    spelled: bool = False  # the tool writes lists and chats as text
    copied_per: str | None = None  # the tool writes a row again for each value of this field
    by_turn: bool = False  # every list has an entry per turn, and each turn is an example
    partial: bool = False  # as a separate file, it need not have the same ids as the examples

    @cached_property
    def paths(self) -> dict[str, str]:
        """The role that each of the layout's paths fills."""
        roles = ("id", "source", "references", "outputs")
        return {path: role for role in roles for path in getattr(self, role)}


def _item(value: Any, position: int) -> Any:
    """An item of a list, or None if the value is no list or is too short."""
    return value[position] if isinstance(value, list) and position < len(value) else None


def _has_log_likelihoods(row: Fields) -> object:
    is_score = type(_item(_item(row["resps"], 0), 0)) in (list, int, float)
    return is_score or _item(row["resps"], 1) or row.get("word_perplexity")


def _has_response_items(first: Fields, row: Fields) -> bool:
    for item in row["output"] if isinstance(row["output"], list) else []:
        kind = str(item.get("type")) if isinstance(item, dict) else ""
        if kind in ("message", "reasoning") or kind.endswith("_call"):
            return True
    return False


def _is_anthropic_reply(part: Fields, row: Fields) -> object:
    return row["role"] == "assistant" if row.get("role") else part.get("type")


def _is_vllm_output(output: Fields, row: Fields) -> object:
    has_text = isinstance(output.get("text"), str)
    return has_text and (row.get("request_id") is not None or row.get("prompt_token_ids"))


def _chat(name: str, title: str, key: str, system_prompt: str | None = None) -> Layout:
    return Layout(
        name=name,
        title=title,
        keys=(key,),
        mark=lambda message, _: message.get("role") or message.get("from"),
        source=(key,),
        ends_in_answer=True,
        system_prompt=system_prompt,
    )


_RESPONSES = Layout(
    name="openai",
    title="OpenAI responses",
    keys=("output",),
    mark=_has_response_items,
    source=("input",),
    outputs=("output",),
    is_one_reply=True,
    system_prompt="instructions",
    dropped=("output", "output_text", "input", "messages", "prompt"),
)
_ANTHROPIC = Layout(
    name="anthropic",
    title="Anthropic messages",
    keys=("stop_reason", "content"),
    source=("messages",),
    outputs=("content",),
    is_one_reply=True,
    system_prompt="system",
    dropped=("content", "role", "type"),
)
LAYOUTS = (
    Layout(
        name="lm-eval",
        title="lm-evaluation-harness samples",
        keys=("doc_id", "resps"),
        id=("doc_id",),
        source=("arguments.gen_args_0.arg_0 || arguments[0][0]",),
        references=("target",),
        outputs=("resps[0]",),
        is_useless=_has_log_likelihoods,
        why_useless="this task scores log-likelihoods, so the log has no generated text.",
        dropped=("resps", "arguments", "metrics", "doc_hash", "prompt_hash", "target_hash"),
        spread="doc",
        spelled=True,
        copied_per="filter",
    ),
    Layout(
        name="inspect",
        title="Inspect samples",
        keys=("epoch", "output"),
        mark=lambda output, _: isinstance(output.get("choices"), list),
        source=("input",),
        references=("target",),
        outputs=("output.choices",),
        is_useless=lambda row: not find("output.choices", row),
        why_useless="this sample has no reply. Run it again or remove it.",
        dropped=("output", "messages", "events", "attachments"),
        spread="metadata",
    ),
    Layout(
        name="mt-bench",
        title="MT-Bench answers",
        keys=("choices",),
        mark=lambda choice, _: choice.get("turns"),
        id=("question_id",),
        source=("turns",),
        outputs=("choices[*].turns",),
        dropped=("choices", "answer_id", "tstamp"),
        by_turn=True,
        partial=True,
    ),
    Layout(
        name="mt-bench",
        title="MT-Bench questions",
        keys=("question_id", "turns"),
        id=("question_id",),
        source=("turns",),
        references=("reference",),
        by_turn=True,
        partial=True,
    ),
    Layout(
        name="openai",
        title="OpenAI-style completions",
        keys=("choices",),
        # The options of a multiple-choice question have labels.
        mark=lambda choice, _: choice.get("label") in (None, "", []),
        source=("messages",),
        outputs=("choices",),
        is_useless=lambda row: isinstance(_item(row.get("prompt"), 1), str),
        why_useless="this request has several prompts. Log one request per prompt.",
    ),
    # Some callers log a request's input as `messages`.
    replace(_RESPONSES, keys=("messages", "output"), source=("input || messages",)),
    _RESPONSES,
    _ANTHROPIC,
    replace(_ANTHROPIC, keys=("content",), mark=_is_anthropic_reply),
    Layout(
        name="ollama",
        title="Ollama replies",
        keys=("message",),
        mark=lambda message, _: message.get("role") == "assistant",
        source=("messages",),
        outputs=("message",),
    ),
    Layout(
        name="vllm",
        title="vLLM outputs",
        keys=("outputs",),
        mark=_is_vllm_output,
        outputs=("outputs",),
        dropped=("prompt_token_ids", "prompt_logprobs"),
    ),
    _chat("sharegpt", "ShareGPT conversations", "conversations", system_prompt="system"),
    _chat("chat", "chats", "messages"),
    _chat("chat", "chats", "conversation"),
    Layout(
        name="coco",
        title="COCO captions",
        keys=("image_id", "caption"),
        id=("image_id",),
        answers="caption",
        dropped=("id",),  # COCO's `id` numbers the captions, not the examples
        partial=True,
    ),
    Layout(
        name="alpaca",
        title="Alpaca instructions",
        keys=("instruction", "input"),
        source=("instruction", "input"),
    ),
)
