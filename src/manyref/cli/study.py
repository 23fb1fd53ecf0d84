"""`manyref study` and `manyref playground`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from manyref.cli import console, options
from manyref.runtime.errors import require_extra
from manyref.runtime.files import write_text

app = Typer(no_args_is_help=True, help="Prepare, serve and analyse a human study.")

Folder = Annotated[Path, Argument(metavar="DIR", help="The study's folder.")]
Port = Annotated[int, Option(help="0 takes any free port.")]
OverallName = Annotated[
    str, Option("--metric", "-m", help="overall, with any options but its weight.")
]


@app.command()
def prepare(
    file: Annotated[
        Path, Argument(help="Examples with two or more references and a pool of outputs.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The study's folder.")],
    references: options.References = None,
    sources: options.Sources = None,
    k: options.Lines = None,
    model: Annotated[
        str | None, Option(help="A sentence-embedding model. Default: as for sbert.")
    ] = None,
    pair: Annotated[
        tuple[int, int], Option(metavar="R1 R2", help="Which two references, from 1.")
    ] = (1, 2),
    fixed: Annotated[int, Option(help="Outputs to fix: 1, or 2 for sets of three.")] = 1,
    tolerance: Annotated[
        float, Option(help="How far an option may be from its group's distance.")
    ] = 0.025,
    close: Annotated[
        float, Option(help="The cosine from which an output can stand for a reference.")
    ] = 0.9,
    filtered: Annotated[
        bool, Option("--filter/--no-filter", help="Keep groups with high BLEU and low Self-BLEU.")
    ] = True,
    format: options.Format = None,
    id_column: options.IdColumn = None,
    source_column: options.SourceColumn = None,
    reference_column: options.ReferenceColumn = None,
    output_column: options.OutputColumn = None,
    lang: options.Lang = None,
    device: options.Device = "auto",
) -> None:
    """Make groups of options that trade accuracy for diversity."""
    from manyref.data.reader import read
    from manyref.study import preparing

    design = preparing.Design(pair, fixed, tolerance, close, filtered)
    examples = read(
        file,
        references,
        sources,
        k,
        format=format,
        id_column=id_column,
        source_column=source_column,
        reference_column=reference_column,
        output_column=output_column,
    )
    result = preparing.prepare(examples, out, model, design, lang=lang, device=device)
    console.print_notes(result.skipped, "skipped")
    for step, count in result.counts.items():
        print(f"{count:9,}  {step}")
    print(
        f"\nCheck {out / 'preview.html'}, edit {out / 'study.toml'}, then run: manyref study serve {out}"
    )


@app.command()
def serve(
    folder: Folder,
    port: Port = 8000,
    host: Annotated[
        str, Option(help="The address to listen on. Put HTTPS in front of any but loopback.")
    ] = "127.0.0.1",
) -> None:
    """Collect ratings."""
    require_extra("study", "fastapi", "uvicorn")
    from manyref.study.server import study_app
    from manyref.web.serving import run_server

    def announce(url: str) -> None:
        print(f"Raters:   {url}")
        print(
            f"Progress: {url}progress (any user name; the password is in {folder / 'secret'})",
            flush=True,
        )

    run_server(study_app(folder), host, port, announce)


@app.command()
def report(folder: Folder, json: options.Json = False, seed: options.Seed = 0) -> None:
    """Show agreement, attention checks, and how raters weigh accuracy against diversity."""
    from manyref.study.analysis import analyse
    from manyref.study.reporting import analysis_page, analysis_text

    analysis = analyse(folder, seed)
    write_text(folder / "report.html", analysis_page(analysis))
    console.print_notes([f"Wrote {folder / 'report.html'}."])
    if json:
        console.print_json(analysis)
    else:
        print(analysis_text(analysis, console.width()))


@app.command()
def fit(
    folder: Folder,
    metric: OverallName = "overall",
    json: options.Json = False,
    lang: options.Lang = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Estimate the weight of overall for this task."""
    from manyref.study import fitting
    from manyref.study.reporting import fit_lines

    result = fitting.fit(folder, metric, lang=lang, device=device, seed=seed)
    if json:
        console.print_json(result)
    else:
        print(*fit_lines(result, folder), sep="\n")


@app.command()
def export(folder: Folder) -> None:
    """Write a benchmark for `manyref meta` and a CSV file, both free of raters' identities."""
    from manyref.study import exporting

    print(*exporting.export(folder), sep="\n")


@app.command()
def simulate(
    folder: Folder,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the simulated copy.")],
    weight: Annotated[
        float | None, Option(min=0, max=1, help="Raters follow overall with this weight.")
    ] = None,
    boundary: Annotated[
        float | None, Option(help="Raters turn from diversity to accuracy at this |d|.")
    ] = None,
    noise: Annotated[float, Option(min=0, help="Relative to the signal's spread.")] = 0.5,
    metric: OverallName = "overall",
    seed: options.Seed = 0,
) -> None:
    """Rehearse with simulated raters, who rate at random unless given a taste."""
    from manyref.study import simulating

    simulating.simulate(folder, out, weight, boundary, noise, metric, seed=seed)
    print(
        f"Simulated ratings are in {out}. Run `manyref study report {out}` or `manyref study fit {out}`."
    )


def playground(
    metric: Annotated[
        list[str] | None, Option("--metric", "-m", help="Offer this metric too.")
    ] = None,
    port: Port = 8001,
    device: options.Device = "auto",
) -> None:
    """Open a local page on which to try metrics on your own texts."""
    require_extra("study", "fastapi", "uvicorn")
    from manyref.playground.app import playground_app
    from manyref.web.serving import run_server

    run_server(
        playground_app(metric or (), device),
        "127.0.0.1",
        port,
        lambda url: print(f"Playground: {url}", flush=True),
    )
