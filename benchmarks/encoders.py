"""BERTScore and Sentence-BERT against their reference packages, and against the machine."""

from itertools import permutations, product

import torch
from sentence_transformers import SentenceTransformer

import manyref
from benchmarks.harness import race, report, scored, sets, timed
from manyref.models.acceleration.linear import PackedLinear
from manyref.models.encoders.encoder import load_encoder
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import locate
from manyref.models.store import Models
from manyref.similarity.bertscore import BertScore
from manyref.similarity.sbert import SentenceBert
from tests import oracles


def bert_score(scorer, everything=False):
    """One call per figure, with all its pairs, so that each call encodes a distinct text once."""

    def grid(pairs):
        outputs, references = map(
            list, zip(*(p for example in pairs for p in example), strict=True)
        )
        return scorer.score(outputs, references)[2].numpy().reshape(len(pairs), 3, -1)

    def run(rows):
        accuracy = grid([product(r["outputs"], r["references"]) for r in rows]).max(2).mean(1)
        if not everything:
            return [accuracy]
        among = grid([permutations(row["outputs"], 2) for row in rows])
        human = grid([permutations(row["references"], 2) for row in rows])
        return [accuracy, among.mean((1, 2)), human.max(2).mean(1), human.mean((1, 2))]

    return run


def with_references_row(rows):
    metrics = ["bertscore", "self-bertscore"]
    comparison = manyref.compare([row | {"system": "one"} for row in rows], metrics)
    return [system[metric].per_example for system in comparison.everyone for metric in metrics]


def sentence_transformers(model):
    def run(rows):
        texts = [text for row in rows for text in row["outputs"] + row["references"]]
        vectors = model.encode(texts, normalize_embeddings=True).reshape(len(rows), 6, -1)
        cosines = vectors[:, :3] @ vectors.transpose(0, 2, 1)
        return [cosines[:, :, 3:].max(2).mean(1), (cosines[:, :, :3].sum((1, 2)) - 3) / 6]

    return run


def flop_rate(rows):
    """Multiply-adds on real tokens, against the fastest large matrix product that torch has."""
    peak = 0
    for size in (1024, 2048, 3072):
        matrix = torch.randn(size, size)
        products = (PackedLinear(matrix, None), matrix.matmul)
        peak = max(peak, 2 * size**3 / min(timed(p, matrix)[0] for p in products for _ in range(9)))
    encoder = load_encoder(Models(), locate(BertScore.english), Hardware("cpu"), 17)
    texts = [" " + text for row in rows for text in row["outputs"] + row["references"]]
    sequences = [
        encoder.tokenizer.windows(ids, 512, "truncate")[0]
        for ids in encoder.tokenizer.encode(texts)
    ]
    useful = 17 * sum(24 * 1024**2 * len(s) + 4 * 1024 * len(s) ** 2 for s in sequences)
    rate = useful / timed(lambda: list(encoder.states(sequences)))[0]
    figures = f"{rate / peak:7.0%}  (target 80%): {rate / 1e9:.0f} of {peak / 1e9:.0f} GFLOPS"
    return report("roberta-large's useful rate / a large fp32 matmul", figures, rate / peak >= 0.8)


def run():
    rows = [row for row in sets(3, 695) if len(row["outputs"]) == len(row["references"]) == 3]
    scorer = oracles.bert_scorer(BertScore.english, 17)
    yield race(
        "bertscore, 3 x 3 / bert-score",
        scored("bertscore"),
        bert_score(scorer),
        rows[:122],
        2,
        1e-4,
    )
    int8 = scored("bertscore", precision="int8")
    yield race("the same in int8 / bert-score", int8, bert_score(scorer), rows[380:502], 2, 5e-3)
    name = "with self-bertscore and the references' own / bert-score"
    yield race(name, with_references_row, bert_score(scorer, True), rows[122:214], 4, 1e-4)
    peer = sentence_transformers(SentenceTransformer(SentenceBert.english))
    yield race(
        "sbert, self-sbert / sentence-transformers",
        scored("sbert", "self-sbert"),
        peer,
        rows,
        1.5,
        1e-4,
    )
    yield flop_rate(rows[300:380])
