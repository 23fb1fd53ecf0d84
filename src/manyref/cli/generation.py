"""`manyref train` and `manyref generate`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from manyref.cli import console, options
from manyref.runtime.files import check_targets

TopP = Annotated[
    float | None,
    Option(help="The share of the probability that nucleus sampling keeps. Default: 0.9."),
]
MaxTokens = Annotated[int | None, Option(help="The longest output, in tokens.")]
Outputs = Annotated[int, Option("-k", help="Outputs per source.")]


def _recipe(what: str, *flags: str, **extra: Any) -> Any:
    return Option(*flags, help=what, rich_help_panel="Recipe", **extra)


def _server(what: str) -> Any:
    return Option(help=what, rich_help_panel="Server")


def train(
    file: Annotated[
        Path, Argument(metavar="TRAIN", help="Sources, with references here or in -r.")
    ],
    dev: Annotated[Path, Option(metavar="FILE", help="The sources to decode after each epoch.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or that of the run to resume.")],
    references: options.References = None,
    dev_references: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The dev set's references.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Train on the first N examples.")] = None,
    dev_limit: Annotated[int | None, Option(min=1, help="Decode the first N dev examples.")] = None,
    metric: options.MetricNames = None,
    k: Outputs = 3,
    top_p: TopP = None,
    max_tokens: MaxTokens = None,
    json: options.Json = False,
    model: Annotated[
        str | None, _recipe("A hub name or a folder. Default: facebook/bart-base.")
    ] = None,
    preset: Annotated[
        str | None, _recipe("published: learning rate 3e-5 and 10,000 warm-up steps.")
    ] = None,
    epochs: Annotated[int | None, _recipe("Default: 3.")] = None,
    stage: Annotated[
        list[str] | None, _recipe("Epochs on chosen references, as in 50:1,2 or 5:all.")
    ] = None,
    learning_rate: Annotated[float | None, _recipe("Default: 5e-5.")] = None,
    warmup: Annotated[int | None, _recipe("In steps. Default: 6% of the run.")] = None,
    batch_size: Annotated[int, _recipe("Pairs per step, over all devices.")] = 32,
    latent: Annotated[int, _recipe("Train a conditional VAE with this many dimensions.")] = 0,
    free_bits: Annotated[
        float | None, _recipe("Nats of KL per dimension that cost nothing. Default: 1.")
    ] = None,
    kl_warmup: Annotated[
        float | None, _recipe("The share of the run in which the KL's weight rises. Default: 0.5.")
    ] = None,
    format: options.Format = None,
    id_column: options.IdColumn = None,
    source_column: options.SourceColumn = None,
    reference_column: options.ReferenceColumn = None,
    lang: options.Lang = None,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    seed: options.Seed = 0,
) -> None:
    """Fine-tune a generator, compare its epochs and decoders, and keep the best checkpoint."""
    from manyref.data.columns import Columns
    from manyref.data.reader import read_sources
    from manyref.generation import training

    columns = Columns.named(id_column, None, source_column, reference_column)
    summary = training.train(
        read_sources(file, references, columns, format)[:limit],
        read_sources(dev, dev_references, columns, format)[:dev_limit],
        out,
        preset=preset,
        metrics=metric,
        k=k,
        top_p=top_p,
        max_tokens=max_tokens,
        lang=lang,
        device=device,
        model=model,
        epochs=epochs,
        stages=tuple(stage or ()),
        learning_rate=learning_rate,
        warmup=warmup,
        batch_size=batch_size,
        latent=latent,
        free_bits=free_bits,
        kl_warmup=kl_warmup,
        precision=precision,
        seed=seed,
    )
    if json:
        console.print_json(summary)
        return
    for link in ("best", "most-accurate", "most-diverse"):
        if link in summary:
            print(f"{link + ':':15}{summary[link]:20}{out / link}")
    print(f"{'report:':35}{out / 'report.html'}")


def generate(
    model: Annotated[
        str, Argument(help="A hub name, a folder, or with --url the server's name for it.")
    ],
    file: Annotated[Path, Argument(help="The sources: texts, or chats.")],
    out: options.RowsOut,
    k: Outputs = 3,
    strategy: Annotated[
        Literal["beam", "nucleus", "vae"], Option(help="How to decode.")
    ] = "nucleus",
    references: options.References = None,
    temperature: Annotated[
        list[float] | None,
        Option(help="Of the tokens, or for vae of z. Repeat it for a sweep. Default: 1."),
    ] = None,
    top_p: Annotated[
        list[float] | None,
        Option(help="The share of the probability to keep. Repeat it for a sweep. Default: 0.9."),
    ] = None,
    system_prompt: Annotated[
        str | None, Option(metavar="TEXT", help="A system message for every source.")
    ] = None,
    beams: Annotated[int | None, Option(help="The beam's width. Default: k.")] = None,
    max_tokens: MaxTokens = None,
    system: Annotated[
        str | None, Option(help="The system's name. Default: the name of the output file.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Use the first N sources.")] = None,
    format: options.Format = None,
    id_column: options.IdColumn = None,
    source_column: options.SourceColumn = None,
    reference_column: options.ReferenceColumn = None,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    seed: Annotated[
        int | None, Option(min=0, help="Default: 0, and none is sent to a server.")
    ] = None,
    ray: options.Ray = None,
    url: Annotated[
        str | None,
        _server(
            "An OpenAI-compatible base, such as http://127.0.0.1:8000/v1. Key: OPENAI_API_KEY."
        ),
    ] = None,
    concurrency: Annotated[int | None, _server("Requests under way at once. Default: 8.")] = None,
    timeout: Annotated[float | None, _server("Seconds to wait for a reply. Default: 300.")] = None,
) -> None:
    """Write several outputs for each source. Run it again to resume."""
    from manyref.data.columns import Columns
    from manyref.data.reader import read_sources, system_names
    from manyref.generation import generating
    from manyref.report.files import check_jsonl_name

    check_jsonl_name(out)
    check_targets([out], [file, *(references or ())])
    examples = read_sources(
        file, references, Columns.named(id_column, None, source_column, reference_column), format
    )
    generating.generate(
        model,
        examples[:limit],
        k,
        strategy,
        top_p=top_p,
        temperature=temperature,
        beams=beams,
        max_tokens=max_tokens,
        system_prompt=system_prompt,
        out=out,
        system=system or system_names([out])[0],
        seed=seed,
        device=device,
        precision=precision,
        ray=ray,
        url=url,
        concurrency=concurrency,
        timeout=timeout,
    )
