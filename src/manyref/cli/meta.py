"""`manyref meta`."""

from typing import Annotated, Any, Literal

from typer import Argument, Option

from manyref.cli import console, options
from manyref.runtime.errors import InputError
from manyref.runtime.files import check_targets, write_text


def meta(
    data: Annotated[
        list[str], Argument(metavar="DATASET_OR_FILE", help="Named data sets, or rated files.")
    ],
    metric: options.MetricNames = None,
    statistic: Annotated[
        list[str] | None,
        Option(help="pearson, spearman, kendall, accuracy or wmt-tau. All by default."),
    ] = None,
    level: Annotated[
        Literal["all", "source", "system"] | None,
        Option(help="Over all rows, within each source, or over systems' means."),
    ] = None,
    human: Annotated[
        list[str] | None, Option(metavar="NAME", help="An aspect, or a column of ratings.")
    ] = None,
    limit: Annotated[int | None, Option(help="Use the first N rows.")] = None,
    sample: Annotated[int | None, Option(help="Use N rows of random sources.")] = None,
    search_prompts: Annotated[
        str | None,
        Option(
            metavar="FILE|builtin", help="Choose a prompt on half the sources; report on the rest."
        ),
    ] = None,
    data_dir: options.DataDir = None,
    keep_thinking: options.KeepThinking = False,
    json: options.Json = False,
    signatures: options.Signatures = False,
    report: options.Report = None,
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
    """Measure how well metrics agree with human ratings."""
    from manyref.data.columns import Columns
    from manyref.meta import prompt_search
    from manyref.meta.evaluation import Evaluation, meta_evaluate
    from manyref.meta.rated import load_rated
    from manyref.report.files import check_page_name
    from manyref.report.leaderboard import evaluation_text, leaderboard_page
    from manyref.scoring.names import parse_metrics

    parse_metrics(metric or ())
    check_page_name(report)
    check_targets([report], data)
    columns = Columns.named(
        id_column, system_column, source_column, reference_column, output_column
    )
    loading: dict[str, Any] = {
        "data_dir": data_dir,
        "columns": columns,
        "format": format,
        "human": human or (),
        "limit": limit,
        "sample": sample,
    }
    settings: dict[str, Any] = {
        "level": level,
        "lang": lang,
        "device": device,
        "precision": precision,
        "seed": seed,
        "cache": cache,
        "ray": ray,
        "keep_thinking": keep_thinking,
    }
    if search_prompts is None:
        evaluation = meta_evaluate(
            data, metric or (), statistics=statistic or (), **loading, **settings
        )
    elif not metric or len(metric) > 1 or len(statistic or ()) > 1:
        raise InputError("--search-prompts takes one metric, and at most one statistic.")
    else:
        evaluation = Evaluation()
        for rated in [load_rated(item, **loading, seed=seed) for item in data]:
            found = prompt_search.search_prompts(
                rated, metric[0], search_prompts, *statistic or (), **settings
            )
            evaluation.results += found.results
            evaluation.notes += found.notes
    console.print_notes(evaluation.notes)
    try:
        if report:
            write_text(report, leaderboard_page(evaluation))
    finally:
        if json:
            console.print_json(evaluation.to_dict())
        else:
            print(evaluation_text(evaluation, console.width()))
        if signatures:
            console.print_notes(dict.fromkeys(r.signature for r in evaluation.results), "signature")
