"""A file's type follows from its name, from --format or from its whole shape, never from one line."""

import json

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import manyref

ODD_LINES = [
    *("id,output", "prompt,response,chat", "input\toutput", "a\tb", '{"output": "a"}', "{", "["),
    *("0 ||| a ||| -1", "H-0\t-0.4\ta", "0\ta", "1. a", '"open', "output", "a; b"),
]


def outputs(*files, **options):
    return [example.outputs for example in manyref.read(*files, **options)]


@given(odd=st.sampled_from(ODD_LINES), place=st.integers(0, 3))
def test_one_odd_line_never_decides(write, odd, place):
    lines = ["It rained.", "Well, it snowed.", "The sun came out."]
    lines.insert(place, odd)
    assert outputs(write("a.txt", "\n".join(lines))) == [(line,) for line in lines]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("id,output\n1,a\n2,b\n", {}, ["a", "b"]),
        ("id, output\n1, a\n2, b\n", {}, ["a", "b"]),
        ("Results\n\nid,output\n1,a\n2,b\n", {}, ["a", "b"]),
        ("n;mine\n1;a\n2;b\n", {"output_column": "mine"}, ["a", "b"]),
        ('[\n  "a",\n  "b"\n]\n', {}, ["a", "b"]),
        ('{\n "7": ["a", "b"],\n "9": "c"\n}', {}, ["ab", "c"]),
        ('{"model": "m", "results": [{"output": "a"}, {"output": "b"}]}', {}, ["a", "b"]),
        ("1\tb\n0\ta\n2\n", {}, ["a", "b", ""]),
        ("392\ta\n392\tb\n17\tc\n", {}, ["ab", "c"]),
        ("     1\ta\n     2\tb\n", {"k": 2}, ["ab"]),
        ("1. a\n2. b\n3. c\n", {}, ["a", "b", "c"]),
        ("1\n2\n3\n", {}, ["1", "2", "3"]),
        ("a\nb\n\nc\nd\n\ne\nf\n", {"k": 2}, ["ab", "cd", "ef"]),
        ("a\nb\n\nc\n", {"format": "blocks"}, ["ab", "c"]),
        ("a\tb\nc\td\n", {"format": "tabs"}, ["ab", "cd"]),
        ("0 ||| a ||| F0= -1 ||| -1\n0 |||  ||| F0= -2 ||| -2\n", {}, ["a"]),
        ("H-1\t-0.4\tb\nH-0\t-0.1\ta\nH-0\t-0.2\tc\n", {}, ["ac", "b"]),
    ],
)
def test_shapes_that_run_through_a_file(write, content, options, expected):
    assert ["".join(texts) for texts in outputs(write("a.txt", content), **options)] == expected


def test_fairseq_with_its_log_lines(write):
    log = [
        "2024-05-01 10:00:00 | INFO | fairseq_cli.generate | {'_name': None}",
        *["UserWarning: floor_divide is deprecated", "  return torch.floor_divide(self, x)"] * 9,
        *("S-10\tzehn", "T-10\tten", "H-10\t-0.4\tt@@ en", "D-10\t-0.4\tten", "P-10\t-0.1 -0.2"),
        *("S-2\tzwei", "T-2\ttwo", "H-2\t-0.4\t", "D-2\t-0.4\t", "H-2\t-1\tto", "D-2\t-1\tto"),
        "Generate test with beam=5: BLEU4 = 34.1",
    ]
    examples = manyref.read(write("generate.log", "\n".join(log)))
    assert [(e.id, e.source, e.references, e.outputs) for e in examples] == [
        ("2", "zwei", ("two",), ("", "to")),
        ("10", "zehn", ("ten",), ("ten",)),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "q1\ta\nq2\tb\n", "--format tabs"),
        ("a.txt", "0\t-0.4\ta\n1\t-0.2\tb\n", "Add a header"),
        ("a.txt", "0\ta\n1\tb\nc\n", "line 3 does not.*--format text"),
        ("a.txt", "0 ||| a\n1 ||| b\nc\n", "line 3 does not.*--format text"),
        ("a.txt", "prompt, response, chat\ncat, sofa, sleep\n", "--format csv or --format text"),
        ("a.txt", '{"name": "a"}\n{"name": "b"}\n', "--format text"),
        ("a.txt", '{"output": "a"}\n{"output": "b"}\noops\n', "line 3: broken JSON"),
        ("a.txt", "S-0\ta\nH-0\t-1\tb\nS-0\ta\nH-0\t-1\tc\n", "two runs"),
        ("a.csv", 'id,output\n1,"a\n2,b\n3,c"\n', "line 2: a quotation mark"),
        ("a.json", '{"outputs": ["a", "b"], "references": [["a"], ["b"]]}', "--format columns"),
    ],
)
def test_doubt_is_refused_with_the_remedy(write, name, content, message):
    with pytest.raises(manyref.InputError, match=message):
        manyref.read(write(name, content))
    assert outputs(name, format="text") == [(line,) for line in content.splitlines()]


def test_lists_with_their_sources_are_columns(write):
    lists = {"prompts": ["p", "q"], "predictions": ["a", "b"], "references": [["x", "y"], ["z"]]}
    examples = manyref.read(write("a.json", json.dumps(lists)))
    assert [(e.source, e.references) for e in examples] == [("p", ("x", "y")), ("q", ("z",))]


