"""`manyref explain`."""

from typing import Annotated

from typer import Argument, Option

from manyref.cli import console, options


def explain(
    outputs: Annotated[list[str], Argument(metavar="OUTPUT", help="The texts to score.")],
    reference: Annotated[
        list[str] | None,
        Option("--reference", "-r", metavar="TEXT", help="A reference to compare with."),
    ] = None,
    source: Annotated[
        str | None, Option("--source", "-s", metavar="TEXT", help="The source to compare with.")
    ] = None,
    metric: Annotated[
        str | None,
        Option("--metric", "-m", metavar="METRIC", help="bartscore or prism, with any options."),
    ] = None,
    json: options.Json = False,
    lang: options.Lang = None,
    device: options.Device = "auto",
) -> None:
    """Colour the words that BARTScore finds improbable."""
    from rich.console import Console

    from manyref.data.example import Example
    from manyref.report.tokens import coloured
    from manyref.runtime.errors import InputError
    from manyref.scoring.explaining import explain_examples

    if not reference and not source:
        raise InputError(
            "there is nothing to compare with. Give --reference TEXT or --source TEXT."
        )
    example = Example(tuple(outputs), tuple(reference or ()), source, place="the command")
    explained = [
        part
        for parts in explain_examples([example], metric, lang=lang, device=device)[0]
        for part in parts
    ]
    if json:
        console.print_json(
            [
                e._asdict() | {"score": e.score, "tokens": [t._asdict() for t in e.tokens]}
                for e in explained
            ]
        )
        return
    for explanation in explained:
        Console(soft_wrap=True).print(coloured(explanation))
