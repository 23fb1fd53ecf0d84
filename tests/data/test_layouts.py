"""The logs and data sets of other tools, in the shapes that those tools write."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import manyref
from manyref.data.formats.loading import FORMATS

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def completion(*replies):
    choices = [{"index": n, "message": reply} for n, reply in enumerate(replies)]
    return {"id": "chatcmpl-9", "object": "chat.completion", "model": "m", "choices": choices}


def seen(*files, **options):
    return [(e.id, e.source, e.references, e.outputs) for e in manyref.read(*files, **options)]


ASKED = {"messages": [user("Why?")]}
TEXT = [{"type": "text", "text": "So."}]
MESSAGE = {
    "type": "message",
    "role": "assistant",
    "content": [{"type": "output_text", "text": "So."}],
}
CLAUDE = {"id": "msg_1", "type": "message", "role": "assistant", "content": TEXT}
CALL = {"id": "call_8", "type": "function", "function": {"name": "look", "arguments": '{"a": 1}'}}


@pytest.mark.parametrize(
    "row",
    [
        ASKED | completion(assistant("So.", reasoning_content="Hm.")),
        ASKED | {"response": completion(assistant("So."))},
        {"messages": [user("Why?"), assistant("So.")]} | completion(assistant("So.")),
        {"id": "cmpl-1", "prompt": "Why?", "choices": [{"text": "So.", "index": 0}]},
        {"request": {"input": "Why?"}, "response": {"id": "resp_1", "output": [MESSAGE]}},
        {
            "id": "resp_1",
            "prompt": None,
            "input": [user([{"type": "input_text", "text": "Why?"}])],
            "output": [{"type": "reasoning", "summary": []}, {"type": "web_search_call"}, MESSAGE],
        },
        {"request": ASKED | {"system": "Be brief."}, "response": CLAUDE},
        ASKED | CLAUDE | {"system": "Be brief."},
        ASKED | assistant([{"type": "thinking", "thinking": "Hm."}, *TEXT]),
        {"prompt": "Why?", "response": [{"type": "text", "text": t} for t in ("S", "o.")]},
        {"request_id": "0", "prompt": "Why?", "outputs": [{"index": 0, "text": "So."}]},
        {"conversations": [{"from": "human", "value": "Why?"}, {"from": "gpt", "value": "So."}]},
        {"messages": [user("Why?"), assistant("So.")], "source": "flan_v2"},
        {"messages": [user("Why?"), assistant("So.")], "response": "So."},
        [user("Why?"), assistant("So.")],
        {"prompt": [user("Why?")], "completion": [assistant("So.")]},
        {"prompt": "Why?", "output": [{"generated_text": [user("Why?"), assistant("So.")]}]},
        {
            "prompt": "Why?",
            "candidates": [{"content": {"role": "model", "parts": [{"text": "So."}]}}],
        },
        ASKED | {"message": assistant("So."), "done": True},
        {"instruction": "Why?", "input": "", "output": "So."},
    ],
)
def test_one_question_and_its_answer(write, row):
    first, second = manyref.read(write("a.jsonl", [row])), manyref.read(write("b.jsonl", [row] * 2))
    assert [(e.system, e.source, e.references, e.outputs) for e in first] == [
        ("a", "Why?", (), ("So.",))
    ]
    assert [e.outputs for e in second] == [("So.", "So.")]


def test_the_prompts_messages_are_kept(write):
    row = {
        "request": ASKED | {"system": [{"type": "text", "text": "Be brief."}]},
        "response": CLAUDE,
    }
    (example,) = manyref.read(write("a.jsonl", [row]))
    assert example.messages == (("system", "Be brief."), ("user", "Why?"))


@pytest.mark.parametrize(
    ("row", "output"),
    [
        (completion(assistant(None, tool_calls=[CALL])), 'look({"a": 1})'),
        (assistant([{"type": "tool_use", "name": "look", "input": {"a": 1}}]), 'look({"a": 1})'),
        ({"output": [{"type": "function_call", **CALL["function"]}]}, 'look({"a": 1})'),
        (completion(assistant("", reasoning="Hm.")), "<think>Hm.</think>"),
        ({"output": [{"type": "reasoning", "summary": []}]}, "<think></think>"),
        (completion(assistant(None, refusal="No.")), "No."),
    ],
)
def test_a_reply_without_text_is_no_blank(write, row, output):
    assert manyref.read(write("a.jsonl", [row]))[0].outputs == (output,)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"custom_id": "1", "result": {"type": "expired"}}, "request failed"),
        ({"custom_id": "1", "response": {"status_code": 429, "body": {}}}, "request failed"),
        ({"prompt": "Why?", "response": None, "error": "rate limit"}, "request failed"),
        ({"output": [{"type": "image_generation_call", "result": "AA"}]}, "holds no text"),
        ({"choices": [{"delta": {"content": "S"}}]}, "expected a text or a reply"),
        ({"prompt": ["a", "b"], "choices": [{"text": "x"}, {"text": "y"}]}, "several prompts"),
        ({"doc_id": 0, "resps": [[["-2.0", "False"]], [["-0.2", "True"]]]}, "log-likelihoods"),
        ({"choices": [{"turns": ["a", "b"]}, {"turns": ["a"]}]}, "same number of turns"),
    ],
)
def test_what_holds_no_output_is_refused(write, row, message):
    with pytest.raises(manyref.InputError, match=f"a.jsonl, line 1: .*{message}"):
        manyref.read(write("a.jsonl", [row]))


def test_a_chats_last_turn_is_the_reference_beside_a_prediction(write):
    rows = [{"messages": [user(q), assistant("yes")], "prediction": p} for q, p in ("ay", "bn")]
    assert seen(write("a.jsonl", rows)) == [
        (None, "a", ("yes",), ("y",)),
        (None, "b", ("yes",), ("n",)),
    ]


def test_the_options_of_a_question_are_no_outputs(write):
    row = {"question": "Why?", "choices": [{"label": "A", "text": "So."}], "prediction": "A"}
    assert seen(write("a.jsonl", [row])) == [(None, "Why?", (), ("A",))]


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_a_batch_comes_in_any_order(write, vendor):
    def result(key):
        if vendor == "openai":
            body = completion(assistant(f"out {key}"))
            return {
                "id": f"batch_{key}",
                "custom_id": key,
                "response": {"body": body},
                "error": None,
            }
        message = CLAUDE | {"content": [{"type": "text", "text": f"out {key}"}]}
        return {"custom_id": key, "result": {"type": "succeeded", "message": message}}

    holder = "body" if vendor == "openai" else "params"
    write("in.jsonl", [{"custom_id": key, holder: {"messages": [user(key)]}} for key in "ab"])
    write("out.jsonl", [result("b"), result("a")])
    write("refs.txt", "ref a\nref b\n")
    assert seen("out.jsonl", "refs.txt", "in.jsonl") == [
        ("b", "b", ("ref b",), ("out b",)),
        ("a", "a", ("ref a",), ("out a",)),
    ]
    with pytest.raises(manyref.InputError, match="any order"):
        manyref.read("out.jsonl", "refs.txt")


def test_a_batchs_requests_bring_their_settings(write):
    keys = [f"{heat}-{n}" for heat in (0, 1) for n in range(2)]
    write("in.jsonl", [{"custom_id": k, "body": ASKED | {"temperature": int(k[0])}} for k in keys])
    write(
        "o.jsonl", [{"custom_id": k, "response": {"body": completion(assistant(k))}} for k in keys]
    )
    assert [(e.system, e.outputs) for e in manyref.read("o.jsonl", sources="in.jsonl")] == [
        ("o/temperature=0", ("0-0", "0-1")),
        ("o/temperature=1", ("1-0", "1-1")),
    ]


def test_one_request_per_sample_merges_on_the_source_if_asked(write):
    write("in.jsonl", [{"custom_id": key, "params": ASKED} for key in "ab"])
    write("o.jsonl", [{"custom_id": key, "result": {"message": CLAUDE}} for key in "ab"])
    assert len(seen("o.jsonl", sources="in.jsonl")) == 2
    assert seen("o.jsonl", sources="in.jsonl", id_column="source") == [
        (None, "Why?", (), ("So.", "So."))
    ]


def harness_rows():
    return [
        {
            "doc_id": key,
            "doc": {"question": "raw", "level": key},
            "target": "['4', 'four']",
            "arguments": {"gen_args_0": {"arg_0": [json.dumps([user(f"Q{key}")])], "arg_1": {}}},
            "resps": [["It is 4.", "It is 5."]],
            "filtered_resps": [answer],
            "filter": name,
        }
        for name, answer in (("strict", "[invalid]"), ("flexible", "4"))
        for key in range(2)
    ]


def test_the_harness_writes_a_row_per_filter(write):
    examples = manyref.read(write("a.jsonl", harness_rows()))
    assert [(e.id, e.source, e.references, e.outputs) for e in examples] == [
        (str(key), f"Q{key}", ("4", "four"), ("It is 4.", "It is 5.")) for key in range(2)
    ]
    assert examples[1].columns["doc.level"] == 1
    filtered = manyref.read("a.jsonl", output_column="filtered_resps", source_column="doc.question")
    assert {(e.system, e.source, e.outputs) for e in filtered} == {
        ("a/filter=strict", "raw", ("[invalid]",)),
        ("a/filter=flexible", "raw", ("4",)),
    }


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_inspects_epochs_are_one_set(write, compression):
    with zipfile.ZipFile("a.eval", "w", compression) as archive:
        archive.writestr("header.json", "{}")
        for key, epoch in ((10, 2), (9, 1), (10, 1), (9, 2)):
            sample = {
                "id": key,
                "epoch": epoch,
                "input": [user("attachment://f0")],
                "target": ["x", "y"],
                "choices": ["x", "y"],
                "output": {"choices": [{"message": assistant(f"{key}.{epoch}")}]},
                "attachments": {"f0": f"Q{key}"},
            }
            archive.writestr(f"samples/{key}_epoch_{epoch}.json", json.dumps(sample))
    assert seen("a.eval") == [
        ("9", "Q9", ("x", "y"), ("9.1", "9.2")),
        ("10", "Q10", ("x", "y"), ("10.1", "10.2")),
    ]


@pytest.mark.parametrize(
    ("name", "count", "reference", "start"),
    [
        ("lm_eval_samples.jsonl", 10, "3", "Problem: How many"),
        ("inspect.eval", 10, " Yes", "Is the following"),
        ("inspect.json", 3, " Yes", "Is the following"),
    ],
)
def test_real_logs(data, name, count, reference, start):
    examples = manyref.read(data / "logs" / name)
    assert [len(example.outputs) for example in examples] == [1] * count
    assert all(example.outputs[0].strip() for example in examples)
    assert examples[0].references == (reference,)
    assert examples[0].source.startswith(start)


def test_mt_bench_has_an_example_per_turn(write):
    def answers(model, *keys):
        choices = lambda key: [{"index": 0, "turns": [f"{model}{key}a", f"{model}{key}b"]}]  # noqa: E731
        return [{"question_id": key, "model_id": model, "choices": choices(key)} for key in keys]

    write(
        "q.jsonl", [{"question_id": k, "category": "c", "turns": ["A?", f"{k}?"]} for k in (1, 2)]
    )
    examples = manyref.read(
        write("a.jsonl", answers("m", 2, 1)), write("r.jsonl", answers("gold", 1)), "q.jsonl"
    )
    assert [(e.id, e.source, e.references, e.outputs) for e in examples] == [
        ("2", "A?", (), ("m2a",)),
        ("2/2", "A?\n2?", (), ("m2b",)),
        ("1", "A?", ("gold1a",), ("m1a",)),
        ("1/2", "A?\n1?", ("gold1b",), ("m1b",)),
    ]
    assert examples[0].columns["category"] == "c"


def test_cocos_annotations_may_cover_more_images(write):
    notes = [{"image_id": key, "id": n, "caption": f"c{n}"} for n, key in enumerate((7, 9, 7))]
    write("r.json", json.dumps({"info": {}, "images": [], "annotations": notes}))
    write("a.json", json.dumps([{"image_id": 7, "caption": text, "id": text} for text in "xy"]))
    assert seen("a.json", "r.json") == [("7", None, ("c0", "c2"), ("x", "y"))]


def test_column_options_take_paths(write):
    row = {"q": {"n": 7, "text": "Why?"}, "runs": [{"say": "a"}, {"say": "b"}], "a.b": "gold"}
    options = {"id_column": "q.n", "source_column": "q.text", "reference_column": "a.b"}
    write("a.jsonl", [row])
    assert seen("a.jsonl", output_column="runs[*].say", **options) == [
        ("7", "Why?", ("gold",), ("a", "b"))
    ]
    for path in ("runs[*].said", "runs[0].said", "runs[["):
        with pytest.raises(manyref.InputError, match=r"has no column|finds nothing"):
            manyref.read("a.jsonl", output_column=path)


def test_chats_in_a_table_and_from_python(write):
    rows = [{"prompt": [user("Why?")], "completion": [assistant(text)]} for text in "ab"]
    pd.DataFrame(rows).to_csv("a.csv", index=False)
    pd.DataFrame(rows).to_parquet("a.parquet")
    assert seen("a.csv") == seen("a.parquet") == [(None, "Why?", (), ("a", "b"))]
    for given in (rows, pd.read_parquet("a.parquet")):
        assert manyref.compare(given, ["distinct-1"])["system"]["distinct-1"].value == 1
    outputs = [[[user("Why?"), assistant("a b")], [assistant("a b")]]]
    scores = manyref.score(outputs, sources=[[user("Why?")]], metrics=["distinct-1"])
    assert scores["distinct-1"].value == 0.5


def test_a_named_layout_must_fit(write):
    write("log", [ASKED | completion(assistant("So."))])
    assert seen("log", format="openai") == [(None, "Why?", (), ("So.",))]
    with pytest.raises(manyref.InputError, match="not a row of the format 'sharegpt'"):
        manyref.read("log", format="sharegpt")
    with pytest.raises(manyref.InputError, match="Did you mean 'openai'"):
        manyref.read("log", format="opnai")


def test_every_format_is_documented():
    page = (Path(__file__).parents[2] / "docs/input.md").read_text("utf-8")
    assert [name for name in FORMATS if f"`{name}`" not in page] == []
