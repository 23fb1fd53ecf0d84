"""Every form of input, and the messages for bad input."""

import gzip
import io
import json
import os

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyref
from manyref.data import content as contents
from manyref.data.cells import spelled_list
from manyref.data.formats.json_values import json_values, list_items

ROWS = [
    {"id": "1", "source": "Où, café?", "references": ["It’s here", "b"], "outputs": ["007", "NA"]},
    {"id": "2", "source": "two", "references": ["c; d", "e"], "outputs": ['say "hi"', "null"]},
]
EXPECTED = [(r["id"], r["source"], tuple(r["references"]), tuple(r["outputs"])) for r in ROWS]
WIDE = pl.DataFrame(
    [(i, s, *r, *o) for i, s, r, o in EXPECTED],
    ["ID", "Prompt", "Ref1", "ref 2", "Prediction_1", "prediction_2"],
    orient="row",
)
LONG = (
    pl.DataFrame(ROWS)
    .explode("outputs")
    .with_columns(pl.col("references").map_elements(lambda r: str(list(r)), pl.String))
)
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def seen(*files, **options):
    return [(e.id, e.source, e.references, e.outputs) for e in manyref.read(*files, **options)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.jsonl", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("a.JSONL.gz", gzip.compress(LINES.encode())),
        ("a.json", json.dumps(ROWS, indent=1)),
        ("a.json", json.dumps({"data": ROWS})),
        ("a", LINES.encode("utf-16")),
        ("a.csv", WIDE.write_csv()),
        ("a.csv", LONG.write_csv()),
        ("a.csv", WIDE.write_csv(separator=";", line_terminator="\r\n").encode("cp1252")),
        ("a.csv", "Outputs, May\n\n" + WIDE.write_csv() + ",,,,,\n\n"),
        ("a.tsv", WIDE.write_csv(separator="\t")),
        ("a.txt", WIDE.write_csv(separator="\t", quote_style="never").encode("utf-16")),
    ],
)
def test_text_formats(write, name, content):
    assert seen(write(name, content)) == EXPECTED
    assert manyref.read(name)[0].system == "a"


def test_binary_formats(tmp_path):
    pl.DataFrame(ROWS).write_parquet(tmp_path / "a.parquet")
    WIDE.with_columns(pl.col("ID").cast(int)).write_excel(tmp_path / "a.xlsx", position="B3")
    (tmp_path / "a.xlsx.gz").write_bytes(gzip.compress((tmp_path / "a.xlsx").read_bytes()))
    for name in ("a.parquet", "a.xlsx", "a.xlsx.gz"):
        assert seen(tmp_path / name) == EXPECTED


def test_line_aligned_text(write):
    write("out.txt", '\ufeff007\r\nNA\r\nsay\r"hi"\r\nnull\r\n\r\n')
    write("src.txt", "Où, café?\ntwo")
    write("both.txt", "It’s here\tb\nc; d\te\n")
    for references in ("both.txt", [write("r1", "It’s here\nc; d\n"), write("r2", "b\ne\n\n")]):
        assert seen("out.txt", references=references, sources="src.txt", k=2) == EXPECTED


def test_blank_and_repeated_lines_keep_their_place(write):
    examples = manyref.read(write("o.txt", "a\u2028b\n\n\f\n\n"), write("r.txt", "x\nx\nx\nx\n"))
    assert [example.outputs for example in examples] == [("a\u2028b",), ("",), ("\f",), ("",)]


def test_joins(write):
    write("refs.csv", "2,c\n1,a,b\n")
    assert seen(
        write("o.jsonl", [{"id": 1, "output": "x"}, {"id": 2, "output": "y"}]), "refs.csv"
    ) == [
        ("1", None, ("a", "b"), ("x",)),
        ("2", None, ("c",), ("y",)),
    ]
    write("o.csv", "input,generation,topic\ns,x,t\ns,y,t\nu,z,v\n")
    examples = manyref.read("o.csv", write("r.txt", "a\nb\n"))
    assert [(e.outputs, e.references, e.columns) for e in examples] == [
        (("x", "y"), ("a",), {"topic": "t"}),
        (("z",), ("b",), {"topic": "v"}),
    ]


