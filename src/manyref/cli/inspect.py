"""`manyref inspect`, which shows how files are read."""

import json as json_module
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from manyref.cli import console, options
from manyref.cli.groups import with_groups
from manyref.data.example import Example
from manyref.display.text import printable
from manyref.runtime.errors import plural

if TYPE_CHECKING:
    from manyref.data.table import Table

_SYSTEMS = 4  # the most systems whose examples are shown
_TEXTS = 5  # the most outputs, and the most references, that are shown per example
_WIDTH = 160  # the most characters on a line
_LABEL_WIDTH = 14


@with_groups
def inspect(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="The files to read. Write - for standard input.")
    ],
    references: options.References = None,
    sources: options.Sources = None,
    k: options.Lines = None,
    first: Annotated[int, Option(min=0, help="The number of examples to show per system.")] = 3,
    json: Annotated[bool, Option("--json", help="Print every example as JSON.")] = False,
    *,
    reading: options.Reading,
) -> None:
    """Show how files are read, with their first examples.

    Run it when a score looks odd, to see which texts were taken as outputs. No model is loaded.
    """
    from manyref.data.reader import read_table
    from manyref.data.thinking import without_thinking
    from manyref.data.tokenised import tokenisation_notes

    examples = read_table(files, references, sources, k, reading.columns(), reading.format)
    answered, thinking = without_thinking(examples)
    console.print_notes([*filter(None, [thinking]), *tokenisation_notes(answered)])
    if json:
        # A column may hold NaN or a date, which JSON does not have.
        rows = json_module.dumps([example.to_row() for example in examples], default=str)
        console.print_json({"examples": json_module.loads(rows, parse_constant=lambda _: None)})
    else:
        print("\n".join(_overview(answered, first)))


def _overview(table: "Table", first: int) -> Iterator[str]:
    systems = {name: table.take(rows) for name, rows in table.by_system().items()}
    for name, examples in systems.items():
        yield printable(f"{name}: {_summary(examples)}")
    if table.names:
        yield printable(f"Other columns: {', '.join(map(str, table.names))}")
    for examples in list(systems.values())[:_SYSTEMS]:
        for example in examples[:first]:
            yield ""
            yield from _shown(example)


def _summary(table: "Table") -> str:
    """A system's numbers of examples, outputs and references, and what its examples lack."""

    def each(noun: str, least: int, most: int) -> str:
        return plural(most, noun) if least == most else f"{least:,} to {most:,} {noun}s"

    repeats = len(set(table.repeat))
    count = plural(len(table) // repeats, "example")
    count += f" in each of {repeats} repeats" if repeats > 1 else ""
    outputs = each("output", table.outputs.sizes.min(), table.outputs.sizes.max())
    references = each("reference", table.references.sizes.min(), table.references.sizes.max())
    parts = [f"{count}, with {outputs} and {references} per example"]
    if unsourced := int((~table.source.filled).sum()):
        parts.append("no sources" if unsourced == len(table) else f"{unsourced:,} without a source")
    if blanks := int((table.outputs.lengths == 0).sum()):
        parts.append(plural(blanks, "blank output"))
    return "; ".join(parts)


def _shown(example: Example) -> Iterator[str]:
    repeat = "" if example.repeat is None else f", repeat {example.repeat}"
    yield printable(f"{example.system}{repeat}: {example.label}")
    for message in example.messages or ():
        yield _line(message.role, message.content)
    if example.source is not None and not example.messages:
        yield _line("source", example.source)
    for noun, texts in (("reference", example.references), ("output", example.outputs)):
        for number, text in enumerate(texts[:_TEXTS], 1):
            yield _line(f"{noun} {number}", text)
        if len(texts) > _TEXTS:
            yield f"  and {len(texts) - _TEXTS:,} more"


def _line(label: str, text: str) -> str:
    """A text on one line, with its line breaks and tabs spelled out."""
    room = max(min(console.width(), _WIDTH) - _LABEL_WIDTH, _LABEL_WIDTH)
    shown = printable(text[: room + 1].replace("\n", "\\n").replace("\t", "\\t"))
    shown = shown if len(shown) <= room else shown[: room - 3] + "..."
    return f"  {printable(label)} ".ljust(_LABEL_WIDTH) + (shown.strip() or "(blank)")
