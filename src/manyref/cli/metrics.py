"""`manyref metrics`."""

from typing import Annotated

from typer import Argument

from manyref.cli import console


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
                cost = f" Cost: {entry.cost}." if entry.cost else ""
                console.print_definition(entry.name, entry.meaning + needs + cost)
            print()
        print("Write options as name:key=value,key=value. `manyref metrics NAME` lists them.")
        return
    entry, options = describe(name)
    console.print_definition(
        entry.name, f"{entry.meaning} Needs {entry.needs}. Cost: {entry.cost}."
    )
    print("\nOptions")
    for key, option in options.items():
        default = "" if option.default is None else f" Default: {str(option.default).lower()}."
        console.print_definition(key, f"{option.help} ({option.values}).{default}")
