"""Applying a model's generation settings, such as a least length, as transformers does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from manyref.stats.types import Ints

# Settings that `Rules` leaves to transformers' `generate`: in any model, and after a prompt.
_RARE = ("sequence_bias", "encoder_no_repeat_ngram_size", "exponential_decay_length_penalty")
_RARE_AFTER_A_PROMPT = ("min_length", "forced_bos_token_id", "no_repeat_ngram_size")


def end_tokens(config: Any) -> list[int]:
    """The tokens that end a sequence."""
    return _listed(config.eos_token_id)


class Rules:
    """The rules for one batch, whose sequences get at most `steps` new tokens.

    `prompts` are the sources of a decoder-only model, which count as part of its sequences.
    """

    def __init__(self, config: Any, steps: int, prompts: Sequence[Sequence[int]] | None) -> None:
        self._config, self.steps, self.ends = config, steps, end_tokens(config)
        self.length_penalty: float = 1.0 if config.length_penalty is None else config.length_penalty
        self.early_stopping: bool | str = config.early_stopping or False
        self._fewest = config.min_new_tokens or (config.min_length or 0) - 1
        self._prompts = prompts
        self._processors: list[Any] = []
        if (penalty := config.repetition_penalty) not in (None, 1):
            self._processors.append(transformers.RepetitionPenaltyLogitsProcessor(float(penalty)))
        # As in transformers, an end token cannot be barred.
        ends = [[token] for token in self.ends]
        if barred := [ids for ids in config.bad_words_ids or () if ids not in ends]:
            self._processors.append(transformers.NoBadWordsLogitsProcessor(barred))

    @staticmethod
    def cover(config: Any, decoder_only: bool) -> bool:
        """Whether this class can apply all of a model's settings."""
        rare = _RARE + _RARE_AFTER_A_PROMPT if decoder_only else _RARE
        has_rare = any(getattr(config, name) for name in rare)
        return not has_rare and config.encoder_repetition_penalty in (None, 1)

    def openings(self, sources: int) -> Ints:
        """How each sequence starts, (sources, tokens). The decoder reads the last token first."""
        if self._prompts is None:
            start = _listed(self._config.decoder_start_token_id, self._config.bos_token_id)[0]
            return np.full((sources, 1), start)
        if not self._processors:
            return np.array([ids[-1:] for ids in self._prompts])
        width = max(map(len, self._prompts))  # repeating the first token adds none that it lacks
        return np.array([[*[ids[0]] * (width - len(ids)), *ids] for ids in self._prompts])

    def apply(self, scores: Tensor, history: Ints, step: int) -> Tensor:
        """Apply the rules to the scores, (rows, vocabulary), of new token number `step`, from 1.

        `history` holds each row's opening and its tokens so far. The scores may be overwritten.
        """
        config, length = self._config, history.shape[1]
        for processor in self._processors:
            scores = processor(torch.from_numpy(history).to(scores.device), scores)
        if (size := config.no_repeat_ngram_size) and length >= size:  # faster than the library's
            grams = np.lib.stride_tricks.sliding_window_view(history, size, axis=1)
            rows, at = np.nonzero(
                (grams[:, :, :-1] == history[:, None, length - size + 1 :]).all(axis=2)
            )
            scores[torch.from_numpy(rows), torch.from_numpy(grams[rows, at, -1])] = -torch.inf
        if step <= self._fewest:
            scores[:, self.ends] = -torch.inf
        first = _listed(config.forced_bos_token_id)
        last = _listed(config.forced_eos_token_id) if step == self.steps else []
        if forced := last or (first if step == 1 else []):
            scores.fill_(-torch.inf)[:, forced] = 0
        suppressed = _listed(config.suppress_tokens)
        if step == 1 + len(first):
            suppressed += _listed(config.begin_suppress_tokens)
        if suppressed:
            scores[:, suppressed] = -torch.inf
        return scores.log_softmax(1) if config.renormalize_logits else scores


def _listed(*choices: int | Sequence[int] | None) -> list[int]:
    """Return the first of these settings that is not None, as a list of tokens."""
    return next((np.ravel(choice).tolist() for choice in choices if choice is not None), [])
