"""Which columns of a row hold the id, system, source, references and outputs."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from manyref.runtime.errors import InputError

Header = tuple[str, ...]  # the names of a row's fields
Roles = dict[str, tuple[str, ...]]  # the names of the columns that hold each role

# The usual names of each role's column. If a row has several of them, the first name wins.
NAMES: Roles = {
    "id": ("id", "example_id", "custom_id", "uid"),
    "system": ("system", "system_name"),
    "source": ("source", "src", "prompt", "input", "input_text", "falsesent"),
    "references": ("reference", "ref", "target", "tgt", "gold", "ground_truth"),
    "outputs": (
        *("output", "prediction", "pred", "hypothesis", "hypotheses", "hyp", "generation"),
        *("generated_text", "candidate", "completion", "response"),
    ),
}
# The weak names count only in a row that has none of the names above for that role.
_WEAK_NAMES: Roles = {
    "source": ("question", "article", "document", "context"),
    "references": ("answer",),
}
# The weakest names count only in a row that has no weak name for that role either.
_WEAKEST_NAMES: Roles = {
    "source": ("instruction", "problem", "query", "mr"),
    "references": ("reference_answer", "gold_answer", "expected_answer", "expected_output"),
    "outputs": ("model_output", "model_response", "model_answer", "output_text", "filtered_resps"),
}
_TIERS = (NAMES, _WEAK_NAMES, _WEAKEST_NAMES)
_LISTS = ("references", "outputs")
_RATING_NAMES = ("better", "worse", "human")  # the columns that `meta` reads
_LONGEST_NAME = 100  # characters


@functools.lru_cache(maxsize=1024, typed=True)
def normalise(name: object) -> str:
    """A column's name in lower case, stripped, and with "_" between its words."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def _spells(column: str, name: str, role: str) -> bool:
    spelled = normalise(column)
    if not spelled.startswith(name):
        return False
    return re.fullmatch(r"(s|_?\d+)?" if role in _LISTS else "s?", spelled[len(name) :]) is not None


@dataclass(frozen=True, eq=False)  # hashed by identity, which is quick enough to do for each row
class Columns:
    """Column names or paths chosen by the user. A role left empty is found by its usual names."""

    id: tuple[str, ...] = ()
    system: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    other: tuple[str, ...] = ()  # further names that mark a row as a table's header

    @classmethod
    def named(cls, *roles: str | Sequence[str] | None) -> "Columns":
        """Take a name, a list of names or None for each role, in the order of the fields."""
        return cls(*((names,) if isinstance(names, str) else tuple(names or ()) for names in roles))

    @functools.cached_property
    def chosen(self) -> set[str]:
        """Every name that the user gave, normalised."""
        return {normalise(name) for role in NAMES for name in getattr(self, role)}

    def count_known(self, cells: Sequence[str]) -> int:
        """How many of the cells could be the name of a column with a role."""
        usual = [(r, n) for names in _TIERS for r in names for n in names[r]]
        chosen = self.chosen | {*_RATING_NAMES, *map(normalise, self.other)}
        return sum(
            normalise(cell) in chosen or any(_spells(cell, name, role) for role, name in usual)
            for cell in cells
            if len(cell) < _LONGEST_NAME
        )


@functools.lru_cache(maxsize=256)
def assign(header: Header, columns: Columns) -> Roles:
    """Map each role to the columns of a header that hold it, and "other" to the remaining columns."""
    roles = {}
    # The column that the user gives as the id keeps any role of its own.
    taken = replace(columns, id=()).chosen
    free = [column for column in header if normalise(column) not in taken]
    for role in NAMES:
        if chosen := dict.fromkeys(map(normalise, getattr(columns, role))):
            # The user's order counts, since rows of JSON may list their fields in any order.
            roles[role] = tuple(c for name in chosen for c in header if normalise(c) == name)
        else:
            found = (_find(free, role, tier) for tier in _TIERS)
            roles[role] = next(filter(None, found), ())
    used = {column for names in roles.values() for column in names}
    return {**roles, "other": tuple(column for column in header if column not in used)}


def _find(header: Sequence[str], role: str, tier: Roles) -> tuple[str, ...]:
    """The columns that have one of a tier's names for a role.

    Two different names are refused, unless one is the tier's first. The weakest never conflict.
    """
    names = tier.get(role, ())
    found = {name: [column for column in header if _spells(column, name, role)] for name in names}
    present = [name for name in names if found[name]]
    if not present:
        return ()
    if len(present) > 1 and present[0] != names[0] and tier is not _WEAKEST_NAMES:
        rivals = " and ".join(repr(found[name][0]) for name in present)
        flag = role.removesuffix("s")
        raise InputError(f"{rivals} could each be the {role}. Name one with --{flag}-column.")
    if role not in _LISTS:
        return (found[present[0]][0],)
    # ref1 is the first reference wherever its column stands, which --pair and --stage rely on.
    return tuple(sorted(found[present[0]], key=lambda column: int(re.sub(r"\D", "", column) or 0)))
