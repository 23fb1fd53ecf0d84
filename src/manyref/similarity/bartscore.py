"""BARTScore (Yuan, Neubig and Liu 2021), and Prism (Thompson and Post 2020) on the same code.

With a decoder-only model it is GPTScore (Fu et al. 2023). This file turns pairs of texts into
windows of tokens, models/generators/base.py batches those, and packed.py beside it scores a batch.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from manyref.models.loading.framing import ChatFraming, Seq2SeqFraming, choose_tag, language_tags
from manyref.models.loading.hub import file_digest
from manyref.models.loading.kinds import check_generator, is_decoder_only
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Run, Texts
from manyref.similarity.explainable import Token
from manyref.similarity.neural import Neural, fingerprint, inverse_document_frequency, shares
from manyref.similarity.prompts import Side, apply_prompt, load_prompts, prompts_digest
from manyref.stats.types import Floats, Ints
from manyref.text.language import STOP_WORDS, detect_language

if TYPE_CHECKING:
    from manyref.models.generators.base import Generator

_AT_A_TIME = 20_000  # prompted pairs whose tokens are held at once


class Scored(NamedTuple):
    """A target's tokens, and the log-probability of each."""

    ids: Ints
    log_probs: Floats


@dataclass(kw_only=True, eq=False)
class BartScore(Neural):
    """How likely a language model finds one text, given the other. Closer to 0 is better."""

    cost = "bart-large-cnn, 1.6 GB"
    english = "facebook/bart-large-cnn"
    multilingual = "facebook/mbart-large-50"
    check_model = check_generator
    ceiling: float = 0.0
    bounded: bool = False

    direction: Literal["f", "precision", "recall", "faithfulness"] = option(
        "f",
        "precision is reference to output, recall the reverse, f their mean, "
        "and faithfulness source to output",
    )
    weights: Literal["uniform", "idf", "nostop"] = option("uniform", "how tokens are weighted")
    prompt: str | None = option(None, "a phrase to put between the two texts, such as In short")
    prompts: str | None = option(
        None,
        "several prompts whose scores are averaged: builtin, or a file with one prompt per line",
    )
    side: Side | None = option(
        None, "whether a prompt goes to the encoder or, by default, to the decoder"
    )
    state: str | None = option(None, "a fine-tuned state dict for the model, such as bart.pth")
    tag: str | None = option(None, "a multilingual model's tag for the outputs' language")
    source_tag: str | None = option(
        None, "a multilingual model's tag for the source's language, which faithfulness needs"
    )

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
        """Choose the language tags and fit the tokens' weights. A blank scores as a uniform guess."""
        if self.weights == "nostop" and run.language != "en":
            raise InputError("the stop words are English. Use weights=idf for other languages.")
        super().prepare(run)
        vocabulary = self.checkpoint.config.get("vocab_size", len(self.tokenizer.inner))
        self.floor = -math.log(vocabulary)
        path = Path(self.state).expanduser().resolve() if self.state else None
        self._state = (path, file_digest(path)) if path else None
        if tags := language_tags(self.tokenizer):
            self.tag = choose_tag(tags, self.tag or run.language)
            if self.against == "source":
                self.source_tag = choose_tag(tags, self.source_tag or detect_language(run.sources))
        elif self.tag or self.source_tag:
            raise InputError(f"{self.model} has no language tags. Drop tag and source_tag.")
        if self.weights == "idf":
            framing = self._framing()
            before, after = framing.target_frame
            framed = (before + ids + after for ids in framing.target_tokens(run.documents))
            self._rarity = inverse_document_frequency(
                framed, max(vocabulary, len(self.tokenizer.inner))
            )

    def settings(self) -> dict[str, Any]:
        """Add hashes of the prompts, the state dict and the idf weights to the signature."""
        settings = super().settings()
        if self.prompts:
            settings["prompts"] = prompts_digest(self._prompts)
        if self._state:
            settings["state"] = self._state[1][:12]
        return settings | ({"idf": fingerprint(self._rarity)} if self.weights == "idf" else {})

    def to_unit(self, scores: Floats) -> Floats:
        """Turn a score into the geometric mean of the tokens' probabilities."""
        return np.exp(scores)

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Score each pair in each direction with each prompt, and take the mean."""
        directed = [(left, right) if way == "recall" else (right, left) for way in self.directions]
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

    @property
    def directions(self) -> tuple[str, ...]:
        """The directions that the score averages."""
        return ("precision", "recall") if self.direction == "f" else (self.direction,)

    @property
    def is_ensemble(self) -> bool:
        """Whether the score averages several prompts."""
        return len(self._prompts) > 1

    def explain(self, pairs: Sequence[tuple[str, str]]) -> list[list[Token]]:
        """For each given text and its target, return the target's tokens with their scores."""
        if self.is_ensemble:
            raise InputError("an ensemble has no one list of tokens. Give a single prompt=.")
        prompted = [apply_prompt(*pair, self._prompts[0], self.side) for pair in pairs]
        explained = []
        for ids, log_probs in self._scored(prompted, Texts()):
            pieces, weights = self.tokenizer.pieces(ids.tolist()), self._shares(ids)
            explained.append(list(map(Token, pieces, log_probs.tolist(), weights.tolist())))
        return explained

    def _generator(self) -> "Generator":
        from manyref.models.generators.load import load_generator

        return load_generator(self.models, self.checkpoint, self.hardware.resolved(), self._state)

    def _framing(self) -> ChatFraming | Seq2SeqFraming:
        keep_unknown = self.unknown == "keep"
        if is_decoder_only(self.checkpoint.name, self.checkpoint.config):
            return ChatFraming(self.tokenizer, keep_unknown)
        source_tag = self.source_tag or self.tag
        return Seq2SeqFraming.of(self.tokenizer, keep_unknown, source_tag, self.tag)

    def _scored(self, pairs: list[tuple[str, str]], texts: Texts) -> list[Scored]:
        """Score each target's tokens. If the given text is long, each token takes its best window."""
        generator, framing = self._generator(), self._framing()
        key = (generator, self.long, self.unknown, self.tag, self.source_tag)
        known: dict[tuple[str, str], Scored] = texts.shared(key, dict)
        new = [pair for pair in pairs if pair not in known]
        windows = framing.windows(new, generator.limit, self.long)
        wanted = [(g, t) for givens, targets in windows for t in targets for g in givens]
        values = iter(generator.log_probs(wanted, texts.shared((generator, "sources"), dict)))
        found = {}
        for pair, (givens, targets) in zip(new, windows, strict=True):
            best = [np.max([next(values) for _ in givens], axis=0) for _ in targets]
            ids, log_probs = np.concatenate(targets), np.concatenate(best, dtype=np.float64)
            predicted = ~np.isin(ids, list(framing.tags)) if framing.tags else slice(None)
            found[pair] = Scored(ids[predicted], log_probs[predicted])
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
            weights = np.where(_stop_words(self.tokenizer.pieces(ids.tolist())), 0.0, 1.0)
        return shares(weights, uniform)


def _stop_words(pieces: list[str]) -> list[bool]:
    """Whether each token is a whole stop word, and not a piece of a longer word."""
    padded = ["", *pieces, ""]
    return [
        piece.strip().lower() in STOP_WORDS
        and not (before[-1:].isalnum() and piece[0].isalnum())
        and not after[:1].isalnum()
        for before, piece, after in zip(padded, pieces, padded[2:], strict=False)
    ]


@dataclass(kw_only=True, eq=False)
class Prism(BartScore):
    """How likely a translation model finds one text as a rewording of the other. Closer to 0 is better."""

    cost = "m2m100_418M, 1.9 GB"
    english = multilingual = "facebook/m2m100_418M"