def test_a_row_of_totals_is_no_example(write):
    content = "id,output,score\n1,a,2\n2,,3\n"
    assert outputs(write("a.csv", content + "Total,,5\n")) == [("a",), ("",)]
    assert outputs(write("a.csv", "gold,output,score\nx,a,2\nTotal,,2\n")) == [("a",)]
    assert outputs(write("a.csv", "gold,output\nx,a\nsum,\n")) == [("a",), ("",)]


def test_a_row_of_units_is_no_example(write):
    assert outputs(write("a.csv", "id,output,time\n,,(s)\n1,a,2\n2,,3\n")) == [("a",), ("",)]
    assert outputs(write("a.csv", "output,time\n,1\na,2\n")) == [("",), ("a",)]


def test_quoting_in_tsv(write):
    assert outputs(write("a.tsv", '"id"\t"output"\n"1"\t"a\n2\tb"\n')) == [("a\n2\tb",)]
    assert outputs(write("a.tsv", 'id\toutput\n1\t"a\nb ""c"""\n2\td\n')) == [('a\nb "c"',), ("d",)]
    assert outputs(write("a.tsv", 'id\toutput\n1\t"a\n2\tb"\n')) == [('"a',), ('b"',)]


def test_a_text_that_is_a_columns_name_is_no_header(write):
    assert outputs(write("a.csv", "output,note\na,x\nb,y\nprediction,target\n"))[0] == ("a",)
    examples = manyref.read(write("a.txt", "a\nb\n"), write("r.csv", "1,silver\n2,gold\n"))
    assert [example.references for example in examples] == [("silver",), ("gold",)]


@pytest.mark.parametrize(
    ("content", "references", "expected"),
    [
        ("gold,output\n\"['x', 'y']\",a\n\"['x']\",b\nz,c\n", ("x", "y"), ("a",)),
        ("gold,output\nx,\"['a', 'b']\"\n", ("x",), ("a", "b")),
        ('gold,output\n"[""x""]","[""a"", ""b""]"\n', ('["x"]',), ('["a", "b"]',)),
    ],
)
def test_lists_in_cells(write, content, references, expected):
    first = manyref.read(write("a.csv", content))[0]
    assert (first.references, first.outputs) == (references, expected)


@pytest.mark.parametrize("column", ["output", "note"])
def test_an_error_cell_is_no_blank(write, column):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["id", "output", "note"])
        sheet.write_row("B3", [1, "a", "b"])
        sheet.write_formula("C3" if column == "output" else "D3", "=- item", None, "#NAME?")
    if column == "note":
        assert outputs("a.xlsx") == [("a",)]
        return
    with pytest.raises(manyref.InputError, match=r"row 3: in 'output', the cell holds .* error"):
        manyref.read("a.xlsx")


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp950", ["今天天氣很好，我們去公園散步。", "這班渡輪中午出發，票價三十元。"]),
        (
            "cp1250",
            ["Prom odpływa w południe.", "Bilety można kupić na pokładzie, proszę się śpieszyć."],
        ),
        ("cp1253", ["Το πλοίο φεύγει το μεσημέρι.", "Τα εισιτήρια πωλούνται στο λιμάνι."]),
        ("cp1252", ["Le bateau est déjà parti.", "Les billets sont vendus à bord, même l’été."]),
    ],
)
def test_windows_code_pages(write, encoding, texts):
    content = "output\n" + "\n".join(texts)
    assert outputs(write("a.tsv", content.encode(encoding))) == [(text,) for text in texts]


def test_one_broken_character_does_not_garble_the_others(write):
    with pytest.raises(manyref.InputError, match="Save it as UTF-8"):
        manyref.read(write("a.txt", "It’s a café.\nDéjà vu ".encode() + b"\xe2\x80\nok\n"))


ENGLISH = ["The ferry leaves at noon, and the tickets are sold on board."] * 40


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp950", ["謝謝"]),
        ("cp950", ["今天天氣很好，我們去公園散步。", "這班渡輪中午出發，票價三十€。"]),
        ("cp950", ["今天天氣很好‧我們去公園散步～", "這班渡輪中午出發，票價三十元。"]),
        ("gbk", ["Where is 北京?"]),
        ("gbk", [*ENGLISH, "请问火车站在哪里"]),
        ("cp1251", [*ENGLISH, "где находится вокзал"]),
        ("cp949", [*ENGLISH, "기차역은 어디입니까"]),
        ("gbk", [*ENGLISH, "It means 好."]),
        ("cp932", [*ENGLISH, "It is called ラーメン."]),
        ("cp1251", [*ENGLISH, "He said да."]),
        ("cp1250", [*ENGLISH, "Dziękuję, proszę."]),
    ],
)
def test_a_doubtful_code_page_never_gives_wrong_text(write, encoding, texts):
    try:
        read = outputs(write("a.txt", "\n".join(texts).encode(encoding)))
    except manyref.InputError as error:
        assert "Save it as UTF-8" in str(error)
    else:
        assert read == [(text,) for text in texts]


@pytest.mark.parametrize("last", ["It costs 5€.", "“Ça va”, déjà…", "Größe ———— ok", "informação"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_few_western_characters_late_in_a_file(write, monkeypatch, encoding, last):
    monkeypatch.setattr("manyref.data.content._BLOCK", 1000)
    monkeypatch.setattr("manyref.data.content._SAMPLE", 2000)
    assert outputs(write("a.txt", "\n".join([*ENGLISH, last]).encode(encoding)))[-1] == (last,)
