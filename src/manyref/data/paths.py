"""Paths into nested JSON, which the column options and the layouts are written in."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from manyref.runtime.errors import InputError

_PATH_SIGNS = re.compile(r"[.\[{(|!]")


@functools.lru_cache(maxsize=256)
def _compiled(path: str) -> Any:
    """The JMESPath expression, or None for a plain name, such as `output` or `BLEU (%)`."""
    if not _PATH_SIGNS.search(path):
        return None
    import jmespath

    try:
        return jmespath.compile(path)
    except ValueError:
        return None


def is_path(name: str) -> bool:
    """Whether a column's name could be a path."""
    return _compiled(name) is not None


def find(path: str, row: Mapping[str, Any]) -> Any:
    """What a field's name or a path finds in a row, or None."""
    if path in row or (expression := _compiled(path)) is None:
        return row.get(path)
    try:
        return expression.search(row)
    except (ValueError, TypeError) as error:
        raise InputError(f"the path {path!r} does not fit this row: {str(error)[:200]}.") from None
