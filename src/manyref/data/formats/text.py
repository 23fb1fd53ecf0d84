"""Text whose lines are marked: fairseq's output, Moses n-best lists and numbered lines."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from manyref.data.content import Record
from manyref.data.example import is_blank
from manyref.data.formats.records import Lines, ReadOptions, Records
from manyref.data.formats.shapes import SAMPLE, most
from manyref.runtime.errors import InputError

NUMBERED = "numbered lines"
_N_BEST = "a Moses n-best list"
INNER_TAB = re.compile(r"\S\s*\t\s*\S")

_FAIRSEQ = re.compile(r"([A-Z])-([0-9]{1,18})(?:_[0-9]+)?(?:\t|$)(.*)")
_FAIRSEQ_OUTPUT = re.compile(r"[HD]-([0-9]+)\t-?(?:[0-9]|inf|nan)")
_FAIRSEQ_LOG = re.compile(r"\| |\[?\d{4}-\d\d-\d\d |Namespace\(|Generate \w+ with beam")
_MOSES = re.compile(r"\s*([0-9]{1,18}) ?\|\|\|(.*?)(?:\|\|\||$)")
_NUMBER_AND_TAB = re.compile(r" *([0-9]{1,18})\t(.*)")
_NUMBER_AND_MARK = re.compile(r" *([0-9]{1,18})(?:[.):] |[,;|](?![0-9]) ?)(.*)")
_LONE_NUMBER = re.compile(r" *([0-9]{1,18})[.):]?()\s*$")  # a numbered line with a blank text


def text_records(file: Lines, options: ReadOptions) -> Records | Lines:
    """The rows of a file whose lines are marked in a known way, or else the lines as they are."""
    sample = [line for line in file.lines[:SAMPLE] if not is_blank(line)]
    format = options.format or _marks(file, sample)
    if format == "fairseq":
        return Records(file.name, "fairseq's output", _fairseq(file))
    if format == "moses":
        marked = _marked(file, options, _N_BEST, _MOSES)
        rows = [(at, {"id": key, options.role: text.strip()}) for at, key, text in marked]
        return Records(file.name, _N_BEST, _in_order(rows))
    if format == "numbered":
        return Records(file.name, NUMBERED, _numbered(file, options))
    return file


def _marks(file: Lines, sample: Sequence[str]) -> str | None:
    if _is_fairseq(sample):
        return "fairseq"
    if most(_MOSES, sample):
        return "moses"
    if most(_NUMBER_AND_TAB, sample):
        return "numbered"
    # A sentence can start with a number too, so these numbers must count the lines.
    if len(sample) > 1 and most(_NUMBER_AND_MARK, sample):
        found = [_NUMBER_AND_MARK.match(line) or _LONE_NUMBER.match(line) for line in file.lines]
        numbers = [int(match[1]) for match in found if match]
        filled = sum(1 for line in file.lines if not is_blank(line))
        if numbers in (list(range(filled)), list(range(1, filled + 1))):
            return "numbered"
    return None


def _is_fairseq(sample: Sequence[str]) -> bool:
    outputs = {found[1] for found in map(_FAIRSEQ_OUTPUT.match, sample) if found}
    if not outputs:
        return False
    # Warnings and progress bars can outnumber the lines of a short run.
    sources = {found[2] for found in map(_FAIRSEQ.match, sample) if found and found[1] == "S"}
    unlogged = [line for line in sample if not _FAIRSEQ_LOG.match(line)]
    return bool(outputs & sources) or most(_FAIRSEQ, unlogged)


def _fairseq(file: Lines) -> list[Record]:
    """The rows in fairseq's output. S marks a source, T a reference, and H or D (detokenised) an output."""
    starts: dict[int, int] = {}
    tagged: dict[int, dict[str, list[str]]] = {}
    for at, line in enumerate(file.lines, 1):
        if (found := _FAIRSEQ.match(line)) and found[1] in "STHD":
            tag, key = found[1], int(found[2])
            text = found[3].partition("\t")[2] if tag in "HD" else found[3]
            starts.setdefault(key, at)
            tagged.setdefault(key, {}).setdefault(tag, []).append(text)
    rows = []
    for key, texts in tagged.items():
        if len(texts.get("S", ())) > 1:
            raise InputError(
                f"{file.name}, line {starts[key]}: sentence {key} comes again later, as if the "
                "file held two runs. Put each run in a file of its own."
            )
        row: dict[str, Any] = {"id": key, "outputs": texts.get("D") or texts.get("H", [])}
        if "S" in texts:
            row["source"] = texts["S"]
        if "T" in texts:
            row["references"] = texts["T"]
        rows.append((starts[key], row))
    return _in_order(rows)


def _marked(
    file: Lines, options: ReadOptions, kind: str, *patterns: re.Pattern[str]
) -> Iterator[tuple[int, int, str]]:
    """Yield each line's position, its own number and its text. A line that fits no pattern is refused."""
    for at, line in enumerate(file.lines, 1):
        if found := next(filter(None, (pattern.match(line) for pattern in patterns)), None):
            yield at, int(found[1]), found[2]
        elif not is_blank(line):
            raise InputError(
                f"{file.name} looks like {kind}, but line {at} does not. Fix that line, or give "
                f"{options.flag('text')} to read every line as it is."
            )


def _numbered(file: Lines, options: ReadOptions) -> list[Record]:
    has_tabs = any(map(_NUMBER_AND_TAB.match, file.lines[:SAMPLE]))
    pattern = _NUMBER_AND_TAB if has_tabs else _NUMBER_AND_MARK
    marked = list(_marked(file, options, NUMBERED, pattern, _LONE_NUMBER))
    keys = {key for _, key, _ in marked}
    counts_lines = keys in (set(range(len(keys))), set(range(1, len(keys) + 1)))
    if not options.format and options.role == "references" and not counts_lines:
        raise InputError(
            f"{file.name}: each line starts with a number, which could be an id or a reference. "
            f"Give {options.flag('numbered')} or {options.flag('tabs')}."
        )
    several_outputs = options.role == "outputs" and all(INNER_TAB.search(t) for *_, t in marked)
    if several_outputs and not options.format:
        raise InputError(
            f"{file.name}: each line has a number and several cells. Add a header that names "
            f"them, or give {options.flag('numbered')} if every cell is an output."
        )
    splits = options.role == "references" or several_outputs
    rows: list[Record] = [
        (at, {"id": key, options.role: text.split("\t") if splits else text})
        for at, key, text in marked
    ]
    return _in_order(rows) if counts_lines else rows


def _in_order(rows: Sequence[Record]) -> list[Record]:
    """Sort rows by id. Decoders write in any order, and number each row by its line of the source."""
    return sorted(rows, key=lambda record: record[1]["id"])
