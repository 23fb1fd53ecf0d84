"""The other networks and entry points, and long texts, each beside the library that users would call."""

import functools
from itertools import product

import numpy as np
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer

import manyref
from benchmarks.encoders import bert_score
from benchmarks.generation import generated, library
from benchmarks.harness import race, scored, sets
from manyref.similarity.bertscore import BertScore
from manyref.similarity.learned import Learned
from manyref.similarity.nli import Entailment
from manyref.similarity.sbert import SentenceBert
from tests import oracles, shared

T5 = "google/flan-t5-small"


def best_reference(score):
    """`score` takes lists of references and outputs. Every row has three of each."""

    def run(rows):
        pairs = [pair for row in rows for pair in product(row["references"], row["outputs"])]
        return [np.reshape(score(*zip(*pairs, strict=True)), (-1, 3, 3)).max(1).mean(1)]

    return run


def cross_encoders(rows):
    learned, nli = (
        CrossEncoder(Learned.english),
        CrossEncoder(Entailment.english, model_kwargs={"dtype": "float32"}),
    )
    peer = best_reference(lambda *sides: learned.predict(list(zip(*sides, strict=True))))
    yield race("learned / CrossEncoder", scored("learned"), peer, rows[:62], 2, 1e-4)
    peer = best_reference(
        lambda *sides: nli.predict(list(zip(*sides, strict=True)), apply_softmax=True)[:, 0]
    )
    yield race("nli / CrossEncoder", scored("nli:sentences=whole"), peer, rows[:32], 2, 1e-4)


def other_texts():
    articles = list(dict.fromkeys(row["source"] for row in shared.rows("judged/qags_xsum")))

    def grouped(texts, count):
        return [
            {"outputs": texts[n : n + 3], "references": texts[n + 3 : n + 6]}
            for n in range(0, 6 * count, 6)
        ]

    peer = bert_score(oracles.bert_scorer(BertScore.english, 17))
    yield race(
        "bertscore, articles / bert-score",
        scored("bertscore:long=truncate"),
        peer,
        grouped(articles, 3),
        2,
        1e-4,
        warm=grouped(list("abcdef"), 1),
    )
    texts = list(
        dict.fromkeys(
            manyref.Example(source=r["source"]).source for r in shared.rows("judged/wmt19_kk-en")
        )
    )
    peer = bert_score(oracles.bert_scorer(BertScore.multilingual, 9))
    yield race(
        "bertscore, Kazakh / bert-score",
        scored("bertscore:unknown=keep"),
        peer,
        grouped(texts, 20),
        2,
        1e-4,
    )


def embeddings():
    model = SentenceTransformer(SentenceBert.english)

    def peer(rows):
        values = []
        for row in rows:
            vectors = model.encode(row["outputs"], normalize_embeddings=True).astype(float)
            shares = np.linalg.eigvalsh(vectors.T @ vectors / len(vectors)).clip(1e-300)
            values.append(np.exp(-(shares * np.log(shares)).sum()))
        return [values]

    yield race(
        "vendi-sbert, 2,000 outputs / sentence-transformers",
        scored("vendi-sbert"),
        peer,
        sets(2000, 3),
        2,
        0.01,
        warm=sets(3, 2),
    )

    def calls(rows):
        return [
            manyref.score(r["outputs"][:1], r["references"][:1], metrics="sbert")["sbert"].value
            for r in rows
        ]

    def encodes(rows):
        pairs = (
            model.encode([r["outputs"][0], r["references"][0]], normalize_embeddings=True)
            for r in rows
        )
        return [a @ b for a, b in pairs]

    yield race(
        "sbert, a call for each pair / sentence-transformers", calls, encodes, sets(3, 302), 1, 1e-4
    )


def t5(rows):
    plain = oracles.PlainBartScore(T5)
    ours = scored(f"bartscore:model={T5},direction=precision,unknown=keep")
    yield race(
        "bartscore, T5 / a padded pass for every four pairs",
        ours,
        best_reference(plain),
        rows[:62],
        2,
        1e-4,
    )
    sources = [f"Why is this wrong? {row['source']}" for row in rows[:98]]
    peer = functools.partial(library, plain.model, plain.tokenizer)
    beam, beams = (
        functools.partial(generated, T5, 3, "beam"),
        functools.partial(peer, {"num_beams": 3, "num_return_sequences": 3}),
    )
    assert beam(sources[:8]) == beams(sources[:8])
    yield race("beam search, T5 / generate", beam, beams, sources, 2, None)
    sampling = {"do_sample": True, "top_k": 0, "top_p": 0.9, "num_return_sequences": 100}
    yield race(
        "100 samples per source, T5 / generate",
        functools.partial(generated, T5, 100, "nucleus"),
        functools.partial(peer, sampling),
        sources[:1],
        2,
        None,
        1,
        [],
    )


def run():
    transformers.logging.disable_progress_bar()
    rows = [row for row in sets(3, 695) if len(row["outputs"]) == len(row["references"]) == 3]
    for part in (cross_encoders(rows), other_texts(), embeddings(), t5(rows)):
        yield from part
