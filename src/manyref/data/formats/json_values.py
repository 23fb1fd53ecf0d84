"""The top-level values of a JSON or JSON Lines file."""

import json
import re
from collections.abc import Iterator

from manyref.data.content import Content, Record
from manyref.runtime.errors import InputError

MAX_DEPTH = 50


def json_values(content: Content) -> Iterator[Record]:
    """Each value with the line that it starts on, whether it takes one line or many."""
    decode, start = json.JSONDecoder(strict=False).raw_decode, re.compile(r"\S")
    blocks, text, line = content.blocks(), "", 1
    at = end = 0  # where `line` was counted to, and where the last value ended
    while True:
        found = start.search(text, end)
        stop = found.start() if found else len(text)
        line, at = line + text.count("\n", at, stop), stop
        if not found:
            if not (text := next(blocks, "")):
                return
            at = end = 0
            continue
        try:
            value, end = decode(text, at)
            if text.count("[", at, end) + text.count("{", at, end) > MAX_DEPTH:
                _check_depth(value, MAX_DEPTH)
        except RecursionError:
            raise InputError(
                f"{content.name}, line {line}: nested deeper than the limit of {MAX_DEPTH} levels."
            ) from None
        except ValueError as error:
            # The value may go on in the next block. One that fills a block gets all the rest.
            if more := next(blocks, "") if at else "".join(blocks):
                text, at, end = text[at:] + more, 0, 0
                continue
            reason = str(error)
            if isinstance(error, json.JSONDecodeError):
                where = line + text.count("\n", at, error.pos)
                reason = f"{error.msg}: line {where} column {error.colno}"
            raise InputError(
                f"{content.name}, line {line}: broken JSON ({reason}). Fix or remove that row."
            ) from None
        yield line, value


def _check_depth(value: object, left: int) -> None:
    if isinstance(value, dict | list):
        if not left:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, left - 1)
