"""What a model's generation_config demands of every sequence, as transformers' `generate` reads it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from manyref.stats.types import Ints


class Rules:
    """The rules for one batch of sources, given as token ids. `steps` is the most new tokens."""

    def __init__(self, config: Any, steps: int, sources: Sequence[Sequence[int]]) -> None:
        self._config, self.steps = config, steps
        self.start: int = _listed(config.decoder_start_token_id, config.bos_token_id)[0]
        self.ends = _listed(config.eos_token_id)
        self.length_penalty: float = 1.0 if config.length_penalty is None else config.length_penalty
        self.early_stopping: bool | str = config.early_stopping or False
        self._shortest = (
            config.min_new_tokens + 1 if config.min_new_tokens else config.min_length or 0
        )
        width = max(map(len, sources))  # repeating the last token adds none that a source lacks
        self._sources = np.array([[*ids, *[ids[-1]] * (width - len(ids))] for ids in sources])

    def apply(self, scores: Tensor, history: Ints, owners: Ints) -> Tensor:
        """The scores of rows that have these tokens so far, and these sources. May overwrite."""
        config, length = self._config, history.shape[1]
        for processor in self._penalties(owners, scores.device):
            scores = processor(torch.from_numpy(history).to(scores.device), scores)
        if (size := config.no_repeat_ngram_size) and length >= size:  # faster than the library's
            grams = np.lib.stride_tricks.sliding_window_view(history, size, axis=1)
            rows, at = np.nonzero(
                (grams[:, :, :-1] == history[:, None, length - size + 1 :]).all(axis=2)
            )
            scores[torch.from_numpy(rows), torch.from_numpy(grams[rows, at, -1])] = -torch.inf
        if length < self._shortest:
            scores[:, self.ends] = -torch.inf
        first = _listed(config.forced_bos_token_id)
        last = _listed(config.forced_eos_token_id) if length == self.steps else []
        if forced := last or (first if length == 1 else []):
            scores.fill_(-torch.inf)[:, forced] = 0
        if decay := config.exponential_decay_length_penalty:
            processor = transformers.ExponentialDecayLengthPenalty(decay, self.ends, 1)
            scores = processor(torch.from_numpy(history), scores)
        suppressed = _listed(config.suppress_tokens)
        if length == 1 + len(first):
            suppressed += _listed(config.begin_suppress_tokens)
        if suppressed:
            scores[:, suppressed] = -torch.inf
        return scores.log_softmax(1) if config.renormalize_logits else scores

    def _penalties(self, owners: Ints, device: torch.device) -> Iterator[Any]:
        config = self._config
        if config.sequence_bias:
            yield transformers.SequenceBiasLogitsProcessor(config.sequence_bias)
        if (penalty := config.encoder_repetition_penalty) not in (None, 1):
            sources: Any = torch.from_numpy(self._sources[owners]).to(device)
            yield transformers.EncoderRepetitionPenaltyLogitsProcessor(float(penalty), sources)
        if (penalty := config.repetition_penalty) not in (None, 1):
            yield transformers.RepetitionPenaltyLogitsProcessor(float(penalty))
        if size := config.encoder_no_repeat_ngram_size:
            sources = torch.from_numpy(self._sources[owners]).to(device)
            yield transformers.EncoderNoRepeatNGramLogitsProcessor(size, sources)
        if barred := [
            ids for ids in config.bad_words_ids or () if ids not in ([n] for n in self.ends)
        ]:
            yield transformers.NoBadWordsLogitsProcessor(barred)


def _listed(*choices: int | Sequence[int] | None) -> list[int]:
    """The first of some settings that is set, as a list of tokens."""
    return next((np.ravel(choice).tolist() for choice in choices if choice is not None), [])
