"""`manyref data`, which lists and downloads the named data sets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from manyref.cli import options
from manyref.data.catalogue import DATASETS, find_dataset

app = Typer(no_args_is_help=True, help="List and download the named data sets.")


@app.command("list")
def list_datasets() -> None:
    """List the named data sets."""
    for dataset in DATASETS.values():
        print(f"{dataset.name:13}{dataset.about}")


@app.command()
def get(
    names: Annotated[list[str], Argument(metavar="NAME", help="Names from `manyref data list`.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write to. Default: the cache.")
    ] = None,
    origin: Annotated[
        str | None,
        Option(metavar="URL", help="Download from this mirror of the data set's repository."),
    ] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Download data sets and write them as JSON Lines.

    The downloads are verified, and the paths of the new files are printed.
    """
    from manyref.data.datasets import fetch, save

    for dataset in [find_dataset(name) for name in names]:
        print(*save(dataset, fetch(dataset, data_dir, origin), out), sep="\n")
