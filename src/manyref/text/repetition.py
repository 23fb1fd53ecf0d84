"""Detecting text that goes round in a loop."""

import numpy as np

from manyref.stats.types import Hashes
from manyref.text.tokens import tokenize

_LONGEST_PERIOD = 60  # in words. A longer loop is caught by its repeated phrases
_LEAST_LOOPED = 3  # the fewest repeated words that make a loop
_PHRASE = 4  # the number of words in a phrase
# Freshness falls from 1 to 0 between these two shares of looped words, or of repeated phrases.
_LOOPED = (0.05, 0.35)
_REPEATED = (0.45, 0.8)


def freshness(text: str) -> float:
    """A score from 1, for a text that does not repeat itself, to 0 for one that mostly does."""
    tokens = tokenize([text], "alphanumeric", lowercase=True)
    if len(tokens.hashes) <= _LEAST_LOOPED:
        return 1.0
    # A loop may count its turns, and a table may be full of zeros, so numbers are passed over.
    numbers = [word.isdigit() for word in tokens.words(np.arange(len(tokens.hashes)))]
    looped = _looped_words(tokens.hashes[np.logical_not(numbers)]) / len(numbers)
    repeated = _repeated_phrases(tokens.hashes) / len(numbers)
    return float(min(np.interp(looped, _LOOPED, (1, 0)), np.interp(repeated, _REPEATED, (1, 0))))


def _looped_words(words: Hashes) -> int:
    """Count the words that repeat a passage which comes at least three times in a row."""
    looped = np.zeros(len(words), dtype=np.bool_)
    for period in range(1, min(_LONGEST_PERIOD, len(words) // 3) + 1):
        again, least = words[period:] == words[:-period], max(2 * period, _LEAST_LOOPED)
        if np.count_nonzero(again) >= least:
            runs = np.flatnonzero(np.diff(again, prepend=False, append=False)).reshape(-1, 2)
            for start, stop in runs[runs[:, 1] - runs[:, 0] >= least]:
                looped[start + period : stop + period] = True
    return int(np.count_nonzero(looped))


def _repeated_phrases(words: Hashes) -> int:
    """Count the phrases of a few words that have occurred earlier in the text."""
    phrases = np.lib.stride_tricks.sliding_window_view(words, _PHRASE)
    return len(phrases) - len(set(map(tuple, phrases.tolist())))
