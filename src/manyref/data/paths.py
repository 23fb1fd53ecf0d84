"""JMESPath paths into nested JSON, as the column options and the layouts give them."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

from manyref.runtime.errors import InputError

_PATH_SIGNS = re.compile(r"[.\[{(|!]")


@functools.lru_cache(maxsize=256)
def _compiled(path: str) -> Callable[[Any], Any] | None:
    """A function that looks a path up in a row, or None for a plain name such as `BLEU (%)`."""
    if not _PATH_SIGNS.search(path):
        return None
    import jmespath.visitor

    try:
        tree = jmespath.compile(path).parsed
    except ValueError:
        return None
    # jmespath's own `search` makes an interpreter for each row, which takes most of its time.
    return functools.partial(jmespath.visitor.TreeInterpreter().visit, tree)


def is_path(name: str) -> bool:
    """Whether a column's name could be a path."""
    return _compiled(name) is not None


def find(path: str, row: Mapping[str, Any]) -> Any:
    """The value that a field's name or a path finds in a row, or None if it finds nothing."""
    if path in row or (search := _compiled(path)) is None:
        return row.get(path)
    try:
        return search(row)
    except (ValueError, TypeError) as error:
        raise InputError(f"the path {path!r} does not fit this row: {str(error)[:200]}.") from None
