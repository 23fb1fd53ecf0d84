"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option


def _column(flag: str, what: str) -> Any:
    return Option(f"--{flag}-column", metavar="NAME|PATH", help=what, rich_help_panel="Reading")


def _running(what: str, value: str | None = None) -> Any:
    return Option(metavar=value, help=what, rich_help_panel="Running")


References = Annotated[
    list[Path] | None,
    Option(
        "--references", "-r", metavar="FILE", help="References: once per file, or one file for all."
    ),
]
Sources = Annotated[Path | None, Option("--sources", "-s", metavar="FILE", help="The sources.")]
MetricNames = Annotated[
    list[str] | None,
    Option("--metric", "-m", metavar="METRIC", help="name:key=value,... See `manyref metrics`."),
]
Signatures = Annotated[
    bool, Option("--signatures", help="Print each metric's settings and model revisions.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Format = Annotated[
    list[str] | None,
    Option(
        "--format",
        metavar="NAME",
        help="The files' type, such as text, csv, jsonl, tabs or blocks. references=NAME and "
        "sources=NAME give that of a separate file.",
        rich_help_panel="Reading",
    ),
]
IdColumn = Annotated[list[str] | None, _column("id", "The column of example ids.")]
SystemColumn = Annotated[list[str] | None, _column("system", "The column that names the system.")]
SourceColumn = Annotated[list[str] | None, _column("source", "The column of sources.")]
ReferenceColumn = Annotated[list[str] | None, _column("reference", "A column of references.")]
OutputColumn = Annotated[list[str] | None, _column("output", "A column of outputs.")]
Lang = Annotated[
    str | None, _running("The texts' language, such as de. Detected if not given.", "CODE")
]
Device = Annotated[str, _running("auto, cpu, cuda, cuda:N or mps.", "NAME")]
Precision = Annotated[
    str, _running("fp32; or for speed int8 on a CPU, and fp16 or bf16 on a GPU.", "NAME")
]
Seed = Annotated[int, _running("Seeds every random choice.")]
DataDir = Annotated[
    Path | None,
    Option(
        metavar="DIR", help="A copy of the data sets' repository, to read instead of downloading."
    ),
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a report: one offline page.")
]
Cache = Annotated[bool, _running("Keep neural scores on disk, to reuse and to resume.")]
Ray = Annotated[
    str | None, _running("Spread the work over a Ray cluster: its address, or local.", "ADDRESS")
]
RowsOut = Annotated[
    Path, Option("--out", "-o", metavar="FILE", help="JSON Lines that `score` reads.")
]
Lines = Annotated[int | None, Option("-k", help="Lines per example, in plain text.")]
KeepThinking = Annotated[
    bool, Option("--keep-thinking", help="Score a leading <think> block as part of the output.")
]
