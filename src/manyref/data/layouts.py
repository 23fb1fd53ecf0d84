"""Where the logs and data sets of other tools keep an example's parts, as one table.

A path is a field's name or a JMESPath expression. A role that a layout leaves out, or whose path
finds nothing, is found by its usual column names. The first layout that fits a row is used.
"""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """One shape of row.

    A row fits if it has all of `keys`. Where there is a `mark`, the last key must also hold
    objects, and the mark must find something.
    """

    name: str  # for --format
    title: str  # for people
    keys: tuple[str, ...]
    mark: str | None = None
    id: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    # Answers are the outputs, or the references in a file that has other outputs.
    answers: str | None = None
    ends_in_answer: bool = False  # the source is a whole chat, and its last turn is the answer
    system_prompt: str | None = None
    refusals: tuple[tuple[str, str], ...] = ()  # a path that finds something, and the message
    dropped: tuple[str, ...] = ()  # fields that are not kept as columns
    spread: str | None = None  # an object whose fields become columns
    spelled: bool = False  # lists and chats are written as text
    copied_per: str | None = None  # a row comes again for each value of this field
    by_turn: bool = False  # every list has an entry per turn, and each turn is an example
    partial: bool = False  # as a separate file, it need not have the same ids as the examples


_RESPONSE_ITEM = (
    "output[?type == 'message' || type == 'reasoning' || ends_with(to_string(type), '_call')]"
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
        refusals=(
            (
                "type(resps[0][0]) == 'array' || type(resps[0][0]) == 'number' "
                "|| resps[1] || word_perplexity",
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
        mark="type(output.choices) == 'array'",
        source=("input",),
        references=("target",),
        outputs=("output.choices",),
        refusals=(("!(output.choices)", "this sample has no reply. Run it again or remove it."),),
        dropped=("output", "messages", "events", "attachments"),
        spread="metadata",
    ),
    Layout(
        name="mt-bench",
        title="MT-Bench answers",
        keys=("choices",),
        mark="choices[0].turns",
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
        mark="!(choices[0].label)",  # the options of a multiple-choice question have labels
        source=("messages",),
        outputs=("choices",),
        refusals=(
            (
                "prompt[1] && type(prompt[1]) == 'string'",
                "this request has several prompts. Log one request per prompt.",
            ),
        ),
    ),
    Layout(
        name="openai",
        title="OpenAI responses",
        keys=("output",),
        mark=_RESPONSE_ITEM,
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
            (("content",), "role == 'assistant' || (!role && content[0].type)"),
        )
    ),
    Layout(
        name="ollama",
        title="Ollama replies",
        keys=("message",),
        mark="message.role == 'assistant'",
        source=("messages",),
        outputs=("message",),
    ),
    Layout(
        name="vllm",
        title="vLLM outputs",
        keys=("outputs",),
        mark="type(outputs[0].text) == 'string' && (request_id || prompt_token_ids)",
        outputs=("outputs",),
        dropped=("prompt_token_ids", "prompt_logprobs"),
    ),
    Layout(
        name="sharegpt",
        title="ShareGPT conversations",
        keys=("conversations",),
        mark="conversations[0].from || conversations[0].role",
        source=("conversations",),
        ends_in_answer=True,
        system_prompt="system",
    ),
    *(
        Layout(
            name="chat",
            title="chats",
            keys=(key,),
            mark=f"{key}[0].role || {key}[0].from",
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
