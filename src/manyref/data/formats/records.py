"""The options for reading a file, and what a file holds once its type is known."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from manyref.data.columns import Columns
from manyref.data.content import Record
from manyref.data.series import Series
from manyref.data.sets import Survey
from manyref.data.shelf import Shelf


@dataclass(frozen=True)
class ReadOptions:
    """How to read one file.

    `role` is what texts without a column name are: "outputs", "references" or "source". `side` is
    "references" or "sources" for a file that is joined to the examples, and otherwise None.
    """

    role: str = "outputs"
    columns: Columns = Columns()
    format: str | None = None
    side: str | None = None
    shelf: Shelf = field(default_factory=lambda: Shelf(room=math.inf))  # stores what is read

    def flag(self, format: str) -> str:
        """The option that gives this file a format, for a message."""
        return f"--format {self.side}={format}" if self.side else f"--format {format}"

    @property
    def column_flag(self) -> str:
        """The option that names the column of this file's role, for a message."""
        return f"--{self.role.removesuffix('s')}-column"


@dataclass
class Records:
    """A file's rows. Each is a dict, or a list of cells where there is no header.

    `kind` names the type of file for people, and `unit` is what the records' numbers count.
    """

    name: str
    kind: str
    records: Iterable[Record]
    unit: str = "line"


@dataclass
class Lines:
    """A file that holds nothing but texts, in order."""

    name: str
    kind: str
    lines: Series[str]
    unit: str = "line"

    @functools.cached_property
    def survey(self) -> Survey:
        """The lines, normalised, with their lengths."""
        return Survey.of(self.lines)
