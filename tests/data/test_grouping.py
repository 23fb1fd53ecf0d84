"""Which rows are one example, one system and one run, and how separate files are joined."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyref
from manyref.data.reader import read_sources


def runs(*files, **options):
    return [(e.system, e.repeat, e.outputs) for e in manyref.read(*files, **options)]


def joined(*files, **options):
    return {e.outputs: e.references for e in manyref.read(*files, **options)}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("problem_id,output\np,a\nq,c\np,b\n", ["ab", "c"]),
        ("index,story_id,output\n0,s,a\n1,s,b\n0,t,c\n1,t,d\n", ["ab", "cd"]),
        ("topic_id,output\ns,a\ns,b\nt,c\nt,d\n", ["a", "b", "c", "d"]),
        ("task_id,prompt,output\nmaths,p,a\nmaths,q,b\n", ["a", "b"]),
        ("doc_id,seg_id,output\n1,1,a\n1,2,b\n2,1,c\n", ["a", "b", "c"]),
        ("index,request_id,prompt,output\n0,r0,p,a\n1,r1,p,b\n", ["ab"]),
        ("prompt,image,output\np,x.png,a\np,y.png,c\np,x.png,b\n", ["ab", "c"]),
        ("question,context,output\np,x,a\np,y,b\n", ["a", "b"]),
        ("instruction,input,output\nShorten,x,a\nTranslate,x,b\n", ["a", "b"]),
        ("id,reference,output\n1,x,a\n1,y,a\n", ["a"]),
        ("source,reference,output\np,x,a\np,y,a\nq,x,b\nq,z,b\n", ["a", "b"]),
        ("source,reference,output\np,yes,a\np,no,a\n", ["a", "a"]),
    ],
)
def test_rows_merge_on_what_identifies_the_example(write, content, expected):
    assert ["".join(e.outputs) for e in manyref.read(write("a.csv", content))] == expected


def test_references_identify_only_if_asked(write):
    write("a.csv", "reference,output\nx,a\nx,b\n")
    assert len(manyref.read("a.csv")) == 2
    assert joined("a.csv", id_column="reference") == {("a", "b"): ("x",)}


def test_settings_name_systems(write):
    write(
        "a.csv", "prompt,temperature,top_p,output\np,1,0.9,a\np,1.0,0.9,b\np,0.5,0.9,c\np,,0.9,d\n"
    )
    assert runs("a.csv") == [
        ("a/temperature=1", None, ("a", "b")),
        ("a/temperature=0.5", None, ("c",)),
        ("a/temperature=default", None, ("d",)),
    ]
    assert runs("a.csv", system_column="top_p") == [("0.9", None, ("a", "b", "c", "d"))]
    write("b.csv", "prompt,temperature,output\np,0,a\nq,0.7,b\n")
    assert {system for system, _, _ in runs("b.csv")} == {"b"}


@pytest.mark.parametrize("column", ["system", "model"])
@pytest.mark.parametrize("typed", ["GPT 4", "gpt 4 ", "gpt  4"])
def test_a_system_is_one_however_it_is_typed(write, column, typed):
    write("a.csv", f"id,{column},output\n1,{typed},a\n2,gpt 4,b\n3,gpt 4,c\n1,other,d\n")
    assert [system for system, _, _ in runs("a.csv")] == ["gpt 4"] * 3 + ["other"]


def test_two_spellings_that_answer_one_example_are_refused(write):
    with pytest.raises(manyref.InputError, match="line 3: 'A' could be the system 'a'"):
        manyref.read(write("a.csv", "id,system,output\n1,a,x\n1,A,y\n"))


def test_an_accent_typed_apart_makes_no_slice_of_its_own(write):
    write("a.csv", "topic,output\ncafé,a\ncafe\u0301,b\n")
    assert list(manyref.compare(manyref.read("a.csv"), "distinct-1", by="topic").slices) == ["café"]


def test_the_order_of_a_rows_fields_does_not_matter(write):
    row = {"model": "m", "heat": 1, "instruction": "Shorten", "input": "this", "output": "a"}
    write("a.jsonl", [row, dict(reversed(row.items()))])
    (example,) = manyref.read("a.jsonl", system_column=["model", "heat"])
    assert (example.system, example.source) == ("m/1", "Shorten\nthis")


def test_settings_are_found_across_files_and_inside_objects(write):
    row = {"id": 1, "system": "s", "output": "a"}
    files = [write(f"{k}.jsonl", [row | {"sampling_params": {"top_k": k}}]) for k in (5, 50)]
    assert [system for system, _, _ in runs(files)] == ["s/top_k=5", "s/top_k=50"]


def test_a_system_message_names_a_system_or_carries_the_example(write):
    def chat(system, user):
        roles = {"system": system, "user": user, "assistant": "a"}
        return {"messages": [{"role": role, "content": text} for role, text in roles.items()]}

    write("a.jsonl", [chat(s, u) for s in ("Be brief", "Be kind") for u in ("Why?", "How?")])
    assert {s for s, _, _ in runs("a.jsonl")} == {
        "a/system_prompt=Be brief",
        "a/system_prompt=Be kind",
    }
    write("b.jsonl", [chat(passage, "Sum it up.") for passage in ("It rained.", "It snowed.")])
    assert runs("b.jsonl") == [("b", None, ("a",))] * 2


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("p,1,a p,2,b p,3,c", [(None, "abc")]),
        ("p,1,a p,1,b p,2,c p,2,d", [("1", "ab"), ("2", "cd")]),
        ("p,1,a p,1,b q,2,c q,2,d", [(None, "ab"), (None, "cd")]),
        ("p,7,a p,7,b p,9,c p,9,d q,3,e q,3,f", [("1", "ab"), ("2", "cd"), ("1", "ef")]),
    ],
)
def test_whole_sets_under_seeds_are_repeats(write, rows, expected):
    write("a.csv", "prompt,seed,output\n" + rows.replace(" ", "\n"))
    assert [(repeat, "".join(texts)) for _, repeat, texts in runs("a.csv")] == expected


@given(
    rows=st.lists(
        st.tuples(
            st.integers(0, 2), st.lists(st.integers(0, 1), min_size=1, max_size=3), st.booleans()
        ),
        min_size=1,
        max_size=6,
    )
)
def test_a_column_stays_in_step_with_the_outputs(write, rows):
    def row(key, passed, as_list):
        passed = passed if as_list else passed[:1] * len(passed)
        return {
            "id": key,
            "outputs": list(map(str, passed)),
            "passed": passed if as_list else passed[0],
        }

    for example in manyref.read(write("a.jsonl", [row(*parts) for parts in rows])):
        passed = example.columns["passed"]
        passed = passed if isinstance(passed, list) else [passed] * len(example.outputs)
        assert tuple(map(str, passed)) == example.outputs


def test_examples_have_columns_of_their_own(write):
    first, second = manyref.read(write("a.jsonl", [{"output": "a"}, {"output": "b"}]))
    first.columns["topic"] = "x"
    assert second.columns == {}


@pytest.mark.parametrize(
    ("main", "references", "options"),
    [
        ("prompt,output\nq,b\np,a\n", "prompt,gold\np,x\np,y\nq,z\n", {}),
        ("id,prompt,output\n1,q,b\n2,p,a\n", "source,gold\np,x\nq,z\np,y\n", {}),
        ("mine,output\nq,b\np,a\n", "mine,gold\np,x\np,y\nq,z\n", {"source_column": "mine"}),
        ("output\na\nb\n", "mine,gold\np,x\np,y\nq,z\n", {"source_column": "mine"}),
        ("output\na\nb\n", "mr,ref\np,x\np,y\nq,z\n", {}),
        ("n,output\n2,b\n1,a\n", "n,gold\n1,x\n1,y\n2,z\n", {"id_column": "n"}),
        ("id,output\n2,b\n1,a\n", "id,gold\n1.0,x\n1.0,y\n2.0,z\n", {}),
        ("idx,output\n2,b\n1,a\n", "idx,ref1,ref2\n1,x,y\n2,z,\n", {}),
        ("name,lang,output\nq,en,b\np,en,a\n", "lang,name,gold\nen,p,x\nen,q,z\nen,p,y\n", {}),
        ("id,qid,output\n1,2,b\n2,1,a\n", "qid,gold\n1,x\n1,y\n2,z\n", {}),
        ("prompt,image,output\np,2,b\np,1,a\n", "prompt,image,gold\np,1,x\np,1,y\np,2,z\n", {}),
        ("prompt,output\nSay p,a\nSay q,b\n", "source,gold\np,x\np,y\nq,z\n", {}),
    ],
)
def test_files_join_on_what_they_share(write, main, references, options):
    assert joined(write("a.csv", main), write("r.csv", references), **options) == {
        ("a",): ("x", "y"),
        ("b",): ("z",),
    }


@pytest.mark.parametrize(
    ("main", "references", "options"),
    [
        ("a\nb\n", "x\ny\n\nz\n", {}),
        ("a\nb\n\n\n\n\n", "\nx\ny\n\n\nz\n\n", {}),
        ("a\nb\n", "x\ty\nz\t\n", {}),
        ("a\nb\n", "x\ty\nz\n", {"format": "references=tabs"}),
        ("a\nb\n", "x\ny\nz\n", {"sources": "s.txt"}),
        ("1\tb\n0\ta\n", "0\tx\n0\ty\n1\tz\n", {}),
        ("a\n\nb\n", "x\ny\n\nz\n", {}),
    ],
)
def test_references_in_plain_text(write, main, references, options):
    write("s.txt", "p\np\nq\n")
    assert joined(write("a.txt", main), write("r.txt", references), **options) == {
        ("a",): ("x", "y"),
        ("b",): ("z",),
    }


@pytest.mark.parametrize(
    ("main", "name", "references", "message"),
    [
        ("output\na\nb\n", "r.txt", "x\ty\nz\n", "--format references=tabs"),
        ("output\na\nb\n", "r.txt", "42\tforty-two\n7\tseven\n", "--format references=numbered"),
        ("prompt,output\np,a\nq,b\n", "r.csv", "prompt,gold\np,x\nr,z\n", "one side only"),
        ("id,output\n1,a\n,b\n", "r.csv", "id,gold\n2,x\n1,z\n", "has no id"),
        (
            "id,src,output\n1,p,a\n2,q,b\n",
            "r.csv",
            "id,src,gold\n1,q,x\n2,p,z\n",
            "different sources",
        ),
        ("id,system,output\n1,s,a\n2,s,b\n2,t,b\n1,t,a\n", "r.txt", "x\ny\n", "another place"),
    ],
)
def test_a_doubtful_join_is_refused(write, main, name, references, message):
    with pytest.raises(manyref.InputError, match=message):
        manyref.read(write("a.csv", main), write(name, references))


def test_a_blank_reference_is_handed_over(write):
    assert joined(write("a.txt", "a\nb\nc\n"), write("r.txt", "x\n\nz\n"))[("b",)] == ()


@pytest.mark.parametrize(
    ("name", "content"),
    [("b.txt", "a\nb\n"), ("b.csv", "prompt,output\nq,b\np,a\n"), ("b.csv", "output\na\nb\n")],
)
def test_systems_line_up_whatever_identifies_their_examples(write, name, content):
    write("a.csv", "id,prompt,output\n0,p,a\n1,q,b\n")
    examples = manyref.read(["a.csv", write(name, content)])
    assert {(e.id, e.outputs) for e in examples} == {("0", ("a",)), ("1", ("b",))}


def test_chats_to_train_on(write):
    chat = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So."}]
    (example,) = read_sources(write("a.jsonl", [{"messages": chat}]))
    assert (example.source, example.references, example.messages) == (
        "Why?",
        ("So.",),
        (("user", "Why?"),),
    )


def test_the_library_prints_nothing(write, capsys):
    manyref.read(write("a.json", json.dumps(["a"])))
    assert capsys.readouterr() == ("", "")