def test_comves_own_files(data, write):
    folder = data / "comve/dev"
    examples = manyref.read(
        write("o.txt", "no\n" * 997),
        folder / "subtaskC_gold_answers.csv",
        folder / "subtaskC_dev_data.csv",
    )
    assert (examples[1].id, examples[1].source) == (
        "392",
        "You can use detergent to dye your hair.",
    )
    assert examples[1].references[0] == "Detergent isn't a hair product."


def test_api_logs(write):
    messages = [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": [{"type": "text", "text": "Why?"}]},
    ]
    choices = [{"message": {"content": "So."}}, {"message": {"content": None}}]
    reply = {"id": "chatcmpl-1", "model": "m", "choices": choices}
    for row in (
        {"messages": messages} | reply,
        {"request": {"messages": messages}, "response": reply},
    ):
        assert seen(write("log.jsonl", [row])) == [(None, "Why?", (), ("So.", ""))]
    write(
        "in.jsonl",
        [{"custom_id": "q", "url": "/v1/chat/completions", "body": {"messages": messages}}],
    )
    write(
        "out.jsonl",
        [{"id": "batch_req_1", "custom_id": "q", "response": {"body": reply}, "error": None}],
    )
    assert seen("out.jsonl", sources="in.jsonl") == [("q", "Why?", (), ("So.", ""))]


def test_systems_stay_apart(write):
    assert [e.system for e in manyref.read([write("a/out.txt", "x"), write("b/out.txt", "y")])] == [
        "a/out",
        "b/out",
    ]
    assert [e.system for e in manyref.read(write("m.csv", "id,model,output\n1,p,x\n1,q,y\n"))] == [
        "p",
        "q",
    ]


