"""`manyref cache`, which shows or clears the cached scores."""

from typer import Typer

from manyref.runtime import cache

app = Typer(no_args_is_help=True, help="Show or clear the cache of the models' scores.")


@app.command()
def info() -> None:
    """Show where the cache is, and its size."""
    path = cache.cache_file()
    size = path.stat().st_size if path.exists() else 0
    print(f"{path}: {size / 1e6:.1f} MB of at most {cache.capacity() / 1e6:,.0f} MB")


@app.command()
def clear() -> None:
    """Remove every cached score. Models and data sets stay."""
    cache.clear()
    print(f"Cleared {cache.cache_file()}")
