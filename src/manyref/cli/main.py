"""The `manyref` command, and how it ends when something goes wrong."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from manyref.cli import (
    cache,
    console,
    data,
    explain,
    generation,
    inspect,
    meta,
    metrics,
    pairs,
    rerank,
    score,
    study,
)
from manyref.cli.help import use_plain_help
from manyref.runtime import progress
from manyref.runtime.errors import InputError, is_out_of_memory
from manyref.runtime.version import VERSION

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(score.score)
app.command()(inspect.inspect)
app.command()(metrics.metrics)
app.command()(explain.explain)
app.command()(rerank.rerank)
app.command()(pairs.pairs)
app.command()(meta.meta)
app.command()(generation.train)
app.command()(generation.generate)
app.command()(study.playground)
app.add_typer(data.app, name="data")
app.add_typer(study.app, name="study")
app.add_typer(cache.app, name="cache")
use_plain_help(app)


def _version(asked: bool) -> None:
    if asked:
        print(f"manyref {VERSION}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure the quality and diversity of text generators that give several outputs.

    Start with `manyref score FILE`. Each command has its own --help, with examples.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits with 2 and a failure of the machine with 1, after one message."""
    atexit.register(gc.freeze)  # skips a last garbage collection, which takes 0.1 s
    gc.set_threshold(500_000)  # the usual 700 spends a second on the objects that imports make
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    progress.log.setLevel(logging.INFO)
    progress.log.handlers = [console.Messages()]
    progress.log.propagate = False
    try:
        try:
            with progress.shown(console.ProgressDisplay()):
                app(arguments, prog_name="manyref")
        finally:
            progress.log.setLevel(logging.NOTSET)  # as a library, manyref is quiet again
            sys.stdout.flush()
    except InputError as error:
        console.print_notes([str(error)], "error")
        sys.exit(2)
    except BrokenPipeError:
        _drop_output()
        sys.exit(1)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not is_out_of_memory(error):
            raise
        console.print_notes([f"out of memory. {error}".partition("\n")[0]], "error")
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        console.print_notes([f"{place}{error.strerror or error}"], "error")
        _drop_output()
        sys.exit(1)


def _drop_output() -> None:
    """Keep Python from failing again, at exit, on output that cannot be written."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
