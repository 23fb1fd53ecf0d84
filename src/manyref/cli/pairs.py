"""`manyref pairs`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyref.cli import console, options
from manyref.runtime import progress
from manyref.runtime.errors import plural
from manyref.runtime.files import check_targets, write_jsonl


def pairs(
    file: Annotated[Path, Argument(help="Prompts with several outputs each.")],
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="JSON Lines that TRL's DPOTrainer reads.")
    ],
    quality: Annotated[
        str | None,
        Option(help="Any quality. By default accuracy, or without references quality."),
    ] = None,
    weight: Annotated[float, Option(help="The share of its quality that a repeat can lose.")] = 0.5,
    gap: Annotated[
        float, Option(help="The share by which the rejected output's reward must be lower.")
    ] = 0.2,
    chat: Annotated[
        bool | None,
        Option("--chat/--plain", help="Write messages, or texts. By default, as the prompts are."),
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="MODEL", help="Another sentence-embedding model.")
    ] = None,
    keep_thinking: options.KeepThinking = False,
    lines: options.Lines = None,
    references: options.References = None,
    sources: options.Sources = None,
    format: options.Format = None,
    id_column: options.IdColumn = None,
    system_column: options.SystemColumn = None,
    source_column: options.SourceColumn = None,
    reference_column: options.ReferenceColumn = None,
    output_column: options.OutputColumn = None,
    lang: options.Lang = None,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    cache: options.Cache = True,
) -> None:
    """Write preference pairs for DPO: a good, rare answer against a poor or common one."""
    from manyref.data.reader import read
    from manyref.report.files import check_jsonl_name
    from manyref.tradeoff.preferences import preference_pairs

    check_jsonl_name(out)
    check_targets([out], [file, sources, *(references or ())])
    examples = read(
        file,
        references,
        sources,
        lines,
        format=format,
        id_column=id_column,
        system_column=system_column,
        source_column=source_column,
        reference_column=reference_column,
        output_column=output_column,
    )
    found = preference_pairs(
        examples,
        quality,
        weight,
        gap,
        chat,
        encoder,
        lang=lang,
        device=device,
        precision=precision,
        cache=cache,
        keep_thinking=keep_thinking,
    )
    console.print_notes(found.notes)
    write_jsonl(out, found.rows)
    progress.log.info("Wrote %s to %s.", plural(len(found.rows), "pair"), out)
