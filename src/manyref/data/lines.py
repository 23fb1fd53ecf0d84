"""Lines of plain text as examples: a line each, `k` lines each, tabs between texts, or blocks."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from manyref.data.example import Example, is_blank
from manyref.data.file import File
from manyref.data.formats.records import Lines, ReadOptions
from manyref.data.formats.text import INNER_TAB
from manyref.data.identity import StandIn
from manyref.runtime.errors import InputError, plural


class Cut(NamedTuple):
    """One way to divide a file into examples. Rows after the first `least` are blank lines."""

    how: str
    rows: list[Example]
    least: int

    def fits(self, count: int) -> bool:
        """Whether it can stand beside this many examples."""
        return self.least <= count <= len(self.rows)


def side_cuts(file: Lines, options: ReadOptions, alone: bool) -> list[Cut]:
    """The ways to read a file of references or sources. `alone` is whether it is the only one."""
    splits = options.role == "references" and _has_tabs_between(file, options, alone)
    texts: list[Any] = [line.split("\t") for line in file.lines] if splits else file.lines
    cuts = []
    if options.format != "blocks":
        rows = _examples(file, list(enumerate(texts)), options.role, "")
        cuts.append(
            Cut("tabs between references" if splits else "", rows, _filled_length(file.lines))
        )
    if options.format == "blocks" or (
        options.role == "references" and _may_be_blocks(file, options)
    ):
        rows = _examples(file, _blocks(file.lines, options.role, splits), options.role, "")
        cuts.append(Cut("a block per example", rows, len(rows)))
    return cuts


def lines_file(
    file: Lines, options: ReadOptions, system: str, k: int | None, sides: Sequence[Sequence[Cut]]
) -> File:
    """The examples in lines of outputs or sources. `sides` has the cuts of each file to join."""
    lines, role = file.lines, options.role
    if options.format in ("tabs", "blocks") and k is not None:
        raise InputError(f"-k groups lines, and so does {options.flag(options.format)}. Drop one.")
    groups: list[tuple[int, Any]]
    if options.format == "blocks" or (role == "outputs" and _is_in_blocks(file, options, k, sides)):
        how, groups = "a block per example", _blocks(lines, role, splits=False)
    elif role == "outputs" and _has_tabs_between(file, options, alone=True):
        lines = lines[: _wanted(lines, 1, sides)]
        how, groups = (
            "tabs between outputs",
            [(n, line.split("\t")) for n, line in enumerate(lines)],
        )
    elif (size := k or 1) == 1:
        how, groups = "", list(enumerate(lines[: _wanted(lines, 1, sides)]))
    else:
        lines = lines[: _wanted(lines, size, sides) * size]
        if len(lines) % size:
            raise InputError(
                f"{file.name} has {plural(len(lines), 'line')}, which is not a multiple of -k {k}. "
                "Give every example the same number of lines."
            )
        how = f"{size} lines per example"
        groups = [(n, lines[n : n + size]) for n in range(0, len(lines), size)]
    if not groups:
        raise InputError(f"{file.name} is empty. Check that it is the right file.")
    examples = _examples(file, groups, role, system)
    for number, example in enumerate(examples, 1):
        example.id = StandIn(number)
    return File(file.name, ", ".join(filter(None, (file.kind, how))), examples)


def _examples(
    file: Lines, groups: Sequence[tuple[int, Any]], role: str, system: str
) -> list[Example]:
    """An example of each group: the index of its first line, and its text or texts."""
    prefix = f"{file.name}, {file.unit} "
    return [
        Example(system=system, place=f"{prefix}{start + 1}", **{role: texts})
        for start, texts in groups
    ]


def _filled_length(lines: Sequence[str]) -> int:
    """The number of lines up to the last one that is not blank."""
    return next((n for n in range(len(lines), 0, -1) if not is_blank(lines[n - 1])), 0)


def _wanted(lines: Sequence[str], k: int, sides: Sequence[Sequence[Cut]]) -> int:
    """The number of examples. Blank lines at the end count as far as the other files ask."""
    needed, available = -(-_filled_length(lines) // k), len(lines) // k
    asked = (
        min((cut.least for cut in cuts if needed <= cut.least <= available), default=0)
        for cuts in sides
        if not any(cut.fits(needed) for cut in cuts)
    )
    return max([needed, *asked])


def _has_tabs_between(file: Lines, options: ReadOptions, alone: bool) -> bool:
    """Whether tabs separate a line's texts. Where that is in doubt, the file is refused."""
    if options.format or file.unit != "line":
        return options.format == "tabs"
    tabbed = [line for line in file.lines if "\t" in line and not is_blank(line)]
    inner = sum(1 for line in tabbed if INNER_TAB.search(line))
    if not inner:
        return False
    filled = sum(1 for line in file.lines if not is_blank(line))
    choice = (
        f"Give {options.flag('tabs')} if tabs separate {options.role}, or {options.flag('text')} "
        "if they are part of the text."
    )
    if options.role == "outputs":
        if inner == filled > 1:
            raise InputError(f"{file.name} has a tab in every line, and no header. {choice}")
        return False
    if len(tabbed) < filled and alone:
        first = file.lines.index(tabbed[0]) + 1
        raise InputError(
            f"{file.name} has tabs in {len(tabbed):,} of its {filled:,} lines, first in line "
            f"{first}. {choice}"
        )
    return len(tabbed) == filled and (alone or filled > 1)


def _blocks(lines: Sequence[str], role: str, splits: bool) -> list[tuple[int, Any]]:
    """The runs of lines between blank lines."""
    blocks: list[tuple[int, Any]] = []
    for blank, run in groupby(enumerate(lines), lambda line: is_blank(line[1])):
        if not blank:
            starts, texts = zip(*run, strict=True)
            texts = tuple("\t".join(texts).split("\t")) if splits else texts
            blocks.append((starts[0], "\n".join(texts) if role == "source" else texts))
    return blocks


def _may_be_blocks(file: Lines, options: ReadOptions) -> bool:
    if options.format or file.unit != "line":
        return False
    return any(map(is_blank, file.lines[: _filled_length(file.lines)]))


def _is_in_blocks(
    file: Lines, options: ReadOptions, k: int | None, sides: Sequence[Sequence[Cut]]
) -> bool:
    """Whether blank lines separate the examples: `-k` or the other files must bear it out."""
    if not ((k or 1) > 1 or sides) or not _may_be_blocks(file, options):
        return False
    blocks = _blocks(file.lines, options.role, splits=False)
    if k is not None and k > 1:
        regular = [(start, k) for start in range(0, len(blocks) * (k + 1), k + 1)]
        return [(start, len(texts)) for start, texts in blocks] == regular

    def agreed(count: int) -> bool:
        return all(any(cut.fits(count) for cut in cuts) for cuts in sides)

    return k is None and not agreed(_wanted(file.lines, 1, sides)) and agreed(len(blocks))
