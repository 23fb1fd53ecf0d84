"""Turning an answer's Markdown into HTML, as a chat window would show it."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

# There is no rule for HTML, links, images, entities or backslashes, so they are shown as typed.
_RULES = ("heading", "list", "blockquote", "fence", "code", "table", "backticks", "emphasis")


def _emphasis(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Render only **bold**. Other marks stay, since they may be a product (2*3*4) or a name (__init__)."""
    token = tokens[at]
    if token.markup != "**":
        return token.markup
    return "<strong>" if token.type == "strong_open" else "</strong>"


def _list_item(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Give a list item the number that it was typed with, so that "1969." and "1985." stay as they are."""
    number = tokens[at].info
    return f'<li value="{int(number)}">' if number else "<li>"


_PARSER = MarkdownIt("zero").enable(_RULES)
_PARSER.add_render_rule("list_item_open", _list_item)
for _name in ("em_open", "em_close", "strong_open", "strong_close"):
    _PARSER.add_render_rule(_name, _emphasis)


def answer_html(text: str, markdown: bool) -> Markup:
    """Return safe HTML for a text that anyone may have written."""
    if not markdown:
        return Markup('<p class="text">{}</p>').format(text)
    # On a single line, "1969.", "- 5" and "> 3" are plain answers, and not lists or quotations.
    if "\n" not in text.strip():
        return Markup("<p>{}</p>").format(Markup(_PARSER.renderInline(text.strip())))
    return Markup(_PARSER.render(text))
