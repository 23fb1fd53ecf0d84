"""A comparison's table as CSV, Markdown or LaTeX."""

import re

from manyref.display.text import printable
from manyref.report.files import csv_text
from manyref.tradeoff.results import Comparison
from manyref.tradeoff.showing import table_rows

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "↓": r"$\downarrow$",
}


def as_csv(comparison: Comparison) -> str:
    """Values and their intervals at full precision."""
    ends = {"value": "", "low": " low", "high": " high"}
    header = ["system", "examples", "outputs", "words"]
    header += [metric + suffix for metric in comparison.metrics for suffix in ends.values()]
    rows = [
        [
            s.name,
            s.examples,
            s.outputs,
            s.length,
            *(getattr(s[m], end) for m in comparison.metrics for end in ends),
        ]
        for s in comparison.everyone
    ]
    return csv_text([header, *rows])


def as_markdown(comparison: Comparison) -> str:
    """The leaders in bold."""

    def show(text: str, leads: bool) -> str:
        text = re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", _one_line(text))
        return f"**{text}**" if leads else text

    header, *rows = table_rows(comparison, show)
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(comparison: Comparison) -> str:
    """A tabular for the booktabs package, with the leaders in bold."""

    def show(text: str, leads: bool) -> str:
        text = "".join(_LATEX.get(character, character) for character in _one_line(text))
        return rf"\textbf{{{text}}}" if leads else text

    table = table_rows(comparison, show)
    header, *rows = (" & ".join(row) + r" \\" for row in table)
    if comparison.references is not None:
        rows.insert(-1, r"\midrule")
    opening = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    return "\n".join(
        [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""]
    )


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


TABLE_FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
