"""`manyref metrics`."""

import textwrap
from typing import Annotated

from typer import Argument

from manyref.cli import console
from manyref.display.tables import WIDTH


def metrics(
    name: Annotated[str | None, Argument(help="Name a metric to see its options.")] = None,
) -> None:
    """Say what each metric means, needs and costs."""
    from manyref.scoring.catalogue import describe, overview

    if name is None:
        for heading, entries in overview().items():
            print(heading)
            for entry in entries:
                needs = f" Needs {entry.needs}." if entry.needs else ""
                _entry(
                    entry.name,
                    entry.meaning + needs + (f" Cost: {entry.cost}." if entry.cost else ""),
                )
            print()
        print("Write options as name:key=value,key=value. `manyref metrics NAME` lists them.")
        return
    entry, options = describe(name)
    _entry(entry.name, f"{entry.meaning} Needs {entry.needs}. Cost: {entry.cost}.")
    print("\nOptions")
    for key, option in options.items():
        default = "" if option.default is None else f" Default: {str(option.default).lower()}."
        _entry(key, f"{option.help} ({option.values}).{default}")


def _entry(name: str, text: str) -> None:
    """Print a name, with its description wrapped beside it."""
    width = min(console.width(), WIDTH)
    label = f"  {name:18} "
    print(
        textwrap.fill(
            text,
            width,
            initial_indent=label,
            subsequent_indent=" " * len(label),
            break_on_hyphens=False,
        )
    )
