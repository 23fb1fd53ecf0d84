"""`manyref pairs`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyref.cli import console, options
from manyref.cli.groups import with_groups
from manyref.runtime import progress
from manyref.runtime.errors import plural
from manyref.runtime.files import check_targets, write_jsonl


@with_groups
def pairs(
    file: Annotated[Path, Argument(help="Prompts that each have several outputs.")],
    out: Annotated[
        Path,
        Option(
            "--out",
            "-o",
            metavar="FILE",
            help="The JSON Lines file to write, which TRL's DPOTrainer reads.",
        ),
    ],
    quality: Annotated[
        str | None,
        Option(
            metavar="METRIC",
            help="The metric that rates each output. By default it is accuracy if there are "
            "references, and quality if there are none.",
        ),
    ] = None,
    weight: Annotated[
        float,
        Option(help="The largest share of its quality that an answer loses by being repeated."),
    ] = 0.5,
    gap: Annotated[
        float, Option(help="The share by which the rejected output's reward must be lower.")
    ] = 0.2,
    chat: Annotated[
        bool | None,
        Option(
            "--chat/--plain",
            help="Write chat messages or plain texts. The default follows the prompts.",
        ),
    ] = None,
    encoder: options.Encoder = None,
    lines: options.Lines = None,
    references: options.References = None,
    sources: options.Sources = None,
    *,
    reading: options.Reading,
    running: options.Running,
) -> None:
    """Write preference pairs for DPO training.

    In each pair, a good and rare answer is chosen, and a poor or common one is rejected.
    """
    from manyref.data.reader import read
    from manyref.report.files import check_jsonl_name
    from manyref.tradeoff.preferences import preference_pairs

    check_jsonl_name(out)
    check_targets([out], [file, sources, *(references or ())])
    examples = read(file, references, sources, lines, **asdict(reading))
    found = preference_pairs(examples, quality, weight, gap, chat, encoder, **asdict(running))
    console.print_notes(found.notes)
    write_jsonl(out, found.rows)
    progress.log.info("Wrote %s to %s.", plural(len(found.rows), "pair"), out)
