"""A comparison's table as CSV or Markdown."""

import re

from manyref.display.text import printable
from manyref.report.files import csv_text
from manyref.report.tables.content import (
    Cell,
    caption,
    column_of,
    paper_titles,
    shortened,
    signature_lines,
)
from manyref.tradeoff.results import Comparison
from manyref.tradeoff.showing import fact_columns


def as_csv(comparison: Comparison) -> str:
    """Write the values and their intervals at full precision, with the signatures in the last columns."""
    ends = {"value": "", "low": " low", "high": " high"}
    header = ["system", "examples", "outputs", "words"]
    header += [metric + suffix for metric in comparison.metrics for suffix in ends.values()]
    header += [f"{metric} signature" for metric in comparison.metrics]
    rows = [
        [
            s.name,
            s.examples,
            s.outputs,
            s.length,
            *(getattr(s[m], end) for m in comparison.metrics for end in ends),
            *(s[m].signature for m in comparison.metrics),
        ]
        for s in comparison.everyone
    ]
    return csv_text([header, *rows])


def as_markdown(comparison: Comparison) -> str:
    """Write the table with its leaders in bold, a caption below it, and the signatures in a comment."""
    columns = [list(map(_escaped, column)) for column in fact_columns(comparison)]
    titles = paper_titles(comparison)
    for metric in comparison.metrics:
        columns.append([_escaped(titles[metric]), *map(_shown, column_of(comparison, metric))])
    header, *rows = zip(*columns, strict=True)
    rule = ["---", *["---:"] * (len(header) - 1)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    sentences = caption(comparison, "Parentheses", "Bold") + shortened(comparison)
    comment = "".join(f"{line.replace('>', '&gt;')}\n" for line in signature_lines(comparison))
    return f"{table}\n{_escaped(' '.join(sentences))}\n\n<!--\n{comment}-->\n"


def _shown(cell: Cell) -> str:
    value = f"**{cell.value}**" if cell.leads else cell.value
    return f"{value} ({' to '.join(cell.interval)})" if cell.interval else value


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", printable(text).replace("\n", " "))
