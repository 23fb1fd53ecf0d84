"""Options that several commands share, one by one and in groups."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from manyref.data.columns import Columns

References = Annotated[
    list[Path] | None,
    Option(
        "--references",
        "-r",
        metavar="FILE",
        help="A separate file of references. Repeat the option if there are several files.",
    ),
]
Sources = Annotated[
    Path | None,
    Option("--sources", "-s", metavar="FILE", help="A separate file of sources (prompts)."),
]
LINES_HELP = "The number of lines per example in a file of plain text."
Lines = Annotated[int | None, Option("-k", help=LINES_HELP)]
MetricNames = Annotated[
    list[str] | None,
    Option(
        "--metric",
        "-m",
        metavar="METRIC",
        help="A metric, as in rougeL or rougeL:stem=true. Repeat the option for more. "
        "`manyref metrics` lists them.",
    ),
]
Encoder = Annotated[
    str | None,
    Option(metavar="MODEL", help="Tell the answers apart with this sentence-embedding model."),
]
Signatures = Annotated[
    bool, Option("--signatures", help="Print each metric's settings and model revisions.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
DataDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="Read this copy of a data set's repository, and download nothing."),
]
RowsOut = Annotated[
    Path,
    Option(
        "--out", "-o", metavar="FILE", help="The JSON Lines file to write, which `score` reads."
    ),
]


def _running(what: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, metavar=metavar, help=what, rich_help_panel="Running")


Lang = Annotated[
    str | None,
    _running("The language of the texts, such as de. By default it is detected.", metavar="CODE"),
]
Device = Annotated[
    str, _running("Where the models run: auto, cpu, cuda, cuda:N or mps.", metavar="NAME")
]
Precision = Annotated[
    str,
    _running(
        "fp32 is the most exact. int8 is faster on a CPU, and fp16 or bf16 on a GPU. "
        "auto is int8 for the recommended metrics on an x86 CPU, and otherwise fp32.",
        metavar="NAME",
    ),
]
Seed = Annotated[int, _running("The seed of every random choice.")]
Ray = Annotated[
    str | None,
    _running("Spread the work over a Ray cluster. Give its address, or local.", metavar="ADDRESS"),
]


@dataclass
class Running:
    """How the models run. The fields are keywords of `Scorer`."""

    lang: Lang = None
    device: Device = "auto"
    precision: Precision = "auto"
    seed: Seed = 0
    cache: Annotated[
        bool, _running("Keep the models' scores on disk, so that a later run can reuse them.")
    ] = True
    keep_thinking: Annotated[
        bool, _running("Score a leading <think> block as part of the output.", "--keep-thinking")
    ] = False


def _column(content: str) -> Any:
    return Option(
        metavar="NAME|PATH", help=f"The column that holds {content}.", rich_help_panel="Reading"
    )


@dataclass
class ReadingSources:
    """How to read a file that needs no outputs. The fields are keywords of `read`."""

    format: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The type of the files, such as text, csv or jsonl. For the file of -r or -s, "
            "write references=NAME or sources=NAME.",
            rich_help_panel="Reading",
        ),
    ] = None
    id_column: Annotated[list[str] | None, _column("each example's id")] = None
    source_column: Annotated[list[str] | None, _column("the sources (prompts)")] = None
    reference_column: Annotated[list[str] | None, _column("the references")] = None

    def columns(self) -> Columns:
        """The columns that the user named."""
        return Columns.named(self.id_column, None, self.source_column, self.reference_column)


@dataclass
class Reading(ReadingSources):
    """How to read a file of systems' outputs."""

    output_column: Annotated[list[str] | None, _column("the outputs")] = None
    system_column: Annotated[list[str] | None, _column("the system's name")] = None

    def columns(self) -> Columns:
        """The columns that the user named."""
        return Columns.named(
            self.id_column,
            self.system_column,
            self.source_column,
            self.reference_column,
            self.output_column,
        )