def test_named_columns(write):
    write("a.csv", "key,mine,yours,output\n7,a,b,c\n")
    assert seen(
        "a.csv", id_column="Key", output_column="mine", reference_column=["yours", "output"]
    ) == [("7", None, ("b", "c"), ("a",))]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.jsonl", '{"output": "a"}\n{"output": "b"\n', {}, "a.jsonl, line 2: broken JSON"),
        ("a.jsonl", '{"outputs": [["a"]]}', {}, "line 1: in 'outputs', expected a text"),
        ("a.jsonl", "[" * 100000, {}, "nested deeper"),
        ("a.jsonl", '{"output": "a", "x": ' + "[" * 50 + "]" * 50 + "}", {}, "nested deeper"),
        ("a.jsonl", "", {}, "no rows"),
        ("a.jsonl", [{"custom_id": "1", "error": {"code": 500}}], {}, "request failed"),
        ("a.jsonl", [{"output": "x" * 1000001}], {}, "longer than the limit"),
        ("a.jsonl", [{"id": 1, "source": s, "output": "x"} for s in "ab"], {}, "another source"),
        ("a.jsonl", [{"output": "a"}], {"k": 2}, "Drop -k"),
        (
            "a.jsonl",
            [{"id": 9, "output": "a"}],
            {"references": "r.csv"},
            "2 ids and the examples have 1",
        ),
        ("a.jsonl.gz", gzip.compress(b"abc" * 99)[:-9], {}, "damaged"),
        ("a.csv", "id,output\n1,a,b\n", {}, "line 2: 3 cells under a header of 2"),
        ("a.csv", 'id,output\n1,"a\n2,b\n', {}, "line 2: broken quoting"),
        ("a.csv", "x,y\na,b\n", {}, "--output-column"),
        ("a.csv", "prediction,response\na,b\n", {}, "could each be the outputs"),
        ("a.csv", "id,output\n1,a\n", {"reference_column": "gold"}, "no column 'gold'"),
        ("a.xlsx", "text", {}, "damaged"),
        ("a.parquet", "PAR1text", {}, "damaged"),
        ("a.txt", "a\nb\nc\n", {"k": 2}, "3 lines, which is not a multiple"),
        ("a.txt", "a\nb\nc\n", {"references": "r.csv"}, "3 examples but r.csv has 2"),
        ("a.txt", "a\n", {"references": "gone.txt"}, "cannot read gone.txt"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files(write, name, content, options, message):
    write("r.csv", "1,a\n2,b\n")
    with pytest.raises(manyref.InputError, match=message):
        manyref.read(write(name, content), **options)


def test_the_size_limit_holds_after_decompression(write, monkeypatch):
    monkeypatch.setattr(contents, "MAX_BYTES", 1000)
    with pytest.raises(manyref.InputError, match="limit"):
        manyref.read(write("a.txt.gz", gzip.compress(b"a" * 5000)))


keys = st.sampled_from(
    """id system source outputs ref1 messages choices response body role content message output type
    doc_id resps epoch question_id turns conversations from image_id caption temperature seed error
    text prompt input instruction reference stop_reason result data eval samples""".split()
)
words = st.sampled_from("user assistant message text reasoning tool_use".split())
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
fragments = st.lists(st.sampled_from([*',;\t"\n\r[]{}:', "id", "output", "1", "a", "\0", "é"])).map(
    "".join
)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.tsv", "a.txt"])
@given(
    content=st.lists(st.dictionaries(keys, values) | values, max_size=3) | fragments | st.binary()
)
def test_any_file_is_read_or_refused(write, name, content):
    try:
        assert all(
            isinstance(t, str) for e in manyref.read(write(name, content)) for t in e.outputs
        )
    except manyref.InputError as error:
        assert name in str(error)


@given(
    rows=st.lists(values, max_size=5), indent=st.sampled_from([None, 1]), block=st.integers(1, 30)
)
def test_blocks_may_end_anywhere(write, monkeypatch, rows, indent, block):
    monkeypatch.setattr(contents, "_BLOCK", block)
    texts = [json.dumps(row, indent=indent) + "\r\n" for row in rows]
    content = contents.Content(write("a.json", "".join(texts)))
    assert list(content.lines()) == "".join(texts).splitlines()
    assert [(line, json.dumps(value)) for line, value in json_values(content)] == [
        ("".join(texts[:n]).count("\n") + 1, json.dumps(row)) for n, row in enumerate(rows)
    ]


@given(
    rows=st.lists(
        st.dictionaries(st.sampled_from(["a", "}", "],"]), values), min_size=1, max_size=4
    ),
    indent=st.sampled_from([None, 1]),
    block=st.integers(1, 30),
)
def test_a_list_is_read_a_block_at_a_time(write, monkeypatch, rows, indent, block):
    monkeypatch.setattr(contents, "_BLOCK", block)
    text = json.dumps(rows, indent=indent)
    items = list_items(contents.Content(write("a.json", text + "\n")))
    assert json.dumps([item for _, item in items], indent=indent) == text
    for broken in (text[:-1], text + "x"):
        with pytest.raises(manyref.InputError, match="broken JSON"):
            list(list_items(contents.Content(write("a.json", broken))))


def test_a_line_that_only_the_lenient_parser_takes(write):
    write("a.jsonl", '{"output": "a"}\n\n{"output": "b\tc \\ud83d"}\n{"output": "d"}\n')
    assert [(e.place[-1], *e.outputs) for e in manyref.read("a.jsonl")] == [
        ("1", "a"),
        ("3", "b\tc \ufffd"),
        ("4", "d"),
    ]


@given(st.lists(st.text("a '\"\\\n,[]é"), min_size=1))
def test_a_list_in_a_cell_comes_back(texts):
    for spelled in (
        json.dumps(texts, ensure_ascii=False),
        str(texts),
        f"[{' '.join(map(repr, texts))}]",
    ):
        assert spelled_list(spelled) == texts


def test_parquet_categories_and_times(write):
    frame = pl.DataFrame({"output": ["a", "b"], "system": ["x", "x"], "at": [1, 2]})
    frame.cast({"system": pl.Categorical, "at": pl.Datetime("ns")}).write_parquet("a.parquet")
    first = manyref.read("a.parquet")[0]
    assert (first.system, first.columns) == ("x", {"at": "1970-01-01 00:00:00.000000001"})


def test_numbered_columns_come_in_the_order_of_their_numbers(write):
    (example,) = manyref.read(write("a.csv", "ref10,output,ref2,Ref 1\nc,x,b,a\n"))
    assert example.references == ("a", "b", "c")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("in_memory", [10, 10_000])
def test_standard_input_and_pipes(monkeypatch, pack, in_memory):
    monkeypatch.setattr(contents, "_MOST_IN_MEMORY", in_memory)
    content = pack(LINES.encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert seen("-") == EXPECTED
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    assert seen(f"/dev/fd/{reading}") == EXPECTED
    os.close(reading)
