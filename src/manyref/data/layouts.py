"""Where the logs and data sets of other tools keep an example's parts, as one table.

A path is a field's name or a JMESPath expression. A role that a layout leaves out, or whose path
finds nothing, is found by its usual column names. The first layout that fits a row is used.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Test = Callable[[Mapping[str, Any]], Any]  # of a row. It passes if it gives something true


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """One shape of row.

    A row fits if it has all of `keys`. Where there is a `mark`, the last key must also hold
    objects, and the row must pass that test.
    """

    name: str  # for --format
    title: str  # for people
    keys: tuple[str, ...]
    mark: Test | None = None
    id: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # Answers are the outputs, or the references in a file that has other outputs.
    answers: str | None = None
    ends_in_answer: bool = False  # the source is a whole chat, and its last turn is the answer
    system_prompt: str | None = None
    refusals: tuple[tuple[Test, str], ...] = ()  # a test for a row that is of no use, and why
    dropped: tuple[str, ...] = ()  # fields that are not kept as columns
    spread: str | None = None  # an object whose fields become columns
    spelled: bool = False  # lists and chats are written as text
    copied_per: str | None = None  # a row comes again for each value of this field
    by_turn: bool = False  # every list has an entry per turn, and each turn is an example
    partial: bool = False  # as a separate file, it need not have the same ids as the examples


def _at(value: Any, *steps: str | int) -> Any:
    """What lies in nested objects and lists under some keys and positions, or None."""
    for step in steps:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            value = value[step] if isinstance(value, list) and step < len(value) else None
    return value


def _has_log_likelihoods(row: Mapping[str, Any]) -> Any:
    is_score = type(_at(row, "resps", 0, 0)) in (list, int, float)
    return is_score or _at(row, "resps", 1) or row.get("word_perplexity")


def _has_response_items(row: Mapping[str, Any]) -> bool:
    items = row["output"] if isinstance(row["output"], list) else []
    kinds = [str(_at(item, "type")) for item in items]
    return any(kind in ("message", "reasoning") or kind.endswith("_call") for kind in kinds)


def _is_anthropic_reply(row: Mapping[str, Any]) -> Any:
    return row["role"] == "assistant" if row.get("role") else _at(row, "content", 0, "type")


def _is_vllm_output(row: Mapping[str, Any]) -> Any:
    has_text = isinstance(_at(row, "outputs", 0, "text"), str)
    return has_text and (row.get("request_id") is not None or row.get("prompt_token_ids"))


def _has_a_speaker_under(key: str) -> Test:
    return lambda row: _at(row, key, 0, "role") or _at(row, key, 0, "from")


LAYOUTS = (
    Layout(
        name="lm-eval",
        title="lm-evaluation-harness samples",
        keys=("doc_id", "resps"),
        id=("doc_id",),
        source=("arguments.gen_args_0.arg_0 || arguments[0][0]",),
        references=("target",),
        outputs=("resps[0]",),
        refusals=(
            (
                _has_log_likelihoods,
                "this task scores log-likelihoods, so the log has no generated text.",
            ),
        ),
        dropped=("resps", "arguments", "metrics", "doc_hash", "prompt_hash", "target_hash"),
        spread="doc",
        spelled=True,
        copied_per="filter",
    ),
    Layout(
        name="inspect",
        title="Inspect samples",
        keys=("epoch", "output"),
        mark=lambda row: isinstance(_at(row, "output", "choices"), list),
        source=("input",),
        references=("target",),
        outputs=("output.choices",),
        refusals=(
            (
                lambda row: not _at(row, "output", "choices"),
                "this sample has no reply. Run it again or remove it.",
            ),
        ),
        dropped=("output", "messages", "events", "attachments"),
        spread="metadata",
    ),
    Layout(
        name="mt-bench",
        title="MT-Bench answers",
        keys=("choices",),
        mark=lambda row: _at(row, "choices", 0, "turns"),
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
        mark=lambda row: _at(row, "choices", 0, "label") in (None, "", []),
        source=("messages",),
        outputs=("choices",),
        refusals=(
            (
                lambda row: isinstance(_at(row, "prompt", 1), str),
                "this request has several prompts. Log one request per prompt.",
            ),
        ),
    ),
    Layout(
        name="openai",
        title="OpenAI responses",
        keys=("output",),
        mark=_has_response_items,
        source=("input || messages",),
        outputs=("{content: output}",),
        system_prompt="instructions",
        dropped=("output", "output_text", "input", "messages", "prompt"),
    ),
    *(
        Layout(
            name="anthropic",
            title="Anthropic messages",
            keys=keys,
            mark=mark,
            source=("messages",),
            outputs=("{content: content}",),
            system_prompt="system",
            dropped=("content", "role", "type"),
        )
        for keys, mark in (
            (("stop_reason", "content"), None),
            (("content",), _is_anthropic_reply),
        )
    ),
    Layout(
        name="ollama",
        title="Ollama replies",
        keys=("message",),
        mark=lambda row: _at(row, "message", "role") == "assistant",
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
    Layout(
        name="sharegpt",
        title="ShareGPT conversations",
        keys=("conversations",),
        mark=_has_a_speaker_under("conversations"),
        source=("conversations",),
        ends_in_answer=True,
        system_prompt="system",
    ),
    *(
        Layout(
            name="chat",
            title="chats",
            keys=(key,),
            mark=_has_a_speaker_under(key),
            source=(key,),
            ends_in_answer=True,
        )
        for key in ("messages", "conversation")
    ),
    Layout(
        name="coco",
        title="COCO captions",
        keys=("image_id", "caption"),
        id=("image_id",),
        answers="caption",
        dropped=("id",),  # it numbers the captions
        partial=True,
    ),
    Layout(
        name="alpaca",
        title="Alpaca instructions",
        keys=("instruction", "input"),
        source=("instruction", "input"),
    ),
)
