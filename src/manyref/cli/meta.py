"""`manyref meta`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from manyref.cli import console, options
from manyref.cli.groups import with_groups
from manyref.runtime.errors import InputError
from manyref.runtime.files import check_targets, write_text


@with_groups
def meta(
    data: Annotated[
        list[str],
        Argument(
            metavar="DATASET_OR_FILE",
            help="Names from `manyref data list`, or files of rated outputs.",
        ),
    ],
    metric: options.MetricNames = None,
    statistic: Annotated[
        list[str] | None,
        Option(
            help="One of pearson, spearman, kendall, accuracy and wmt-tau. By default all are shown."
        ),
    ] = None,
    level: Annotated[
        Literal["all", "source", "system"] | None,
        Option(
            help="Measure agreement over all rows, within each source, or over the systems' means."
        ),
    ] = None,
    human: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Use only this aspect, or this column of ratings."),
    ] = None,
    limit: Annotated[int | None, Option(help="Use the first N rows.")] = None,
    sample: Annotated[int | None, Option(help="Use N rows from sources drawn at random.")] = None,
    search_prompts: Annotated[
        str | None,
        Option(
            metavar="FILE|builtin",
            help="Find the best prompt on half of the sources, and report it on the other half.",
        ),
    ] = None,
    data_dir: options.DataDir = None,
    json: options.Json = False,
    signatures: options.Signatures = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a leaderboard as one HTML page.")
    ] = None,
    *,
    reading: options.Reading,
    running: options.Running,
    ray: options.Ray = None,
) -> None:
    """Measure how well metrics agree with human ratings."""
    from manyref.meta import prompt_search
    from manyref.meta.evaluation import meta_evaluate
    from manyref.meta.rated import load_rated
    from manyref.meta.results import Evaluation
    from manyref.report.files import check_page_name
    from manyref.report.leaderboard import evaluation_text, leaderboard_page
    from manyref.scoring.names import parse_metrics

    parse_metrics(metric or ())
    check_page_name(report)
    check_targets([report], data)
    loading: dict[str, Any] = {
        "data_dir": data_dir,
        "columns": reading.columns(),
        "format": reading.format,
        "human": human or (),
        "limit": limit,
        "sample": sample,
    }
    settings: dict[str, Any] = asdict(running) | {"level": level, "ray": ray}
    if search_prompts is None:
        evaluation = meta_evaluate(
            data, metric or (), statistics=statistic or (), **loading, **settings
        )
    elif not metric or len(metric) > 1 or len(statistic or ()) > 1:
        raise InputError("--search-prompts takes one metric, and at most one statistic.")
    else:
        evaluation = Evaluation()
        for rated in [load_rated(item, **loading, seed=running.seed) for item in data]:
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
