"""`manyref study compare` and `manyref study prepare`, which each make a study's folder."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from manyref.cli import console, options
from manyref.cli.groups import with_groups
from manyref.display.text import wrapped

if TYPE_CHECKING:
    from manyref.study.workload import Plan

Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The study's folder.")]


@with_groups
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
    limit: Annotated[
        int, Option(min=1, help="The most examples to rate. They are drawn at random.")
    ] = 100,
    outputs: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Show the first N outputs of each set. By default, sets are cut to a common size.",
        ),
    ] = None,
    per_screen: Annotated[
        int | None,
        Option(
            min=2,
            max=8,
            help="The number of sets per screen. Default: 2 to 4, depending on their length.",
        ),
    ] = None,
    *,
    reading: options.Reading,
    seed: options.Seed = 0,
) -> None:
    """Make a study of which system people prefer.

    Raters see several systems' sets of outputs for one source, without the systems' names, and
    score each set.
    """
    from manyref.data.reader import read
    from manyref.study.comparison.preparing import prepare_comparison
    from manyref.study.comparison.sets import Choice

    examples = read(files, references, sources, k, **asdict(reading))
    choice = Choice(tuple(system or ()), limit, outputs, seed)
    plan = prepare_comparison(examples, out, choice, per_screen)
    console.print_notes(plan.notes)
    _print_plan(plan, out)


@with_groups
def prepare(
    file: Annotated[
        Path, Argument(help="Examples that each have two or more references and many outputs.")
    ],
    out: Out,
    references: options.References = None,
    sources: options.Sources = None,
    k: options.Lines = None,
    model: Annotated[
        str | None, Option(help="The sentence-embedding model. Default: that of sbert.")
    ] = None,
    pair: Annotated[
        tuple[int, int], Option(metavar="R1 R2", help="The two references to use, counting from 1.")
    ] = (1, 2),
    fixed: Annotated[
        int, Option(help="The number of outputs that all options share: 1, or 2 for sets of three.")
    ] = 1,
    tolerance: Annotated[
        float,
        Option(help="How far an option's distance from the plane may differ from its group's."),
    ] = 0.025,
    close: Annotated[
        float, Option(help="The lowest cosine at which an output can stand for a reference.")
    ] = 0.9,
    filtered: Annotated[
        bool,
        Option(
            "--filter/--no-filter", help="Keep only the groups with high BLEU and low Self-BLEU."
        ),
    ] = True,
    *,
    reading: options.Reading,
    lang: options.Lang = None,
    device: options.Device = "auto",
) -> None:
    """Make a study of how people weigh accuracy against diversity.

    It follows the design of Fang and Jiang (2022). One output is fixed, and raters rate several
    options for a second one. A group's options lie at one distance from the plane that is midway
    between two references.
    """
    from manyref.data.reader import read
    from manyref.study.tradeoff import preparing
    from manyref.study.tradeoff.pools import Design

    design = Design(pair, fixed, tolerance, close, filtered)
    examples = read(file, references, sources, k, **asdict(reading))
    counts, plan = preparing.prepare(examples, out, model, design, lang=lang, device=device)
    console.print_notes(plan.notes, "skipped")
    for step, count in counts.items():
        print(f"{count:9,}  {step}")
    print()
    _print_plan(plan, out)


def _print_plan(plan: "Plan", out: Path) -> None:
    print(wrapped("\n".join(plan.lines), console.width()), flush=True)
    console.print_notes(plan.warnings, "warning")
    serve = f"manyref study serve {shlex.quote(str(out))}"
    print(f"\nCheck {out / 'preview.html'} and edit {out / 'study.toml'}. Then run:\n  {serve}")
