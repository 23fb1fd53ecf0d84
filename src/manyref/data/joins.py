"""Joining references and sources to examples: on an id, else on the source, else by position."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from manyref.data.columns import natural_order, normalise
from manyref.data.example import Example
from manyref.data.file import File
from manyref.data.identity import ID_COLUMNS, MEDIA_COLUMNS, has_id, label_of
from manyref.data.sides import Key, Side, spaced
from manyref.runtime.errors import InputError, plural

Pairs = list[tuple[Example, Example]]  # an example, and its row of the other file


class _Link(NamedTuple):
    """Something that both files have. If `binding`, they must match on it or be refused."""

    name: str
    own: Key
    theirs: Key
    binding: bool = False
    exact: bool = False  # it is used only if both files have the same values, one of them once each


def is_batch(file: File) -> bool:
    """Whether a file holds the results of a batch, which come in any order."""
    return bool(file.layouts) and file.used.get("id") == ["custom_id"]


def join(files: Sequence[File], side: Side) -> None:
    """Give each example its references or its source."""
    ways: dict[str, None] = {}
    places: dict[Hashable, Example] = {}
    unused: dict[str, dict[Hashable, Example]] = {}
    for file in files:
        pairs, how = _by_link(file, side, unused) or _by_position(file, side, places)
        ways[how] = None
        for example, row in pairs:
            _give(example, row, side.options.role)
    side.file.remarks += ways
    for name, rows in unused.items():
        if rows and any(layout.partial for layout in side.file.layouts):
            side.file.remarks.append(f"{plural(len(rows), 'example')} without outputs left out")
        elif rows:
            examples = [example for file in files for example in file.examples]
            count = len({example.identity for example in examples})
            raise _mismatch(side, name, count + len(rows), count, next(iter(rows.values())))


def _give(example: Example, row: Example, role: str) -> None:
    if role == "source":
        example.source, example.messages = row.source, row.messages
        if row.columns:
            example.columns = {**row.columns, **example.columns}
    else:
        own = example.references
        example.references += (
            tuple(t for t in row.references if t not in own) if own else row.references
        )
        if example.source is None:
            example.source, example.messages = row.source, row.messages
    if has_id(row) and not has_id(example):
        example.id = row.id


def _links(file: File, side: Side) -> Iterator[_Link]:
    """What the two files could be joined on, the surest first."""
    own, theirs = _names(file), _names(side.file)

    def on_columns(wanted: Sequence[str]) -> tuple[list[str], Key, Key]:
        shared = [name for name in wanted if name in own and name in theirs]

        def key(names: dict[str, str]) -> Key:
            return lambda row: tuple(label_of(row.columns.get(names[name])) for name in shared)

        return shared, key(own), key(theirs)

    is_found = [
        set(map(normalise, f.used.get("id", ()))) & set(ID_COLUMNS) for f in (file, side.file)
    ]
    shared, own_key, their_key = on_columns(ID_COLUMNS)
    if set(shared) & (is_found[0] | is_found[1]):
        yield _Link(" + ".join(shared), own_key, their_key, binding=True)
    if any(map(has_id, file.examples)) and any(map(has_id, side.rows)):
        for row in (*file.examples, *side.rows):
            if not has_id(row):
                raise InputError(f"{row.label} has no id, though other rows do. Give it one.")
        yield _Link("id", lambda row: row.id, lambda row: row.id, binding=not any(is_found))
    if side.has_sources and all(example.source for example in file.examples):
        _, own_media, their_media = on_columns(MEDIA_COLUMNS)
        yield _Link(
            "source",
            lambda row: (spaced(row.source), own_media(row)),
            lambda row: (spaced(row.source), their_media(row)),
        )
    # Any other column may only number each file's rows, so it counts only if the values agree.
    for name in own:
        shared, own_key, their_key = on_columns([name])
        if shared:
            is_id = name in map(normalise, file.used.get("id", ()))
            yield _Link(name, own_key, their_key, binding=is_id, exact=not is_id)


def _names(file: File) -> dict[str, str]:
    """The first row's spare columns, by their normalised names."""
    return {normalise(str(name)): name for row in file.examples[:1] for name in row.columns}


