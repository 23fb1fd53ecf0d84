"""BARTScore (Yuan, Neubig and Liu 2021), and Prism (Thompson and Post 2020) on the same code."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from manyref.models.loading.hub import file_digest
from manyref.models.loading.languages import choose_tag, frames, language_tags
from manyref.models.loading.tokenizer import split_windows
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Run, Texts
from manyref.similarity.neural import Neural, fingerprint, inverse_document_frequency, shares
from manyref.similarity.prompts import Side, apply_prompt, load_prompts, prompts_digest
from manyref.stats.types import Floats, Ints
from manyref.text.language import STOP_WORDS, detect_language

if TYPE_CHECKING:
    from manyref.models.generators.seq2seq import Seq2Seq

_AT_A_TIME = 20_000  # prompted pairs whose tokens are held at once


class Scored(NamedTuple):
    """A target's tokens, and the log-probability of each."""

    ids: Ints
    log_probs: Floats


@dataclass(kw_only=True, eq=False)
class BartScore(Neural):
    """The mean log-probability of one text's tokens given the other, up to 0."""

    cost = "bart-large-cnn, 1.6 GB"
    english = "facebook/bart-large-cnn"
    multilingual = "facebook/mbart-large-50"
    ceiling: float = 0.0
    bounded: bool = False

    direction: Literal["f", "precision", "recall", "faithfulness"] = option(
        "f",
        "precision is reference to output, recall the reverse, f their mean, "
        "and faithfulness source to output",
    )
    weights: Literal["uniform", "idf", "nostop"] = option("uniform", "how tokens are weighted")
    prompt: str | None = option(None, "a phrase such as In short")
    prompts: str | None = option(None, "an ensemble: builtin, or a file with a prompt a line")
    side: Side | None = option(None, "where a prompt goes; the decoder by default")
    state: str | None = option(None, "a fine-tuned state dict for the model, such as bart.pth")
    tag: str | None = option(None, "a multilingual model's tag for the outputs' language")
    source_tag: str | None = option(None, "its tag for the source's language, in faithfulness")

    def __post_init__(self) -> None:
        self.symmetric = self.direction == "f"
        self.against = "source" if self.direction == "faithfulness" else "references"
        if self.prompt and self.prompts:
            raise InputError("give prompt or prompts, not both.")
        if self.side and not (self.prompt or self.prompts):
            raise InputError("side says where a prompt goes. Add prompt= or prompts=.")
        if self.source_tag and self.against != "source":
            raise InputError("source_tag needs direction=faithfulness.")
        if self.state and not Path(self.state).expanduser().is_file():
            raise InputError(f"there is no file {self.state}.")
        self._prompts = (
            load_prompts(self.prompts, self.against) if self.prompts else [self.prompt or ""]
        )
        self.side = self.side or ("decoder" if any(self._prompts) else None)

    def prepare(self, run: Run) -> None:
        """Choose language tags, fit token weights, and set the floor to a uniform guess."""
        from manyref.models.generators.seq2seq import check_seq2seq

        if self.weights == "nostop" and run.language != "en":
            raise InputError("the stop words are English. Use weights=idf for other languages.")
        super().prepare(run)
        check_seq2seq(self.checkpoint)
        size = max(self.checkpoint.config.get("vocab_size", 0), len(self.tokenizer.inner))
        self.floor = -math.log(self.checkpoint.config.get("vocab_size", size))
        path = Path(self.state).expanduser().resolve() if self.state else None
        self._state = (path, file_digest(path)) if path else None
        if tags := language_tags(self.tokenizer):
            self.tag = choose_tag(tags, self.tag or run.language)
            if self.against == "source":
                sources = (example.source or "" for example in run.systems[0])
                self.source_tag = choose_tag(tags, self.source_tag or detect_language(sources))
        elif self.tag or self.source_tag:
            raise InputError(f"{self.model} has no language tags. Drop tag and source_tag.")
        if self.weights == "idf":
            before, after = frames(self.tokenizer, self.tag, self.tag)[1]
            framed = (before + ids + after for ids in self.tokenize(run.documents, target=True))
            self._rarity = inverse_document_frequency(framed, size)

    def settings(self) -> dict[str, Any]:
        """Files and fitted weights are named by their contents."""
        settings = super().settings()
        if self.prompts:
            settings["prompts"] = prompts_digest(self._prompts)
        if self._state:
            settings["state"] = self._state[1][:12]
        return settings | ({"idf": fingerprint(self._rarity)} if self.weights == "idf" else {})

    def to_unit(self, scores: Floats) -> Floats:
        """The geometric mean of the tokens' probabilities."""
        return np.exp(scores)

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """The mean over directions and prompts."""
        ways = {"recall": [(left, right)], "f": [(right, left), (left, right)]}
        directed = ways.get(self.direction, [(right, left)])
        keys = np.concatenate([given * len(texts) + target for given, target in directed])
        keys, back = np.unique(keys, return_inverse=True)
        scores = np.empty(len(keys))
        step = max(1, _AT_A_TIME // len(self._prompts))
        for start in range(0, len(keys), step):
            pairs = [divmod(key, len(texts)) for key in keys[start : start + step].tolist()]
            prompted = [
                apply_prompt(texts[a], texts[b], p, self.side)
                for (a, b), p in product(pairs, self._prompts)
            ]
            means = [self._mean(scored) for scored in self._scored(prompted, texts)]
            scores[start : start + step] = np.reshape(means, (len(pairs), -1)).mean(axis=1)
        return np.asarray(scores[back].reshape(len(directed), -1).mean(axis=0))

    def explain(self, pairs: Sequence[tuple[str, str]]) -> list[list[tuple[str, float, float]]]:
        """For each (given, target): every target token's text, log-probability and weight."""
        if len(self._prompts) > 1:
            raise InputError("an ensemble has no one list of tokens. Give a single prompt=.")
        prompted = [apply_prompt(*pair, self._prompts[0], self.side) for pair in pairs]
        return [
            list(
                zip(
                    self.tokenizer.pieces(ids.tolist()),
                    values.tolist(),
                    self._shares(ids).tolist(),
                    strict=True,
                )
            )
            for ids, values in self._scored(prompted, Texts())
        ]

    @property
    def _network(self) -> "Seq2Seq":
        from manyref.models.generators.seq2seq import load_generator

        return load_generator(self.models, self.checkpoint, self.hardware.resolved(), self._state)

    def _scored(self, pairs: list[tuple[str, str]], texts: Texts) -> list[Scored]:
        """Score each target. In a long text, each token takes its best window of the given one."""
        network = self._network
        source_frame, target_frame, tags = frames(
            self.tokenizer, self.source_tag or self.tag, self.tag
        )
        key = (network, self.long, self.unknown, self.tag, self.source_tag)
        known: dict[tuple[str, str], Scored] = texts.shared(key, dict)
        new = [pair for pair in pairs if pair not in known]

        def windows(
            side: int, before: list[int], after: list[int]
        ) -> dict[str, list[tuple[int, ...]]]:
            distinct = list(dict.fromkeys(pair[side] for pair in new))
            room = network.limit - len(before) - len(after)
            split = (
                split_windows(ids, room, self.long)
                for ids in self.tokenize(distinct, target=bool(side))
            )
            return {
                t: [(*before, *w, *after) for w in parts]
                for t, parts in zip(distinct, split, strict=True)
            }

        sources, targets = windows(0, *source_frame), windows(1, *target_frame)
        wanted = [(s, t) for given, target in new for t in targets[target] for s in sources[given]]
        values = iter(network.log_probs(wanted, texts.shared((network, "states"), dict)))
        found = {}
        for given, target in new:
            best = [np.max([next(values) for _ in sources[given]], axis=0) for _ in targets[target]]
            ids, log_probs = np.concatenate(targets[target]), np.concatenate(best, dtype=np.float64)
            kept = (
                ~np.isin(ids, list(tags)) if tags else slice(None)
            )  # a tag is given, not predicted
            found[given, target] = Scored(ids[kept], log_probs[kept])
        if len(known) < _AT_A_TIME:  # for another direction or weighting of the same pairs
            known.update(found)
        return [found.get(pair) or known[pair] for pair in pairs]

    def _mean(self, scored: Scored) -> float:
        return float(scored.log_probs @ self._shares(scored.ids))

    def _shares(self, ids: Ints) -> Floats:
        weights = uniform = np.ones(len(ids))
        if self.weights == "idf":
            weights = self._rarity[ids]
        elif self.weights == "nostop":
            weights = 1.0 - _stop_words(self.tokenizer.pieces(ids.tolist()))
        return shares(weights, uniform)


def _stop_words(pieces: list[str]) -> Floats:
    """1 for each token that is a whole stop word, and not a piece of a longer word."""
    padded = ["", *pieces, ""]
    return np.array(
        [
            piece.strip().lower() in STOP_WORDS
            and not (before[-1:].isalnum() and piece[0].isalnum())
            and not after[:1].isalnum()
            for before, piece, after in zip(padded, pieces, padded[2:], strict=False)
        ],
        dtype=np.float64,
    )


@dataclass(kw_only=True, eq=False)
class Prism(BartScore):
    """The mean log-probability of a paraphrase under a multilingual translation model, up to 0."""

    cost = "m2m100_418M, 1.9 GB"
    english = multilingual = "facebook/m2m100_418M"
