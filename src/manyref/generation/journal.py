"""Saving a run's outputs to a file as they arrive, so that a killed run can resume."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from manyref.models.generators.strategy import Output
from manyref.runtime.errors import InputError
from manyref.runtime.files import write_text

_HEADER = '{"manyref_journal": 1}'


class Journal:
    """The outputs so far, under keys that stand for everything they depend on.

    Without a path, they are kept only in memory.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._outputs: dict[str, list[Output]] = {}
        lines = path.read_bytes().splitlines() if path and path.exists() else []
        if lines and lines[0] != _HEADER.encode():
            raise InputError(
                f"{path} is in the way of the file that lets this run resume. Move it."
            )
        for line in lines[1:]:
            with suppress(ValueError):  # a line that a killed run left unfinished
                key, outputs = json.loads(line)
                self._outputs.setdefault(key, []).extend(Output(*output) for output in outputs)

    def __getitem__(self, key: str) -> list[Output]:
        return self._outputs.get(key, [])

    def add(self, key: str, outputs: Sequence[Output]) -> None:
        """Keep some more outputs. Once this method returns, killing the process cannot lose them."""
        self._outputs.setdefault(key, []).extend(outputs)
        if self._path is None:
            return
        if not self._path.exists() or not self._path.stat().st_size:
            write_text(self._path, _HEADER)
        with self._path.open("a", encoding="ascii") as file:
            # The line break comes first, so that this never continues an unfinished line.
            file.write("\n" + json.dumps([key, outputs]))

    def finish(self, used: Collection[str]) -> int:
        """Drop the outputs of the `used` keys, which are now saved elsewhere, and count those that remain."""
        others = {key: outputs for key, outputs in self._outputs.items() if key not in used}
        if self._path and others:
            write_text(self._path, "\n".join([_HEADER, *map(json.dumps, others.items())]))
        elif self._path:
            self._path.unlink(missing_ok=True)
        return sum(map(len, others.values()))