def _by_link(
    file: File, side: Side, unused: dict[str, dict[Hashable, Example]]
) -> tuple[Pairs, str] | None:
    for link in _links(file, side):
        keys, theirs = list(map(link.own, file.examples)), list(map(link.theirs, side.rows))
        distinct = set(keys)
        is_unique = len(distinct) > 1 and len(distinct) in (len(keys), len(theirs))
        if link.exact and not (is_unique and distinct == set(theirs)):
            continue
        if distinct.isdisjoint(theirs) and not link.binding:
            continue
        rows = side.grouped(link.theirs)
        pairs = [(e, rows[key]) for e, key in zip(file.examples, keys, strict=True) if key in rows]
        may_lack = side.options.role == "references" and any(x.partial for x in side.file.layouts)
        if len(pairs) < len(keys) and not (may_lack and pairs):
            odd = next(e for e, key in zip(file.examples, keys, strict=True) if key not in rows)
            raise _mismatch(side, link.name, len(rows), len(distinct), odd)
        _check_sources(pairs, link.name)
        left = unused.get(link.name, rows)
        unused[link.name] = {key: row for key, row in left.items() if key not in distinct}
        return pairs, f"joined by {link.name}"
    return None


def _mismatch(side: Side, name: str, theirs: int, own: int, odd: Example) -> InputError:
    noun = "source" if name == "source" else "id"
    return InputError(
        f"{side.file.name} has {plural(theirs, noun)} and the examples have {own:,}; "
        f"{odd.label} is on one side only. Give both the same {noun}s."
    )


def _check_sources(pairs: Pairs, name: str) -> None:
    """Refuse ids that only number each file's rows, and so pair one source with another."""
    differing = [(e, row) for e, row in pairs if e.source and row.source and e.source != row.source]
    sources = {row.source for _, row in differing}
    for example, row in differing:
        if example.source in sources:
            raise InputError(
                f"{example.label} and {row.place} have one {name} but different sources. Give "
                "both the same ids, or join on the source with --id-column source."
            )


def _by_position(file: File, side: Side, places: dict[Hashable, Example]) -> tuple[Pairs, str]:
    """Pair each run's examples with the rows in order. `places` has the row that each id got."""
    ids = [example.id or "" for example in file.examples] if is_batch(file) else []
    if ids != sorted(ids, key=natural_order):
        raise InputError(
            f"{file.name} holds a batch's results, which come in any order, and {side.file.name} "
            "has no ids. Give it a custom_id column, or give the requests with -s."
        )
    runs: dict[Hashable, list[Example]] = {}
    for example in file.examples:
        runs.setdefault((example.system, example.repeat), []).append(example)
    pairs: Pairs = []
    for examples in runs.values():
        rows, how = _rows_in_order(file, examples, side)
        run = list(zip(examples, rows, strict=False))
        _check_order(run, places, side)
        pairs += run
    return pairs, ", ".join(filter(None, (how, "joined by position")))


def _check_order(pairs: Pairs, places: dict[Hashable, Example], side: Side) -> None:
    """Refuse a run whose ids come in another order than an earlier run's."""
    firsts = {example.id: (example, row) for example, row in reversed(pairs) if has_id(example)}
    for key, (example, row) in firsts.items():
        if places.setdefault(key, row) is not row:
            raise InputError(
                f"{example.label} stands at another place in another system, so "
                f"{side.file.name} cannot be joined by position. Give it ids."
            )


def _rows_in_order(file: File, examples: list[Example], side: Side) -> tuple[list[Example], str]:
    """The row of each example, and how the file was divided into those rows."""
    keys = [n if (key := example.identity) is None else key for n, example in enumerate(examples)]
    position = {key: n for n, key in enumerate(dict.fromkeys(keys))}
    for cut in side.cuts:
        if cut.fits(len(position)):
            return [cut.rows[position[key]] for key in keys], cut.how
    if side.cuts[0].fits(len(examples)):
        return side.cuts[0].rows, side.cuts[0].how
    others = "".join(f" ({cut.least:,} with {cut.how})" for cut in side.cuts[1:])
    raise InputError(
        f"{file.name} has {plural(len(position), 'example')} but {side.file.name} has "
        f"{side.cuts[0].least:,}{others}. Line them up, or use -k for several lines per example."
    )
