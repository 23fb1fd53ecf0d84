"""`manyref rerank`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyref.cli import options
from manyref.runtime.files import check_targets, write_jsonl


def rerank(
    file: Annotated[Path, Argument(help="Examples with many outputs each.")],
    k: Annotated[int, Option("-k", help="Outputs to keep.")],
    out: options.RowsOut,
    quality: Annotated[
        str, Option(help="Any quality that needs no references, or consensus.")
    ] = "quality",
    weight: Annotated[float, Option(help="The weight of diversity, as in overall.")] = 0.5,
    encoder: Annotated[
        str | None, Option(metavar="MODEL", help="Another sentence-embedding model.")
    ] = None,
    keep_thinking: options.KeepThinking = False,
    lines: Annotated[int | None, Option(help="Lines per example, in plain text.")] = None,
    sources: options.Sources = None,
    format: options.Format = None,
    id_column: options.IdColumn = None,
    system_column: options.SystemColumn = None,
    source_column: options.SourceColumn = None,
    output_column: options.OutputColumn = None,
    lang: options.Lang = None,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    seed: options.Seed = 0,
    cache: options.Cache = True,
) -> None:
    """Keep the k outputs of each example that make the best set, seeing no references."""
    from manyref.data.reader import read
    from manyref.report.files import check_jsonl_name
    from manyref.tradeoff import reranking

    check_jsonl_name(out)
    check_targets([out], [file, sources])
    examples = read(
        file,
        None,
        sources,
        lines,
        format=format,
        id_column=id_column,
        system_column=system_column,
        source_column=source_column,
        output_column=output_column,
    )
    kept = reranking.rerank(
        examples,
        k,
        quality,
        weight,
        encoder,
        lang=lang,
        device=device,
        precision=precision,
        seed=seed,
        cache=cache,
        keep_thinking=keep_thinking,
    )
    write_jsonl(out, (replace(e, system=f"{e.system}/reranked").to_row() for e in kept))
