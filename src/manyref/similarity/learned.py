"""A regression cross-encoder as a similarity, which is how BLEURT checkpoints run."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import expit

from manyref.models.loading.downloads import Unlisted
from manyref.models.loading.identity import is_model
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Run, Texts
from manyref.similarity.neural import Neural
from manyref.stats.types import Floats, Ints

_PROBES = ("The ferry leaves at noon.", "Mix two eggs with flour and milk.", "qx 77 zzv", ".")


@dataclass(kw_only=True, eq=False)
class Learned(Neural):
    """How similar an output is to a reference, according to a model that was trained on ratings."""

    cost = "stsb-distilroberta-base, 330 MB; a pass per pair"
    english = "cross-encoder/stsb-distilroberta-base"
    multilingual = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

    first: Literal["reference", "output"] = option("reference", "which text the model reads first")
    activation: Literal["none", "sigmoid"] | None = option(
        None,
        "what is applied to the model's number. It is none, unless the model is a default one"
        " or its configuration names the sigmoid",
    )

    def __post_init__(self) -> None:
        self.activation = self.activation or (None if self.model else "sigmoid")
        self.bounded = self.activation == "sigmoid"

    def prepare(self, run: Run) -> None:
        """Check the model, and choose its activation and the range of its scores."""
        super().prepare(run)
        config = self.checkpoint.config
        if len(config.get("id2label", "01")) != 1:
            raise InputError(f"{self.model} is not a regression model. For entailment, use nli.")
        saved = self._saved_settings()
        self.activation = self.activation or self._saved_activation(saved)
        if self.activation == "none":
            self._measure_range(run)

    def _measure_range(self, run: Run) -> None:
        """Give raw scores a floor and a ceiling, since a blank must score no better than any text.

        A few fixed pairs show the usual range. The limits lie as far again outside it, so that
        hardly any real score has to be clipped to them.
        """
        left, right = np.indices((len(_PROBES), len(_PROBES))).reshape(2, -1)
        self.floor, self.ceiling = -np.inf, np.inf
        probed = self.probed(run, lambda: self.pairs(Texts(_PROBES), left, right))
        self._usual = low, high = math.floor(probed.min()), math.ceil(probed.max() * 10) / 10
        margin = max(1, math.ceil(high - low))
        self.floor, self.ceiling = float(low - margin), high + margin

    def to_unit(self, scores: Floats) -> Floats:
        """Raw scores go from 0 to 1 over their usual range."""
        if self.activation == "sigmoid":
            return super().to_unit(scores)
        return np.asarray(np.interp(scores, self._usual, (0, 1)))

    def _saved_settings(self) -> dict[str, Any]:
        """The settings that Sentence-Transformers saved, in config.json or in files of their own."""
        checkpoint, config = self.checkpoint, self.checkpoint.config
        oldest = {"activation_fn": config.get("sbert_ce_default_activation_function")}
        saved: dict[str, Any] = oldest | config.get("sentence_transformers", {})
        try:
            saved |= checkpoint.read_json("config_sentence_transformers.json")
            modules = checkpoint.read_json("modules.json")
        except Unlisted:
            if checkpoint.is_recent:
                raise
            return saved
        if len(modules) > 1 or saved.get("default_prompt_name"):
            raise InputError(
                f"{self.model} has further modules or a default prompt, which manyref cannot run. "
                "Choose a cross-encoder that is one transformers classifier."
            )
        return saved

    def _saved_activation(self, saved: dict[str, Any]) -> Literal["none", "sigmoid"]:
        named = (saved["activation_fn"] or "").rpartition(".")[2]
        defaults = (self.english, self.multilingual)
        if named == "Sigmoid" or any(is_model(self.checkpoint, name) for name in defaults):
            return "sigmoid"
        if named not in ("", "Identity"):
            raise InputError(
                f"{self.model} names the activation {named}, which manyref lacks. "
                "Give activation=none or activation=sigmoid."
            )
        return "none"

    def settings(self) -> dict[str, Any]:
        """The signature includes the range, because a blank output scores its lower end."""
        return super().settings() | {"range": f"{self.floor:g}..{self.ceiling:g}"}

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """A pair that is too long is cut into aligned parts, whose scores are averaged."""
        from manyref.models.encoders.classifier import load_classifier

        classifier = load_classifier(self.models, self.checkpoint, self.hardware.resolved())
        sides = (right, left) if self.first == "reference" else (left, right)
        firsts, seconds = (
            texts.encoded((self.tokenizer, self.unknown), ids, self.tokenize) for ids in sides
        )
        parts = [self._parts(a, b, classifier.room) for a, b in zip(firsts, seconds, strict=True)]
        logits = classifier.logits([pair for pairs in parts for pair in pairs])[:, 0]
        counts = np.array(list(map(len, parts)))
        scores = expit(logits) if self.activation == "sigmoid" else logits
        means = np.add.reduceat(scores, np.cumsum(counts) - counts) / counts
        return np.asarray(means.clip(self.floor, self.ceiling))

    def _parts(self, a: list[int], b: list[int], room: int) -> list[tuple[list[int], list[int]]]:
        """Pairs of at most `room` tokens. A text that fits half of it goes whole with every part."""
        if len(a) + len(b) <= room:
            return [(a, b)]
        half = room // 2
        if self.long == "truncate":  # the longer text loses tokens first
            return [(a[: max(room - len(b), half)], b[: max(room - len(a), room - half)])]
        kept = sum(len(text) for text in (a, b) if len(text) <= half)
        # Each cut may round up by a token.
        count = math.ceil((len(a) + len(b) - kept) / (room - kept - 2))

        def part(text: list[int], n: int) -> list[int]:
            if len(text) <= half:
                return text
            return text[len(text) * n // count : len(text) * (n + 1) // count]

        return [(part(a, n), part(b, n)) for n in range(count)]
