"""Merging several rows into one example, keeping each column in step with the outputs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from manyref.data.keys import combined, count_distinct, in_turn, numbered, or_unique, ranks
from manyref.data.series import Grouped, Series
from manyref.data.sets import TextSets
from manyref.data.table import Table
from manyref.runtime.errors import InputError
from manyref.stats.types import Bools, Hashes, Ints

_SPELLED_NUMBERS = re.compile(r"\[[\w\s.,+-]*\]")  # a list of numbers in a table's cell
_LEAST_SOURCES = 2  # sources that must have a row per reference, so that chance does not decide


class _Plan(NamedTuple):
    """How rows become examples. A variant is a group of an example's rows that have equal references."""

    example_of: Ints  # (rows,) the example that each row goes into
    first_rows: Ints  # (examples,) the first row of each
    variant_of: Ints  # (rows,) the variant that each row belongs to
    variant_rows: Ints  # (variants,) the first row of each
    repeats_outputs: Bools  # (examples,) whether it has several variants, all with the same outputs


def merged(table: Table) -> Table:
    """Make one example of the rows that have the same system, repeat and identity."""
    keys = combined(table.system.keys, table.repeat.keys, or_unique(table.identities))
    if count_distinct(keys) < len(table):
        table = _merge(table, _plan(table, keys))
    return _with_references_gathered(table)


def _with_references_gathered(table: Table) -> Table:
    """Make one example per source, if every source's outputs are written again per reference."""
    if table.id.filled.any() or not table.source.filled.all():
        return table
    keys = combined(table.system.keys, table.repeat.keys, table.source.keys)
    if count_distinct(keys) == len(table):
        return table
    plan = _plan(table, keys)
    has_several = np.bincount(plan.example_of) > 1
    if count_distinct(table.source.keys[plan.first_rows[has_several]]) < _LEAST_SOURCES:
        return table
    return _merge(table, plan) if plan.repeats_outputs[has_several].all() else table


def _plan(table: Table, keys: Hashes) -> _Plan:
    example_of, first_rows = numbered(keys)
    variant_of, variant_rows = numbered(combined(example_of, table.references.keys))
    owners = example_of[variant_rows]
    repeats_outputs = np.bincount(owners) > 1
    if repeats_outputs.any():
        in_order = table.outputs.gathered(variant_of, len(variant_rows)).map(tuple).keys
        is_odd = in_order != in_order[variant_of[first_rows[owners]]]
        is_odd |= (table.references.sizes == 0)[variant_rows]
        is_odd |= (table.outputs.sizes == 0)[variant_rows]
        repeats_outputs[owners[is_odd]] = False
    return _Plan(example_of, first_rows, variant_of, variant_rows, repeats_outputs)


def _merge(table: Table, plan: _Plan) -> Table:
    example_of, count = plan.example_of, len(plan.first_rows)
    result = table.take(plan.first_rows)
    result.source = table.source.take(_source_rows(table, plan))
    has_messages = np.fromiter(map(bool, table.messages), np.bool_, len(table))
    result.messages = table.messages.take(_first_where(has_messages, example_of, plan.first_rows))
    result.references = _references(table, plan)

    # Outputs that are written again for each reference count once.
    is_first_variant = plan.variant_of == plan.variant_of[plan.first_rows][example_of]
    kept = np.flatnonzero(is_first_variant | ~plan.repeats_outputs[example_of])
    result.outputs = table.outputs.take(kept).gathered(example_of[kept], count)
    if table.names:
        order, offsets = in_turn(example_of[kept])
        cells = Grouped(table.columns.take(kept[order]), offsets)
        sizes = Grouped(Series.of(table.outputs.sizes[kept[order]].tolist()), offsets)
        result.columns = cells.map(_merged_columns, sizes)
    return result


def _first_where(mask: Bools, owners: Ints, otherwise: Ints) -> Ints:
    """For each example, its first row that a mask picks, or else its row in `otherwise`.

    `mask` and `owners`, which has each row's example, are (rows,). `otherwise` is (examples,).
    """
    rows, firsts = np.flatnonzero(mask), otherwise.copy()
    rows = rows[numbered(owners[rows]).firsts]
    firsts[owners[rows]] = rows
    return firsts


def _source_rows(table: Table, plan: _Plan) -> Ints:
    """The row that gives each example its source, (examples,). A row with another source is refused."""
    has_source, sources = table.source.filled, table.source.keys
    rows = _first_where(has_source, plan.example_of, plan.first_rows)
    if (differs := has_source & (sources != sources[rows][plan.example_of])).any():
        row = int(differs.argmax())
        earlier = table.place[rows[plan.example_of[row]]] or "an earlier row"
        raise InputError(
            f"{table[row].label} has the same system and id as {earlier}, but another source. "
            "Give different examples different ids."
        )
    return rows


def _references(table: Table, plan: _Plan) -> TextSets:
    """Each example's references. If its rows have different lists, each text is taken once."""
    lists, owners = table.references.take(plan.variant_rows), plan.example_of[plan.variant_rows]
    references = lists.gathered(owners, len(plan.first_rows))
    has_several = np.bincount(owners, lists.sizes > 0) > 1
    if not has_several.any():
        return references
    is_repeat = ranks(combined(references.owners, references.items.keys)) > 0
    return references.keeping(~(is_repeat & has_several[references.owners]))


def _merged_columns(rows: Sequence[Mapping[str, Any]], sizes: Sequence[int]) -> Mapping[str, Any]:
    """Merge the other columns of an example's rows. `sizes` has each row's number of outputs."""
    if len(rows) == 1:
        return rows[0]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: _merged_column([row.get(name) for row in rows], sizes) for name in names}


def _merged_column(cells: list[Any], sizes: Sequence[int]) -> Any:
    """The rows' common value, or else a list with a value per output."""
    cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]
    lists = list(map(_per_output, cells, sizes))
    if not any(lists) and all(cell == cells[0] for cell in cells):
        return cells[0]
    if not any(sizes):
        return cells
    return [
        value
        for size, cell, values in zip(sizes, cells, lists, strict=True)
        for value in values or [cell] * size
    ]


def _per_output(cell: Any, count: int) -> Sequence[Any] | None:
    """A cell's values if it has one for each of its row's `count` outputs, and otherwise None."""
    if isinstance(cell, str) and cell[:1] == "[" and _SPELLED_NUMBERS.fullmatch(cell):
        cell = cell[1:-1].replace(",", " ").split()
    return cell if isinstance(cell, list | tuple) and len(cell) == count else None
