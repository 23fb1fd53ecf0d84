"""Running the encoders over answers. Each distinct sentence goes through each of them once."""

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.alikeness.cues import layout_cues
from manyref.alikeness.words import Sentence, key_of, sentences_of
from manyref.stats.types import Ints

if TYPE_CHECKING:
    from manyref.models.encoders.encoder import Encoder, Memory
    from manyref.models.encoders.sentence import SentenceEncoder

Vectors = NDArray[np.float32]

ENCODER_CUES = 7  # per word
SHORT = 40  # words; the second encoder is slower, so it reads no longer answer
_SOURCE_ENDS = 5  # sentences; a request stands at one end of a long source, so those are encoded


class Encoded(NamedTuple):
    """One answer and its source, as the encoders read them.

    Each vector has a length of 1. The source's vectors are 0 if there is no source.
    """

    keys: Ints  # (distinct words,) a hash of each
    key_places: Ints  # (words,) each word's place in `keys`
    sentence_places: Ints  # (words,) each word's sentence
    layout_cues: Vectors  # (words, LAYOUT_CUES)
    encoder_cues: Vectors  # (words, ENCODER_CUES)
    words: Vectors  # (words, width)
    sentences: Vectors  # (sentences, width)
    source: Vectors  # (2, width) the mean of the source's words, and of its sentences
    paraphrases: Vectors | None  # (sentences + 1, width) by the second encoder; last the source
    source_size: int  # its number of different words


class _States(NamedTuple):
    """A sentence as the first encoder reads it."""

    words: Vectors  # (words, width)
    whole: Vectors  # (width,)
    cues: Vectors  # (words, 5) those that do not depend on the source


def encode(
    answers: Sequence[tuple[str, str | None]],
    language: str,
    encoder: "Encoder",
    second: "SentenceEncoder | None",
    memory: "Memory",
) -> list[Encoded]:
    """Encode pairs of an answer and its source."""
    parsed = {text: sentences_of(text, language) for pair in answers for text in pair if text}
    sources = {source: parsed[source] if source else [] for _, source in answers}
    source_keys = {
        source: {key_of(word) for sentence in sentences for word in sentence.words}
        for source, sentences in sources.items()
    }
    ends = {source: _ends(sentences) for source, sentences in sources.items()}
    needed = [*(parsed[text] for text, _ in answers), *ends.values()]
    distinct = {sentence.text: sentence for sentences in needed for sentence in sentences}
    states = _read(list(distinct.values()), encoder, memory)
    paraphrases = _paraphrases([(parsed[text], ends[source]) for text, source in answers], second)
    return [
        _assembled(parsed[text], source_keys[source], ends[source], states, paraphrase)
        for (text, source), paraphrase in zip(answers, paraphrases, strict=True)
    ]


def _ends(sentences: list[Sentence]) -> list[Sentence]:
    return sentences[:_SOURCE_ENDS] + sentences[_SOURCE_ENDS:][-_SOURCE_ENDS:]


def _read(sentences: list[Sentence], encoder: "Encoder", memory: "Memory") -> dict[str, _States]:
    """Run the first encoder, and return each sentence's states by its text."""
    tokenizer = encoder.tokenizer
    tokens = tokenizer.located([sentence.text for sentence in sentences])
    windows = [tokenizer.windows(ids, encoder.limit, "windows") for ids, _ in tokens]
    sequences = [window for parts in windows for window in parts]
    found: dict[int, Vectors] = {}
    for batch, states in encoder.states(sequences, memory):
        cuts = np.cumsum([len(sequences[n]) for n in batch])[:-1]
        found.update(zip(batch, np.split(states.cpu().numpy(), cuts), strict=True))
    in_order = (found[n] for n in range(len(sequences)))
    before, after = len(tokenizer.prefix), len(tokenizer.suffix)
    read = {}
    for sentence, (ids, spans), parts in zip(sentences, tokens, windows, strict=True):
        framed = [next(in_order) for _ in parts]
        inner = np.vstack([window[before : len(window) - after] for window in framed])
        whole = unit(np.vstack(framed).mean(axis=0))
        read[sentence.text] = _by_word(sentence, ids, spans, inner, whole)
    return read


def _by_word(
    sentence: Sentence, ids: list[int], spans: Ints, states: Vectors, whole: Vectors
) -> _States:
    """Turn the states of tokens, (tokens, width), into those of words."""
    starts, stops = np.array(sentence.spans).T[:, :, None]
    inside = (spans[:, 0] < stops) & (spans[:, 1] > starts)  # (words, tokens)
    counts = inside.sum(axis=1, dtype=np.float32).clip(1)
    words = inside.astype(np.float32) @ states / counts[:, None]
    strengths = np.log1p(np.linalg.norm(words, axis=1))
    rarity = np.log1p(np.where(inside, ids, 0).max(axis=1, initial=0))  # common tokens come first
    words = unit(words)
    mean = np.full(len(words), strengths.mean())
    cues = np.column_stack([rarity, np.log(counts), strengths - mean, mean, words @ whole])
    return _States(words, whole, cues.astype(np.float32))


def _paraphrases(
    answers: list[tuple[list[Sentence], list[Sentence]]], encoder: "SentenceEncoder | None"
) -> list[Vectors | None]:
    """Run the second encoder over each short answer's sentences, and then over its source."""
    wanted = {
        n: [*(sentence.text for sentence in sentences), " ".join(s.text for s in source)]
        for n, (sentences, source) in enumerate(answers)
        if sum(len(sentence.spans) for sentence in sentences) <= SHORT
    }
    if encoder is None or not wanted:
        return [None] * len(answers)
    distinct = list(dict.fromkeys(text for texts in wanted.values() for text in texts if text))
    vectors = dict(zip(distinct, unit(encoder.embed(distinct)), strict=True))
    vectors[""] = np.zeros_like(vectors[distinct[0]])  # no source
    return [
        np.stack([vectors[text] for text in wanted[n]]) if n in wanted else None
        for n in range(len(answers))
    ]


def _assembled(
    sentences: list[Sentence],
    source_keys: set[str],
    source: list[Sentence],
    states: dict[str, _States],
    paraphrases: Vectors | None,
) -> Encoded:
    own = [states[sentence.text] for sentence in sentences]
    words, wholes = np.vstack([s.words for s in own]), np.stack([s.whole for s in own])
    sentence_places = np.repeat(np.arange(len(own)), [len(s.words) for s in own])
    source_words, source_whole = np.zeros_like(words[:1]), np.zeros_like(words[0])
    if source:
        source_words = np.vstack([states[s.text].words for s in source])
        source_whole = unit(np.sum([len(s.spans) * states[s.text].whole for s in source], axis=0))
    closest_in_source = (words @ source_words.T).max(axis=1)
    on_topic = (wholes @ source_whole)[sentence_places]
    hashes = [zlib.crc32(key_of(word).encode()) for s in sentences for word in s.words]
    keys, key_places = np.unique(np.array(hashes, dtype=np.int64), return_inverse=True)
    return Encoded(
        keys,
        key_places,
        sentence_places,
        layout_cues(sentences, source_keys),
        np.column_stack([np.vstack([s.cues for s in own]), closest_in_source, on_topic]),
        words,
        wholes,
        np.stack([unit(source_words.mean(axis=0)), source_whole]),
        paraphrases,
        len(source_keys),
    )


def unit(vectors: Vectors) -> Vectors:
    """Scale vectors to a length of 1 along the last axis. A zero vector stays zero."""
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled
