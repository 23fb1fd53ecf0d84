"""`manyref metrics`."""

import shutil
import textwrap
from typing import Annotated

from typer import Argument


def metrics(
    name: Annotated[str | None, Argument(help="A metric, to see its options.")] = None,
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
    width = min(shutil.get_terminal_size().columns, 110)
    print(textwrap.fill(text, width, initial_indent=f"  {name:14} ", subsequent_indent=" " * 17))
