"""Which columns of a row hold the id, system, source, references and outputs."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from manyref.runtime.errors import InputError

# The first name of a role is the canonical one, and wins when a row has several.
NAMES = {
    "id": ("id", "example_id", "custom_id", "uid"),
    "system": ("system", "system_name"),
    "source": ("source", "src", "prompt", "input", "input_text", "falsesent"),
    "references": ("reference", "ref", "target", "tgt", "gold", "ground_truth"),
    "outputs": (
        *("output", "prediction", "pred", "hypothesis", "hypotheses", "hyp", "generation"),
        *("generated_text", "candidate", "completion", "response"),
    ),
}
# These name a role only in a row that has none of the names above for it.
_WEAK_NAMES = {"source": ("question", "article", "document", "context"), "references": ("answer",)}
_LISTS = ("references", "outputs")

Roles = dict[str, tuple[str, ...]]


@functools.lru_cache(maxsize=1024)
def normalise(name: str) -> str:
    """A column name without regard to case, outer space or the kind of separator."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def _spells(column: str, name: str, role: str) -> bool:
    suffix = r"(s|_?\d+)?" if role in _LISTS else "s?"
    return re.fullmatch(name + suffix, normalise(column)) is not None


@dataclass(frozen=True)
class Columns:
    """Column names chosen by the user. A role left empty is found by its usual names."""

    id: tuple[str, ...] = ()
    system: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    other: tuple[str, ...] = ()  # further names that mark a row as the header

    @classmethod
    def named(cls, *roles: str | Sequence[str] | None) -> "Columns":
        """From a name, a list of names or None for each role in turn."""
        return cls(*((names,) if isinstance(names, str) else tuple(names or ()) for names in roles))

    @property
    def chosen(self) -> set[str]:
        """Every name that the user gave, normalised."""
        return {normalise(name) for role in NAMES for name in getattr(self, role)}

    def count_known(self, cells: Sequence[str]) -> int:
        """How many of the cells could be the name of a column with a role."""
        usual = [(r, n) for names in (NAMES, _WEAK_NAMES) for r in names for n in names[r]]
        chosen = self.chosen | {"better", "worse", "human", *map(normalise, self.other)}
        return sum(
            normalise(cell) in chosen or any(_spells(cell, name, role) for role, name in usual)
            for cell in cells
            if len(cell) < 100
        )


@functools.lru_cache(maxsize=256)
def assign(header: tuple[str, ...], columns: Columns) -> Roles:
    """Map each role to its columns, and "other" to the rest."""
    roles = {}
    free = [column for column in header if normalise(column) not in columns.chosen]
    for role, names in NAMES.items():
        if chosen := {normalise(name) for name in getattr(columns, role)}:
            roles[role] = tuple(column for column in header if normalise(column) in chosen)
        else:
            roles[role] = _find(free, role, names) or _find(free, role, _WEAK_NAMES.get(role, ()))
    used = {column for found in roles.values() for column in found}
    return {**roles, "other": tuple(column for column in header if column not in used)}


def _find(header: Sequence[str], role: str, names: Sequence[str]) -> tuple[str, ...]:
    found = {name: [c for c in header if _spells(c, name, role)] for name in names}
    present = [name for name in names if found[name]]
    if not present:
        return ()
    if len(present) > 1 and present[0] != names[0]:
        rivals = " and ".join(repr(found[name][0]) for name in present)
        flag = role.removesuffix("s")
        raise InputError(f"{rivals} could each be the {role}. Name one with --{flag}-column.")
    if role not in _LISTS:
        return (found[present[0]][0],)
    # ref1 is the first reference wherever its column stands, which --pair and --stage rely on.
    return tuple(sorted(found[present[0]], key=lambda column: int(re.sub(r"\D", "", column) or 0)))
