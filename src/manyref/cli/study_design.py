"""`manyref study compare` and `manyref study prepare`, which each make a study's folder."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from manyref.cli import console, options

if TYPE_CHECKING:
    from manyref.study.workload import Plan

Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The study's folder.")]


def compare(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="The outputs of two or more systems.")
    ],
    out: Out,
    references: options.References = None,
    sources: options.Sources = None,
    k: options.Lines = None,
    system: Annotated[
        list[str] | None, Option(metavar="NAME", help="Compare only the systems that you name.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="The most examples to rate, drawn at random.")] = 100,
    outputs: Annotated[
        int | None, Option(min=1, metavar="N", help="Show only the first N outputs of each set.")
    ] = None,
    per_screen: Annotated[
        int | None,
        Option(min=2, max=8, help="Sets on one screen. Default: 2 to 4, by their length."),
    ] = None,
    format: options.Format = None,
    id_column: options.IdColumn = None,
    system_column: options.SystemColumn = None,
    source_column: options.SourceColumn = None,
    reference_column: options.ReferenceColumn = None,
    output_column: options.OutputColumn = None,
    seed: options.Seed = 0,
) -> None:
    """Make a study of which system people prefer: they score whole sets, blind."""
    from manyref.data.reader import read
    from manyref.study.comparison.preparing import prepare_comparison
    from manyref.study.comparison.sets import Choice

    examples = read(
        files,
        references,
        sources,
        k,
        format=format,
        id_column=id_column,
        system_column=system_column,
        source_column=source_column,
        reference_column=reference_column,
        output_column=output_column,
    )
    choice = Choice(tuple(system or ()), limit, outputs, seed)
    result = prepare_comparison(examples, out, choice, per_screen)
    console.print_notes(result.notes)
    _print_plan(result.plan, out)


def prepare(
    file: Annotated[
        Path, Argument(help="Examples with two or more references and a pool of outputs.")
    ],
    out: Out,
    references: options.References = None,
    sources: options.Sources = None,
    k: options.Lines = None,
    model: Annotated[
        str | None, Option(help="A sentence-embedding model. Default: as for sbert.")
    ] = None,
    pair: Annotated[
        tuple[int, int], Option(metavar="R1 R2", help="Which two references, from 1.")
    ] = (1, 2),
    fixed: Annotated[int, Option(help="Outputs to fix: 1, or 2 for sets of three.")] = 1,
    tolerance: Annotated[
        float, Option(help="How far an option may be from its group's distance.")
    ] = 0.025,
    close: Annotated[
        float, Option(help="The cosine from which an output can stand for a reference.")
    ] = 0.9,
    filtered: Annotated[
        bool, Option("--filter/--no-filter", help="Keep groups with high BLEU and low Self-BLEU.")
    ] = True,
    format: options.Format = None,
    id_column: options.IdColumn = None,
    source_column: options.SourceColumn = None,
    reference_column: options.ReferenceColumn = None,
    output_column: options.OutputColumn = None,
    lang: options.Lang = None,
    device: options.Device = "auto",
) -> None:
    """Make a study of how people weigh accuracy against diversity."""
    from manyref.data.reader import read
    from manyref.study.tradeoff import preparing

    design = preparing.Design(pair, fixed, tolerance, close, filtered)
    examples = read(
        file,
        references,
        sources,
        k,
        format=format,
        id_column=id_column,
        source_column=source_column,
        reference_column=reference_column,
        output_column=output_column,
    )
    result = preparing.prepare(examples, out, model, design, lang=lang, device=device)
    console.print_notes(result.skipped, "skipped")
    for step, count in result.counts.items():
        print(f"{count:9,}  {step}")
    print()
    _print_plan(result.plan, out)


def _print_plan(plan: "Plan", out: Path) -> None:
    print(*plan.lines, sep="\n", flush=True)
    console.print_notes(plan.warnings, "warning")
    serve = f"manyref study serve {shlex.quote(str(out))}"
    print(f"\nCheck {out / 'preview.html'}, edit {out / 'study.toml'}, then run: {serve}")
