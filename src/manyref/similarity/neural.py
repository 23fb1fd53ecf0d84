"""What the similarities that run a model share: choosing it, finding it, and idf weights."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from manyref.models.loading.downloads import Check
from manyref.models.loading.hub import Checkpoint, locate
from manyref.models.loading.tokenizer import Long, Tokenizer
from manyref.runtime.options import option
from manyref.runtime.parallel import run_jobs
from manyref.similarity.base import Run, Similarity
from manyref.stats.types import Floats

_T = TypeVar("_T")


@dataclass(kw_only=True, eq=False)
class Neural(Similarity):
    """A similarity that runs a hub model or a local one."""

    costly = True
    english: ClassVar[str]
    multilingual: ClassVar[str]
    check_model: ClassVar[Check | None] = None  # refuses a model before its weights are fetched

    quick: bool = False  # whether it serves a recommended metric, and runs in that one's precision

    model: str | None = option(None, "a hub name (name@revision pins it) or a folder")
    long: Long = option(
        "windows",
        "whether a text that is too long for the model is read in windows, or cut as other "
        "tools cut it",
    )
    unknown: Literal["spell", "keep"] = option(
        "spell", "spell out characters outside the vocabulary, or keep the unknown token"
    )

    def prepare(self, run: Run) -> None:
        """Choose the model and find its files. Its weights are loaded at their first use."""
        self.model = self.model or (self.english if run.language == "en" else self.multilingual)
        self.checkpoint: Checkpoint = locate(self.model, type(self).check_model)
        self.hardware = run.quick_hardware if self.quick else run.hardware
        self.models = run.models

    def settings(self) -> dict[str, Any]:
        """Name the options, the model's revision and the precision, for the signature."""
        extra = {"revision": self.checkpoint.revision[:12], "precision": self.hardware.precision}
        return super().settings() | extra

    @property
    def tokenizer(self) -> Tokenizer:
        """The model's tokeniser."""
        from manyref.models.loading.networks import load_tokenizer

        return load_tokenizer(self.models, self.checkpoint)

    def probed(self, run: Run, work: Callable[[], _T]) -> _T:
        """Run the model during `prepare`. On a cluster a worker does it, so the driver loads nothing."""
        (result,) = run_jobs([work], True, run.ray, self.hardware.device)
        return result

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's token ids, without the control tokens that frame it."""
        return self.tokenizer.encode(texts, self.unknown == "keep")


def inverse_document_frequency(documents: Iterable[Iterable[int]], vocabulary: int) -> Floats:
    """Return log((documents + 1) / (documents with the token + 1)) for each token id."""
    counts, total = np.zeros(vocabulary), 0
    for ids in documents:
        counts[list(set(ids))] += 1
        total += 1
    return np.log((total + 1) / (counts + 1))


def shares(weights: Floats, fallback: Floats) -> Floats:
    """Scale weights to sum to 1. If all are 0, use `fallback`, and if that is too, equal weights."""
    chosen = next((w for w in (weights, fallback) if w.any()), np.ones(len(weights)))
    result: Floats = chosen / chosen.sum()
    return result


def fingerprint(values: Floats) -> str:
    """Return a short hash of some fitted values, for the signature."""
    return hashlib.sha256(values.round(9).tobytes()).hexdigest()[:12]
