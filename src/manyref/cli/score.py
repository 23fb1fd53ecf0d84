"""`manyref score`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from manyref.cli import console, options
from manyref.cli.groups import with_groups
from manyref.runtime import progress
from manyref.runtime.errors import listed
from manyref.runtime.files import check_targets

_WORSE = 3  # the exit status of a gate that fails


@with_groups
def score(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE", help="The outputs to score. Write - for standard input."),
    ],
    references: options.References = None,
    sources: options.Sources = None,
    k: options.Lines = None,
    metric: options.MetricNames = None,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Also compare the systems for each value of this column."),
    ] = None,
    axes: Annotated[
        tuple[str, str] | None,
        Option(
            metavar="ACCURACY DIVERSITY", help="The two metrics of the plot and the Pareto front."
        ),
    ] = None,
    common_size: Annotated[
        bool,
        Option(
            "--common-size/--all-outputs",
            help="Compare the systems at the same number of outputs, or score every set as it is.",
        ),
    ] = True,
    baseline: Annotated[
        str | None, Option(metavar="SYSTEM", help="Show each system's difference from this one.")
    ] = None,
    fail_if_worse: Annotated[
        str | None,
        Option(
            metavar="METRIC",
            help="Exit with 3 if a system is significantly behind the baseline on this metric.",
        ),
    ] = None,
    json: options.Json = False,
    signatures: options.Signatures = False,
    per_example: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write each example's scores to a .jsonl, .json, .csv or .tsv file.",
        ),
    ] = None,
    per_output: Annotated[
        Path | None, Option(metavar="FILE", help="Write each output's scores, in the same formats.")
    ] = None,
    report: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Write a report (.html), plot (.svg, .png, .pdf) or table (.csv, .md, .tex).",
        ),
    ] = None,
    *,
    reading: options.Reading,
    running: options.Running,
    ray: options.Ray = None,
) -> None:
    """Measure quality and diversity, and pick the best system.

    A system is one model with one set of settings. An example is its outputs for one source, which
    is the prompt. Without -m, the recommended metrics run, and their models are downloaded once.
    """
    from manyref.data.reader import read_table
    from manyref.report.files import check_rows_name, write_rows
    from manyref.scoring.scorer import Scorer
    from manyref.tradeoff.comparing import compare
    from manyref.tradeoff.showing import as_text

    # The names are checked first, so that a slip in one does not wait for a large file.
    scorer = Scorer(metric or None, ray=ray, **asdict(running))
    check_rows_name(per_example)
    check_rows_name(per_output)
    if report:
        from manyref.report.comparison import check_export_name, export

        for path in report:
            check_export_name(path)
    written = [path for path in (per_example, per_output, *(report or ())) if path]
    check_targets(written, [*files, *(references or ()), sources])
    examples = read_table(files, references, sources, k, reading.columns(), reading.format)
    comparison = compare(
        examples,
        scorer,
        by=by,
        axes=axes,
        common_size=common_size,
        baseline=baseline,
        fail_if_worse=fail_if_worse,
    )
    console.print_notes(comparison.notes)
    try:
        if per_example:
            write_rows(per_example, comparison.records("example"))
        if per_output:
            write_rows(per_output, comparison.records("output"))
        for path in report or ():
            export(comparison, path)
    finally:  # a full disk must not cost the user the result too
        if json:
            console.print_json(comparison.to_dict())
        else:
            print(as_text(comparison, console.width()))
            if not metric:
                _print_meanings(comparison.metrics)
        if signatures:
            console.print_notes((m.signature for m in comparison.measured), "signature")
    if written:
        progress.log.info("Wrote %s.", listed(map(str, written)))
    if comparison.failures:
        console.print_notes(comparison.failures, "failed")
        raise Exit(_WORSE)


def _print_meanings(shown: list[str]) -> None:
    """Explain the recommended metrics, to a user who did not choose them."""
    from manyref.scoring.catalogue import overview

    print()
    for entry in overview()["Recommended"]:
        if entry.name in shown:
            console.print_definition(entry.name, entry.meaning, name_width=9)
    print("`manyref metrics` explains the others.")
