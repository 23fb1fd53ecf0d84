"""`manyref train` and `manyref generate`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from manyref.cli import console, options
from manyref.cli.groups import with_groups
from manyref.runtime.files import check_targets

_TOP_P = "The share of the probability that nucleus sampling keeps."
MaxTokens = Annotated[int | None, Option(help="The most tokens that an output may have.")]
Outputs = Annotated[int, Option("-k", help="The number of outputs per source.")]


def _training(what: str, *flags: str) -> Any:
    return Option(*flags, help=what, rich_help_panel="Training")


def _server(what: str) -> Any:
    return Option(help=what, rich_help_panel="Server")


@dataclass
class Training:
    """The settings that shape the weights. The fields are keywords of `manyref.train`."""

    model: Annotated[
        str | None,
        _training(
            "The hub name or folder of the model to start from. Default: facebook/bart-base."
        ),
    ] = None
    preset: Annotated[
        str | None,
        _training(
            "published gives the settings of Fang and Jiang (2022): a learning rate of 3e-5 "
            "and 10,000 warm-up steps."
        ),
    ] = None
    epochs: Annotated[int | None, _training("The number of epochs. Default: 3.")] = None
    stages: Annotated[
        list[str] | None,
        _training(
            "A number of epochs and the references to train on in them, as in 50:1,2 or "
            "5:all. Repeat the option for each stage.",
            "--stage",
        ),
    ] = None
    learning_rate: Annotated[
        float | None, _training("The highest learning rate. Default: 5e-5.")
    ] = None
    warmup: Annotated[
        int | None, _training("The steps in which the learning rate rises. Default: 6% of the run.")
    ] = None
    batch_size: Annotated[
        int, _training("The pairs of source and reference per step, over all devices.")
    ] = 32
    latent: Annotated[int, _training("Train a conditional VAE with this many dimensions.")] = 0
    free_bits: Annotated[
        float | None,
        _training("The VAE's KL divergence that costs nothing, in nats per dimension. Default: 1."),
    ] = None
    kl_warmup: Annotated[
        float | None,
        _training(
            "The share of the run in which the weight of the KL divergence rises. Default: 0.5."
        ),
    ] = None
    precision: Annotated[str, _training("fp32, or fp16 or bf16 for mixed precision.")] = "fp32"


@with_groups
def train(
    file: Annotated[
        Path,
        Argument(
            metavar="TRAIN", help="The sources to train on, with their references here or in -r."
        ),
    ],
    dev: Annotated[Path, Option(metavar="FILE", help="The sources to decode after each epoch.")],
    out: Annotated[
        Path, Option(metavar="DIR", help="A new folder, or the folder of a run to resume.")
    ],
    references: options.References = None,
    dev_references: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A separate file of references for --dev.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Train on the first N examples.")] = None,
    dev_limit: Annotated[int | None, Option(min=1, help="Decode the first N dev examples.")] = None,
    metric: options.MetricNames = None,
    k: Outputs = 3,
    top_p: Annotated[float | None, Option(help=f"{_TOP_P} Default: 0.9.")] = None,
    max_tokens: MaxTokens = None,
    json: options.Json = False,
    *,
    settings: Training,
    reading: options.ReadingSources,
    lang: options.Lang = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Fine-tune a sequence-to-sequence model or a VAE.

    After each epoch, the dev set is decoded and scored, and the best checkpoints are kept. Repeat
    the command to resume a run that was stopped.
    """
    from manyref.data.reader import read_sources
    from manyref.generation import training

    summary = training.train(
        read_sources(file, references, reading.columns(), reading.format)[:limit],
        read_sources(dev, dev_references, reading.columns(), reading.format)[:dev_limit],
        out,
        metrics=metric,
        k=k,
        top_p=top_p,
        max_tokens=max_tokens,
        lang=lang,
        device=device,
        seed=seed,
        **asdict(settings),
    )
    if json:
        console.print_json(summary)
        return
    for link in ("best", "most-accurate", "most-diverse"):
        if link in summary:
            print(f"{link + ':':15}{summary[link]:20}{out / link}")
    print(f"{'report:':35}{out / 'report.html'}")


@with_groups
def generate(
    model: Annotated[
        str,
        Argument(
            help="The model's hub name or folder. With --url, it is the model's name on the server."
        ),
    ],
    file: Annotated[Path, Argument(help="The sources (prompts), as texts or as chats.")],
    out: options.RowsOut,
    k: Outputs = 3,
    strategy: Annotated[
        Literal["beam", "nucleus", "vae"], Option(help="How to decode.")
    ] = "nucleus",
    references: options.References = None,
    temperature: Annotated[
        list[float] | None,
        Option(
            help="The sampling temperature. For vae, it scales the spread of the latent variable. "
            "Repeat the option to compare several. Default: 1."
        ),
    ] = None,
    top_p: Annotated[
        list[float] | None,
        Option(help=f"{_TOP_P} Repeat the option to compare several. Default: 0.9."),
    ] = None,
    system_prompt: Annotated[
        str | None, Option(metavar="TEXT", help="A system message for every source.")
    ] = None,
    beams: Annotated[int | None, Option(help="The width of beam search. Default: k.")] = None,
    max_tokens: MaxTokens = None,
    system: Annotated[
        str | None, Option(help="The system's name. Default: the name of the output file.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Use the first N sources.")] = None,
    *,
    reading: options.ReadingSources,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    seed: Annotated[
        int | None,
        Option(
            min=0, help="The seed of the samples. By default it is 0, and a server is sent none."
        ),
    ] = None,
    ray: options.Ray = None,
    url: Annotated[
        str | None,
        _server(
            "The base URL of an OpenAI-compatible server, such as http://127.0.0.1:8000/v1. "
            "The key is read from OPENAI_API_KEY."
        ),
    ] = None,
    concurrency: Annotated[
        int | None, _server("The most requests to have open at once. Default: 8.")
    ] = None,
    timeout: Annotated[
        float | None, _server("The seconds to wait for a reply. Default: 300.")
    ] = None,
) -> None:
    """Sample several outputs per prompt from a model.

    Each combination of settings becomes one system in the file that is written. Repeat the command
    to resume a run that was stopped.
    """
    from manyref.data.reader import read_sources, system_names
    from manyref.generation import generating
    from manyref.report.files import check_jsonl_name

    check_jsonl_name(out)
    check_targets([out], [file, *(references or ())])
    examples = read_sources(file, references, reading.columns(), reading.format)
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
