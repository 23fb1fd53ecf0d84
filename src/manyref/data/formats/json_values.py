"""Parsing JSON a block at a time, so that a large file is never in memory whole."""

import json
import re
from collections.abc import Iterator
from itertools import chain

import jiter

from manyref.data.content import Content, Record
from manyref.data.example import is_blank
from manyref.runtime.errors import InputError

MAX_DEPTH = 50

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_VALUE_START, _ITEM_START = re.compile(r"\S"), re.compile(r"[^\s,]")
# Unlike jiter, this takes values that span lines, raw control characters and half an emoji.
_decode = json.JSONDecoder(strict=False).raw_decode


def json_values(content: Content) -> Iterator[Record]:
    """Each top-level value of a file, with the line that it starts on.

    While each line is one value, jiter parses it, which is twice as fast as `_scanned`.
    """
    blocks, line = content.blocks(), 1
    for block in blocks:
        texts = block.removesuffix("\n").split("\n")
        for done, text in enumerate(texts):
            try:
                value = jiter.from_json(text.encode(), cache_mode="keys")
                if text.count("[") + text.count("{") > MAX_DEPTH:
                    _check_depth(value, MAX_DEPTH)
            except (ValueError, RecursionError):
                if not text.strip():
                    continue
                rest = chain([block.split("\n", done)[-1]], blocks)
                yield from _scanned(content.name, rest, line + done)
                return
            yield line + done, value
        line += len(texts)


def list_items(content: Content) -> Iterator[Record]:
    """The numbered items of a file that is one list of objects. Any other file gives none."""
    blocks = content.blocks(ending="}")  # the whole list may be on one line
    if _LIST_OF_OBJECTS.match(first := next(blocks, "")):
        items = _scanned(content.name, chain([first.replace("[", " ", 1)], blocks), 1, in_list=True)
        for number, (_, item) in enumerate(items, 1):
            content.check_rows(number)
            yield number, item


def _scanned(
    name: str, blocks: Iterator[str], line: int, in_list: bool = False
) -> Iterator[Record]:
    """Each value in some blocks of text, with its line. The first block starts on `line`.

    With `in_list`, the blocks hold what follows the opening bracket of a list.
    """
    start, depth = (_ITEM_START, MAX_DEPTH - 1) if in_list else (_VALUE_START, MAX_DEPTH)
    text, at, end = "", 0, 0  # `line` is the line of `at`, and the last value stopped at `end`
    while True:
        found = start.search(text, end)
        stop = found.start() if found else len(text)
        line, at = line + text.count("\n", at, stop), stop
        if not found:
            text, at, end = next(blocks, ""), 0, 0
            if text:
                continue
            if in_list:
                raise InputError(f"{name}, line {line}: broken JSON (the list is never closed).")
            return
        if in_list and found[0] == "]" and all(map(is_blank, chain([text[at + 1 :]], blocks))):
            return
        try:
            value, end = _decode(text, at)
            if text.count("[", at, end) + text.count("{", at, end) > depth:
                _check_depth(value, depth)
        except RecursionError:
            raise InputError(
                f"{name}, line {line}: nested deeper than the limit of {MAX_DEPTH} levels."
            ) from None
        except ValueError as error:
            # The value may go on in the next block. If it fills a block, it gets all the rest.
            if more := next(blocks, "") if at else "".join(blocks):
                text, at, end = text[at:] + more, 0, 0
                continue
            reason = str(error)
            if isinstance(error, json.JSONDecodeError):
                where = line + text.count("\n", at, error.pos)
                reason = f"{error.msg}: line {where} column {error.colno}"
            raise InputError(
                f"{name}, line {line}: broken JSON ({reason}). Fix or remove that row."
            ) from None
        yield line, value


def _check_depth(value: object, levels: int) -> None:
    """Raise RecursionError, as a parser would, if a value is nested more than so many levels deep."""
    if isinstance(value, dict | list):
        if not levels:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, levels - 1)
