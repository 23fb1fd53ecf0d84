"""Grouping lines of plain text into examples: one per line, per `k` lines or per block."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from manyref.data.file import File
from manyref.data.formats.records import Lines, ReadOptions
from manyref.data.formats.text import INNER_TAB
from manyref.data.series import Series
from manyref.data.sets import Survey, TextSets
from manyref.data.table import Table
from manyref.runtime.errors import InputError, plural
from manyref.stats.types import Ints
from manyref.text.arrays import offsets_of

_BLOCKS = "a block per example"


class Cut(NamedTuple):
    """One way to divide a file into examples.

    `how` describes the way for people. Only the first `least` rows hold text: the rest are blank
    lines at the end of the file, which may or may not be examples.
    """

    how: str
    rows: Table
    least: int

    def fits(self, count: int) -> bool:
        """Whether this cut can supply one row to each of `count` examples."""
        return self.least <= count <= len(self.rows)


class _Groups(NamedTuple):
    """A file's lines in groups, each of which becomes an example."""

    texts: TextSets
    starts: Ints | range  # the number of each group's first line, from 1


def side_cuts(file: Lines, options: ReadOptions, alone: bool) -> list[Cut]:
    """The ways to divide a file of references or sources. `alone` says that it is the only such file."""
    of_references = options.role == "references"
    splits = of_references and _has_tabs_between(file, options, alone)
    cuts = []
    if options.format != "blocks":
        rows = _table(file, _runs(file, len(file.lines), 1), options, splits)
        cuts.append(Cut("tabs between references" if splits else "", rows, _filled_length(file)))
    if options.format == "blocks" or (of_references and _may_be_blocks(file, options)):
        rows = _table(file, _blocks(file), options, splits)
        cuts.append(Cut(_BLOCKS, rows, len(rows)))
    return cuts


def lines_file(
    file: Lines, options: ReadOptions, system: str, k: int | None, sides: Sequence[Sequence[Cut]]
) -> File:
    """Make examples of lines of outputs or sources. `sides` has the cuts of each file to be joined."""
    of_outputs, size, splits = options.role == "outputs", k or 1, False
    if options.format in ("tabs", "blocks") and k is not None:
        raise InputError(f"-k groups lines, and so does {options.flag(options.format)}. Drop one.")
    if options.format == "blocks" or (of_outputs and _is_in_blocks(file, options, k, sides)):
        how, groups = _BLOCKS, _blocks(file)
    elif splits := of_outputs and _has_tabs_between(file, options, alone=True):
        how, groups = "tabs between outputs", _runs(file, _wanted(file, 1, sides), 1)
    elif (count := _wanted(file, size, sides)) * size <= len(file.lines):
        how, groups = f"{size} lines per example" if size > 1 else "", _runs(file, count, size)
    else:
        raise InputError(
            f"{file.name} has {plural(len(file.lines), 'line')}, which is not a multiple of -k {k}. "
            "Give every example the same number of lines."
        )
    if not groups.texts:
        raise InputError(f"{file.name} is empty. Check that it is the right file.")
    table = _table(file, groups, options, splits)
    found = File(file.name, ", ".join(filter(None, (file.kind, how))), table)
    table.system = Series.same(system, len(table))
    # These ids only keep the examples apart.
    table.id = Series.of(range(1, len(table) + 1)).map(str)
    return found


def _runs(file: Lines, count: int, size: int) -> _Groups:
    """The first `count` groups of `size` lines each."""
    lines = TextSets(file.survey, np.append(np.arange(count + 1) * size, len(file.lines)))
    return _Groups(lines.take(range(count)), range(1, count * size + 1, size))


def _blocks(file: Lines) -> _Groups:
    """The groups of lines that blank lines separate."""
    filled = file.survey.lengths > 0
    starts, ends = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2).T
    texts, lengths, has_tags = file.survey
    survey = Survey(texts.take(np.flatnonzero(filled)), lengths[filled], has_tags)
    return _Groups(TextSets(survey, offsets_of(ends - starts)), starts + 1)


def _table(file: Lines, groups: _Groups, options: ReadOptions, splits: bool) -> Table:
    """Make an example of each group. `splits` says whether tabs separate the texts within a line."""
    texts, starts = groups
    numbers = Series.of(starts if isinstance(starts, range) else starts.tolist())
    place = numbers.map(lambda number: f"{file.name}, {file.unit} {number}")
    if options.role == "source":
        return Table.with_fields(len(texts), place=place, source=texts.map("\n".join))
    if splits:
        texts = TextSets.shelved(("\t".join(lines).split("\t") for lines in texts), options.shelf)
    return Table.with_fields(len(texts), place=place, **{options.role: texts})


def _filled_length(file: Lines) -> int:
    """The number of lines up to the last one that is not blank."""
    filled = file.survey.lengths > 0
    return len(filled) - int(filled[::-1].argmax()) if filled.any() else 0


def _wanted(file: Lines, k: int, sides: Sequence[Sequence[Cut]]) -> int:
    """The number of examples in a file. Blank lines at its end count only if another file needs them."""
    needed, available = math.ceil(_filled_length(file) / k), len(file.lines) // k
    count = needed
    for cuts in sides:
        if not any(cut.fits(needed) for cut in cuts):
            possible = [cut.least for cut in cuts if needed <= cut.least <= available]
            count = max(count, min(possible, default=needed))
    return count


def _has_tabs_between(file: Lines, options: ReadOptions, alone: bool) -> bool:
    """Whether tabs separate a line's texts. Where that is in doubt, the file is refused."""
    if options.format or file.unit != "line":
        return options.format == "tabs"
    inner = sum(1 for line in file.lines if "\t" in line and INNER_TAB.search(line))
    if not inner:
        return False
    filled = np.count_nonzero(file.survey.lengths)
    choice = (
        f"Give {options.flag('tabs')} if tabs separate {options.role}, or {options.flag('text')} "
        "if they are part of the text."
    )
    if options.role == "outputs":
        if inner == filled > 1:
            raise InputError(f"{file.name} has a tab in every line, and no header. {choice}")
        return False
    has_tab = np.fromiter(("\t" in line for line in file.lines), np.bool_, len(file.lines))
    tabbed = np.flatnonzero(has_tab & (file.survey.lengths > 0))
    if 0 < len(tabbed) < filled and alone:
        raise InputError(
            f"{file.name} has tabs in {len(tabbed):,} of its {filled:,} lines, first in line "
            f"{tabbed[0] + 1}. {choice}"
        )
    return bool(len(tabbed) == filled and (alone or filled > 1))


def _may_be_blocks(file: Lines, options: ReadOptions) -> bool:
    if options.format or file.unit != "line":
        return False
    return not file.survey.lengths[: _filled_length(file)].all()


def _is_in_blocks(
    file: Lines, options: ReadOptions, k: int | None, sides: Sequence[Sequence[Cut]]
) -> bool:
    """Whether blank lines separate the examples, which `-k` or the other files must confirm."""
    if not ((k or 1) > 1 or sides) or not _may_be_blocks(file, options):
        return False
    texts, starts = _blocks(file)
    if k is not None and k > 1:
        regular = 1 + np.arange(len(texts)) * (k + 1)
        return np.array_equal(starts, regular) and bool((texts.sizes == k).all())

    def agreed(count: int) -> bool:
        return all(any(cut.fits(count) for cut in cuts) for cuts in sides)

    return k is None and not agreed(_wanted(file, 1, sides)) and agreed(len(texts))
