"""`manyref score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from manyref.cli import console, options
from manyref.runtime.files import check_targets

_WORSE = 3  # the exit status of a gate that fails


def score(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="Outputs to score; - is standard input.")
    ],
    references: options.References = None,
    sources: options.Sources = None,
    k: options.Lines = None,
    metric: options.MetricNames = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also compare each slice of the data.")
    ] = None,
    axes: Annotated[
        tuple[str, str] | None,
        Option(metavar="ACCURACY DIVERSITY", help="The metrics of the Pareto front."),
    ] = None,
    common_size: Annotated[
        bool,
        Option(
            "--common-size/--all-outputs", help="Compare systems at a common number of outputs."
        ),
    ] = True,
    baseline: Annotated[
        str | None, Option(metavar="SYSTEM", help="Show each system's difference from this one.")
    ] = None,
    fail_if_worse: Annotated[
        str | None,
        Option(metavar="METRIC", help="Exit with 3 if a system is behind the baseline on it."),
    ] = None,
    keep_thinking: options.KeepThinking = False,
    json: options.Json = False,
    signatures: options.Signatures = False,
    per_example: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each example's values: .jsonl, .json, .csv or .tsv."),
    ] = None,
    per_output: Annotated[
        Path | None, Option(metavar="FILE", help="Write each output's values, in the same formats.")
    ] = None,
    report: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Write a report (.html), plot (.svg, .png, .pdf) or table (.csv, .md, .tex).",
        ),
    ] = None,
    format: options.Format = None,
    id_column: options.IdColumn = None,
    system_column: options.SystemColumn = None,
    source_column: options.SourceColumn = None,
    reference_column: options.ReferenceColumn = None,
    output_column: options.OutputColumn = None,
    lang: options.Lang = None,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    seed: options.Seed = 0,
    cache: options.Cache = True,
    ray: options.Ray = None,
) -> None:
    """Measure the accuracy and diversity of one or more systems, and compare them."""
    from manyref.data.reader import read
    from manyref.report.files import check_rows_name, write_rows
    from manyref.scoring.scorer import Scorer
    from manyref.tradeoff.comparing import compare
    from manyref.tradeoff.showing import as_text

    scorer = Scorer(  # first, since a slip in a name should not wait for a large file
        metric or None,
        lang=lang,
        device=device,
        precision=precision,
        seed=seed,
        cache=cache,
        ray=ray,
        keep_thinking=keep_thinking,
    )
    check_rows_name(per_example)
    check_rows_name(per_output)
    if report:
        from manyref.report.comparison import check_export_name, export

        for path in report:
            check_export_name(path)
    check_targets(
        [per_example, per_output, *(report or ())], [*files, *(references or ()), sources]
    )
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
        if signatures:
            console.print_notes((m.signature for m in comparison.measured), "signature")
    if comparison.failures:
        console.print_notes(comparison.failures, "failed")
        raise Exit(_WORSE)
