"""`manyref study` and `manyref playground`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from manyref.cli import console, options, study_design
from manyref.runtime.errors import require_extra
from manyref.runtime.files import write_text

app = Typer(no_args_is_help=True, help="Prepare, serve and analyse a study with human raters.")

Folder = Annotated[Path, Argument(metavar="DIR", help="The study's folder.")]
Port = Annotated[int, Option(help="The port to listen on. With 0, any free port is taken.")]
OverallName = Annotated[
    str, Option("--metric", "-m", help="The metric overall, with any options except its weight.")
]


app.command()(study_design.compare)
app.command()(study_design.prepare)


@app.command()
def serve(
    folder: Folder,
    port: Port = 8000,
    host: Annotated[
        str,
        Option(
            help="The address to listen on. If other machines can reach it, put an HTTPS proxy in front."
        ),
    ] = "127.0.0.1",
) -> None:
    """Serve the site on which people give their ratings."""
    require_extra("study", "fastapi", "uvicorn")
    from manyref.study.site.server import study_app
    from manyref.web.serving import run_server

    def announce(url: str) -> None:
        print(f"Raters:   {url}")
        print(
            f"Progress: {url}progress (any user name; the password is in {folder / 'secret'})",
            flush=True,
        )

    run_server(study_app(folder), host, port, announce)


@app.command()
def report(
    folder: Folder,
    metric: Annotated[
        list[str] | None,
        Option(
            "--metric",
            "-m",
            help="In a comparison of systems, check how often this metric agrees with the raters.",
        ),
    ] = None,
    json: options.Json = False,
    lang: options.Lang = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Show what the raters prefer, and how far they agree."""
    from manyref.study import reporting

    analysis = reporting.analyse(folder, metric or None, lang=lang, device=device, seed=seed)
    findings = reporting.findings(analysis)
    write_text(folder / "report.html", findings.page())
    console.print_notes([f"Wrote {folder / 'report.html'}."])
    if json:
        console.print_json(analysis)
    else:
        print(findings.text(console.width()))


@app.command()
def fit(
    folder: Folder,
    metric: OverallName = "overall",
    json: options.Json = False,
    lang: options.Lang = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Estimate the weight that overall should give to diversity."""
    from manyref.study import fitting

    result = fitting.fit(folder, metric, lang=lang, device=device, seed=seed)
    if json:
        console.print_json(result)
    else:
        print(*fitting.fit_lines(result, folder), sep="\n")


@app.command()
def export(folder: Folder) -> None:
    """Write the ratings to files, without the raters' identities.

    benchmark.jsonl is for `manyref meta`, and ratings.csv has each rating as it was typed.
    """
    from manyref.study import exporting

    print(*exporting.export(folder), sep="\n")


@app.command()
def simulate(
    folder: Folder,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the simulated copy.")],
    weight: Annotated[
        float | None,
        Option(
            min=0, max=1, help="Raters agree with the metric overall, at this weight of diversity."
        ),
    ] = None,
    boundary: Annotated[
        float | None,
        Option(
            help="In a trade-off study, raters favour diversity up to this distance from the plane, "
            "and accuracy beyond it."
        ),
    ] = None,
    prefer: Annotated[
        str | None,
        Option(metavar="SYSTEM", help="In a comparison of systems, raters prefer this one."),
    ] = None,
    noise: Annotated[
        float,
        Option(min=0, help="The raters' noise, as a multiple of the spread of their true scores."),
    ] = 0.5,
    metric: OverallName = "overall",
    seed: options.Seed = 0,
) -> None:
    """Rehearse a study with simulated raters.

    They rate at random, unless you give --weight, --boundary or --prefer.
    """
    from manyref.study import simulating

    simulating.simulate(folder, out, weight, boundary, prefer, noise, metric, seed=seed)
    print(
        f"Simulated ratings are in {out}. Next, run:\n  manyref study report {shlex.quote(str(out))}"
    )


def playground(
    metric: Annotated[
        list[str] | None, Option("--metric", "-m", help="Offer this metric on the page too.")
    ] = None,
    port: Port = 8001,
    device: options.Device = "auto",
) -> None:
    """Serve a local page for trying metrics on your own texts."""
    require_extra("study", "fastapi", "uvicorn")
    from manyref.playground.app import playground_app
    from manyref.web.serving import run_server

    run_server(
        playground_app(metric or (), device),
        "127.0.0.1",
        port,
        lambda url: print(f"Playground: {url}", flush=True),
    )
