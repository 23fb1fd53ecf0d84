"""`manyref rerank`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyref.cli import options
from manyref.cli.groups import with_groups
from manyref.runtime import progress
from manyref.runtime.errors import plural
from manyref.runtime.files import check_targets, write_jsonl


@with_groups
def rerank(
    file: Annotated[Path, Argument(help="Examples that each have many outputs.")],
    k: Annotated[int, Option("-k", help="The number of outputs to keep per example.")],
    out: options.RowsOut,
    quality: Annotated[
        str,
        Option(
            metavar="METRIC",
            help="The metric that rates each output. It must need no references. "
            "consensus favours the answers that many outputs give, and is the default without sources.",
        ),
    ] = "quality",
    weight: Annotated[
        float, Option(help="The weight of diversity against quality, from 0 to 1.")
    ] = 0.5,
    encoder: options.Encoder = None,
    lines: Annotated[int | None, Option(help=options.LINES_HELP)] = None,
    sources: options.Sources = None,
    *,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Keep the k outputs per example that make the best set.

    Junk and repeats are dropped first. References play no part in the choice.
    """
    from manyref.data.reader import read
    from manyref.report.files import check_jsonl_name
    from manyref.tradeoff import reranking

    check_jsonl_name(out)
    check_targets([out], [file, sources])
    examples = read(file, None, sources, lines, **asdict(reading))
    kept = reranking.rerank(examples, k, quality, weight, encoder, **asdict(running))
    write_jsonl(out, (replace(e, system=f"{e.system}/reranked").to_row() for e in kept))
    progress.log.info("Wrote %s to %s.", plural(len(kept), "example"), out)
