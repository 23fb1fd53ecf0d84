"""Markdown is laid out, and nothing else in an answer changes or acts."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyref.study.markup import answer_html

TAGS = set(
    "p h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code strong table thead tbody tr th td".split()
)
PIECES = [
    "<script>",
    "<img src=x>",
    "[a](javascript:b)",
    "![c](d)",
    '"',
    "```",
    "\n",
    "# ",
    "**",
    "|",
    "- ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_only_harmless_tags_come_out(text, markdown):
    for name, attributes in re.findall(r"</?(\w+)([^>]*)>", answer_html(text, markdown)):
        assert name in TAGS
        assert re.fullmatch(r'( (class|start|style|value)="[^"]*")?', attributes)


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4",
        "__init__ and a_b_c",
        r"\(x\) \* \\",
        "&amp; <b>",
        "[1]: note",
        "1969.",
        "- 5",
        "> 3",
        "def f():\n  return 1",
    ],
)
def test_text_that_only_looks_like_markdown_is_shown_as_written(text):
    assert html.unescape(re.sub(r"<[^>]*>", "", answer_html(text, markdown=True))).strip() == text


def test_a_list_keeps_its_numbers():
    shown = answer_html("1969. Apollo\n1985. Live Aid", markdown=True)
    assert re.findall(r'<li value="(\d+)">', shown) == ["1969", "1985"]
