"""Fetching a named data set, and reading its upstream files as rows."""

import pickle
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from manyref.data.catalogue import Dataset
from manyref.data.content import read_lines
from manyref.data.reader import read_table
from manyref.runtime.errors import InputError, require_extra
from manyref.runtime.files import StrPath, cache_folder, write_jsonl
from manyref.runtime.progress import log

Row = dict[str, Any]
_SPLITS = ("train", "dev", "test")
_WRONG_PICKLE = (pickle.PickleError, EOFError, LookupError, AttributeError, TypeError, ValueError)
_SHORT_FOLDERS = {"Training  Data": "train", "Dev Data": "dev", "Test Data": "test"}


def fetch(
    dataset: Dataset, data_dir: StrPath | None = None, origin: str | None = None
) -> list[Path]:
    """The data set's upstream files: from `data_dir`, the cache, or a verified download."""
    if data_dir is not None:
        return [_find(Path(data_dir), name) for name in dataset.files]
    require_extra("datasets", "pooch")
    import pooch

    folder = cache_folder() / "data" / "upstream"
    origin = (origin or dataset.origin).rstrip("/")
    if not all((folder / name).exists() for name in dataset.files):
        size = f"{dataset.megabytes} MB" if dataset.megabytes else "a few MB"
        log.warning("Downloading %s (%s) from %s.", dataset.name, size, origin)
    pooch.get_logger().setLevel("WARNING")
    for name, digest in dataset.files.items():
        url, target = f"{origin}/{quote(name)}", folder / name
        try:
            pooch.retrieve(url, digest, target.name, target.parent)
        except ValueError as error:
            raise InputError(
                f"{url} is not the published file, so it was not kept: {error}"
            ) from None
        except OSError as error:
            if error.errno:  # an error with a number comes from the disk, not the network
                raise
            raise InputError(
                f"cannot download {url} ({type(error).__name__}). Check the network, or give a "
                "copy of that repository with --data-dir."
            ) from error
    return [folder / name for name in dataset.files]


def _find(folder: Path, name: str) -> Path:
    path = PurePosixPath(name)
    short = _SHORT_FOLDERS.get(path.parent.name, path.parent)
    for place in (folder / name, folder / short / path.name):
        if place.is_file():
            return place
    raise InputError(
        f"{folder} has no {name}. Give a folder that does, or drop --data-dir to download."
    )


class _PlainUnpickler(pickle.Unpickler):
    """An unpickler that builds only dicts, lists, texts and numbers, and so can run no code."""

    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def splits(dataset: Dataset, files: list[Path]) -> dict[str, list[Row]]:
    """The rows of each split of a data set. A rated set has one split, which has the set's name."""
    if dataset.kind in (
        "comve",
        "commongen",
    ):  # each split has a file of sources and one of references
        rows_of = _comve if dataset.kind == "comve" else _commongen
        parts = zip(_SPLITS, files[::2], files[1::2], strict=False)
        return {split: rows_of(split, sources, references) for split, sources, references in parts}
    try:
        with files[0].open("rb") as file:
            documents = _PlainUnpickler(file).load()
        rows = [
            row for key, document in documents.items() for row in _rated(dataset, key, document)
        ]
    except _WRONG_PICKLE as error:
        raise InputError(
            f"{files[0]} is not the {dataset.name} file: {error}. Fetch it again."
        ) from None
    return {dataset.name: rows}


def _rated(dataset: Dataset, key: object, document: Row) -> Iterator[Row]:
    references = document.get("ref_summs") or [document.get("ref_summ") or document["ref"]]
    # Sets without references have the source in their place.
    references = [] if references == [document["src"]] and "ref" not in document else references
    row = {"id": str(key), "source": document["src"], "references": references}
    if dataset.kind == "translations":
        yield row | {side: [document[side]["sys"]] for side in ("better", "worse")}
    elif dataset.kind == "data-to-text":
        yield row | {"outputs": [document["sys_summ"]], "human": document["scores"]}
    elif dataset.kind == "ranked summaries":
        better, worse = (document["sys_summs"][name] for name in ("correct", "incorrect"))
        yield row | {"better": [better["sys_summ"]], "worse": [worse["sys_summ"]]}
    else:
        for system, summary in document["sys_summs"].items():
            outputs, ratings = [summary["sys_summ"]], summary["scores"]
            yield row | {"system": str(system), "outputs": outputs, "human": ratings}


def _comve(split: str, sources: Path, targets: Path) -> list[Row]:
    examples = read_table(sources, targets, role="source", merge=False, quiet=True)
    return [{"id": e.id, "source": e.source, "references": list(e.references)} for e in examples]


def _commongen(split: str, sources: Path, targets: Path) -> list[Row]:
    lines = read_lines(sources), read_lines(targets)
    if len(lines[0]) != len(lines[1]):
        raise InputError(f"{sources} has {len(lines[0])} lines but {targets} has {len(lines[1])}.")
    references: dict[str, list[str]] = {}
    for source, target in zip(*lines, strict=True):
        references.setdefault(source, []).append(target)
    return [
        {"id": f"{split}-{n}", "source": s, "references": r}
        for n, (s, r) in enumerate(references.items())
    ]


def save(dataset: Dataset, files: list[Path], folder: Path | None = None) -> list[Path]:
    """Write each split of a data set as JSON Lines, and return the paths of the files."""
    folder = folder or cache_folder() / "data"
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for split, rows in splits(dataset, files).items():
        stem = split if split == dataset.name else f"{dataset.name}_{split}"
        written.append(folder / f"{stem}.jsonl")
        write_jsonl(written[-1], rows)
    return written
