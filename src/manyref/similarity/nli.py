"""Entailment, sentence by sentence: is each thing that the output says supported?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy.special import softmax

from manyref.models.loading.tokenizer import Ids, split_windows
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Run, Texts
from manyref.similarity.neural import Neural
from manyref.stats.types import Floats, Ints
from manyref.text.sentences import split_sentences

if TYPE_CHECKING:
    from manyref.models.encoders.classifier import Classifier


@dataclass(kw_only=True, eq=False)
class Entailment(Neural):
    """The probability that what an output says follows from a reference or the source, from 0 to 1."""

    cost = "DeBERTa-v3-base-mnli-fever-anli, 370 MB; a pass per pair"
    english = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    multilingual = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"

    sentences: Literal["mean", "min", "whole"] = option(
        "mean",
        "how the scores of the output's sentences combine; whole reads the output as one claim",
    )
    window: int = option(400, "the most tokens of the reference or source read at once", 8, 100_000)
    narrow: int = option(
        100, "read a longer text in windows of this size too; 0 turns that off", 0, 100_000
    )

    def prepare(self, run: Run) -> None:
        """Find which of the model's labels mean entailment and contradiction."""
        super().prepare(run)
        labels = {
            int(n): str(label).lower()
            for n, label in self.checkpoint.config.get("id2label", {}).items()
        }
        self._entails, self._contradicts = (
            [n for n, label in labels.items() if label.startswith(stem)]
            for stem in ("entail", "contradict")
        )
        if not self._entails:
            raise InputError(
                f"{self.model} has no label named entailment. Choose a model trained for NLI."
            )

    @property
    def classifier(self) -> "Classifier":
        """The network, which is loaded at its first use."""
        from manyref.models.encoders.classifier import load_classifier

        return load_classifier(self.models, self.checkpoint, self.hardware.resolved())

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Return the chance that each `right` text entails its `left` text."""
        scores = self.relations(texts, left, right)[:, 0]
        if 0 < self.narrow < self.window and self.long == "windows":
            # Wide windows catch support that is spread out, and narrow ones are harder to fool.
            ids = texts.encoded(
                (self, "ids"), right, lambda new: self.tokenize([t.strip() for t in new])
            )
            if (long := np.array(list(map(len, ids))) > self.narrow).any():
                scores[long] += self.relations(texts, left[long], right[long], self.narrow)[:, 0]
                scores[long] /= 2
        return scores

    def relations(self, texts: Texts, left: Ints, right: Ints, window: int | None = None) -> Floats:
        """Return the chances that `right` entails and contradicts `left`, (pairs, 2).

        Each claim in `left` is judged by the window of `right` that supports it best.
        """
        classifier = self.classifier
        premise_room = min(window or self.window, classifier.room * 4 // 5)
        claims = texts.encoded(
            (self, "claims", window),
            left,
            lambda new: self._claims(new, classifier.room - premise_room),
        )
        premises = texts.encoded(
            (self, "premises", window), right, lambda new: self._premises(new, premise_room)
        )
        wanted = [(p, c) for cs, ps in zip(claims, premises, strict=True) for c in cs for p in ps]
        distinct = {pair: n for n, pair in enumerate(dict.fromkeys(wanted))}
        chances = softmax(classifier.logits(list(distinct)), axis=1)
        table = np.stack(
            [chances[:, labels].sum(axis=1) for labels in (self._entails, self._contradicts)],
            axis=1,
        )
        table = table[[distinct[pair] for pair in wanted]]
        if len(wanted) == len(left):
            return table
        results, start = np.empty((len(left), 2)), 0
        for n, (cs, ps) in enumerate(zip(claims, premises, strict=True)):
            grid = table[start : start + len(cs) * len(ps)].reshape(len(cs), len(ps), 2)
            best = grid[np.arange(len(cs)), grid[:, :, 0].argmax(axis=1)]
            results[n] = best[best[:, 0].argmin()] if self.sentences == "min" else best.mean(axis=0)
            start += len(cs) * len(ps)
        return results

    def _claims(self, texts: Sequence[str], room: int) -> list[list[Ids]]:
        split = [[t.strip()] if self.sentences == "whole" else split_sentences(t) for t in texts]
        encoded = iter(self.tokenize([sentence for sentences in split for sentence in sentences]))
        return [
            [
                tuple(part)
                for _ in sentences
                for part in split_windows(next(encoded), room, self.long)
            ]
            for sentences in split
        ]

    def _premises(self, texts: Sequence[str], room: int) -> list[list[Ids]]:
        whole = self.tokenize([text.strip() for text in texts])
        return [
            [tuple(ids[:room])]
            if len(ids) <= room or self.long == "truncate"
            else self._windows(text, room)
            for text, ids in zip(texts, whole, strict=True)
        ]

    def _windows(self, text: str, room: int) -> list[Ids]:
        """Cut a text into runs of whole sentences, which overlap by one sentence."""
        encoded = self.tokenize([" " + sentence for sentence in split_sentences(text)])
        windows: list[Ids] = [()]
        last: Ids = ()
        for sentence in (
            tuple(part) for ids in encoded for part in split_windows(ids, room, "windows")
        ):
            if len(windows[-1]) + len(sentence) > room:
                windows.append(last if len(last) + len(sentence) <= room else ())
            windows[-1] += sentence
            last = sentence
        return windows


def recommended_entailment(model: str | None, run: Run) -> Entailment | None:
    """Prepare the model that a recommended metric's `nli=` names. For nli=none, return None."""
    if (model or "").lower() == "none":
        return None
    entailment = Entailment(model=model, sentences="whole", quick=True)
    entailment.prepare(run)
    return entailment
