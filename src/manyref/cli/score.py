"""`manyref score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyref.cli import console, options
from manyref.runtime.files import check_targets


def score(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Outputs to score; - is standard input.")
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
    json: options.Json = False,
    per_example: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each example's values: .jsonl, .json, .csv or .tsv."),
    ] = None,
    report: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Write a report (.html), plot (.svg, .png, .pdf) or table (.csv, .md, .tex).",
        ),
    ] = None,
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
    from manyref.metrics.names import Parser
    from manyref.report.files import check_rows_name, write_rows
    from manyref.report.terminal import comparison_text
    from manyref.tradeoff.comparing import compare

    if metric:
        Parser().parse(metric)  # a slip in a name should not wait for a large file
    check_rows_name(per_example)
    if report:
        from manyref.report.comparison import check_export_name, export

        for path in report:
            check_export_name(path)
    check_targets([per_example, *(report or ())], [*files, *(references or ()), sources])
    examples = read(
        files,
        references,
        sources,
        k,
        id_column=id_column,
        system_column=system_column,
        source_column=source_column,
        reference_column=reference_column,
        output_column=output_column,
    )
    comparison = compare(
        examples,
        metric or None,
        by=by,
        axes=axes,
        common_size=common_size,
        lang=lang,
        device=device,
        precision=precision,
        seed=seed,
        cache=cache,
        ray=ray,
    )
    console.print_notes(comparison.notes)
    try:
        if per_example:
            write_rows(per_example, comparison.per_example())
        for path in report or ():
            export(comparison, path)
    finally:  # a full disk must not cost the user the result too
        if json:
            console.print_json(comparison.to_dict())
        else:
            print(comparison_text(comparison, console.width()))
            signatures = (comparison.systems[0][name].signature for name in comparison.metrics)
            console.print_notes(signatures, "signature")
