"""The samples of an Inspect log: one JSON document, or a zip file with one per sample."""

import io
import json
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from manyref.data.content import Content
from manyref.data.formats.records import Records
from manyref.display.text import natural_order
from manyref.runtime.errors import InputError

_SAMPLE_FILE = re.compile(r"samples/.+\.json")
_LOG_FILES = ("header.json", "_journal/start.json")
_ATTACHMENT = "attachment://"
_KEPT = ("id", "epoch", "input", "target", "output", "error", "metadata", "scores")


def is_inspect_log(document: Mapping[str, Any]) -> bool:
    """Whether a JSON document is a whole Inspect log."""
    return isinstance(document.get("eval"), dict) and ("samples" in document or "plan" in document)


def zipped_log(content: Content) -> Records | None:
    """The samples of an .eval file, or None for a zip file of another kind."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:  # newer logs are compressed with Zstandard
        from backports.zstd import ZstdError, zipfile

    try:
        archive = zipfile.ZipFile(io.BytesIO(content.read()))
        names = dict.fromkeys(archive.namelist())  # a sample that was tried again is there twice
        files = list(filter(_SAMPLE_FILE.fullmatch, names))
        if not files and names.keys().isdisjoint(_LOG_FILES):
            return None
        content.check_size(sum(part.file_size for part in archive.filelist), content.size)
        return sample_records(content.name, (json.loads(archive.read(name)) for name in files))
    except InputError:
        raise
    except (zipfile.BadZipFile, ZstdError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(
            f"{content.name} is damaged or of another format ({error}). Export it again."
        ) from None


def sample_records(name: str, samples: Iterable[Any]) -> Records:
    """The samples in the order of their ids and epochs, which is not the order they finish in."""
    try:
        rows = [
            {key: _resolved(sample[key], sample) for key in _KEPT if key in sample}
            for sample in samples
        ]
        rows.sort(key=lambda row: natural_order(f"{row['id']} {row['epoch']}"))
    except (TypeError, KeyError, AttributeError):
        raise InputError(f"{name}: a sample has no id or no epoch. Export the log again.") from None
    if not rows:
        raise InputError(f"{name} is an Inspect log with no samples. Run it with --log-samples.")
    return Records(name, "an Inspect log", list(enumerate(rows, 1)), "sample")


def _resolved(value: Any, sample: Mapping[str, Any]) -> Any:
    """A value in which each reference to one of the sample's attachments is replaced by its text."""
    if isinstance(value, dict):
        return {key: _resolved(item, sample) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, sample) for item in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return sample.get("attachments", {}).get(value.removeprefix(_ATTACHMENT), value)
    return value
