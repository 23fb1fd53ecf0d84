"""The writer of each kind of table, by its file's suffix."""

from manyref.report.tables.latex import as_latex
from manyref.report.tables.plain import as_csv, as_markdown

TABLE_FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
