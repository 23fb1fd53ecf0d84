"""What the fitting scripts share: where they keep their work, and how they run the models."""

import os
import pickle
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import numpy as np

from manyref.models.hardware import Hardware
from manyref.quality.reader import Reader
from manyref.similarity.base import Run

WORK = Path(os.environ.get("MANYREF_FITTING", "build/fitting"))
PRECISION = "int8"  # what the recommended metrics use on most processors


def prepared(language: str) -> Reader:
    reader = Reader()
    reader.prepare(Run([], lang=language, hardware=Hardware(precision=PRECISION)))
    return reader


def remembered(name: str, keys: Sequence[Hashable], compute: Callable) -> np.ndarray:
    """A row per key, computed once and kept on disk as it goes, so that a run can be resumed."""
    WORK.mkdir(parents=True, exist_ok=True)
    known = {}
    with (WORK / f"{name}.pickle").open("a+b") as file:
        file.seek(0)
        while file.peek(1):
            known |= pickle.load(file)
        new = sorted(set(keys) - known.keys(), key=lambda key: (len(str(key)), key))
        for start in range(0, len(new), 800):
            some = new[start : start + 800]
            rows = dict(zip(some, np.asarray(compute(some), dtype=np.float32), strict=True))
            pickle.dump(rows, file)
            known |= rows
    return np.array([known[key] for key in keys])
