"""The n-gram metrics against sacrebleu, fastchrf, rouge-score and NLTK."""

import subprocess
import sys

import numpy as np
from fastchrf import pairwise_chrf
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU

from benchmarks.harness import race, report, scored, sets, timed
from tests import oracles, shared


def looped(make_pair, with_self=True):
    def run(rows):
        pair = make_pair()
        values = [[oracles.accuracy(pair, row["outputs"], row["references"]) for row in rows]]
        return values + [
            [oracles.self_similarity(pair, r["outputs"]) for r in rows] for _ in range(with_self)
        ]

    return run


def sacrebleu_pair():
    bleu = BLEU(effective_order=True)
    return lambda output, reference: bleu.sentence_score(output, [reference]).score


def fastchrf(rows):
    outputs, references = [row["outputs"] for row in rows], [row["references"] for row in rows]
    against, among = (
        np.array(pairwise_chrf(outputs, references)),
        np.array(pairwise_chrf(outputs, outputs)),
    )
    size = among.shape[1]
    return [
        against.max(2).mean(1),
        (among.sum((1, 2)) - among.trace(0, 1, 2)) / (size * (size - 1)),
    ]


def rouge_score(kinds, stem):
    def run(rows):
        scorer = RougeScorer(kinds, use_stemmer=stem)
        best = [[scorer.score_multi(row["references"], o) for o in row["outputs"]] for row in rows]
        return [[np.mean([s[kind].fmeasure for s in scores]) for scores in best] for kind in kinds]

    return run


def start_up():
    command = [sys.executable, "-m", "manyref", "score", "examples/everyday.jsonl"]
    command += [f"-m{name}" for name in ("bleu", "self-bleu", "chrf", "rougeL", "distinct-2")]
    runs = [
        timed(lambda: subprocess.run(command, check=True, capture_output=True))[0] for _ in range(6)
    ]
    seconds = np.median(runs[1:])
    return report(
        "a small n-gram run, start-up included", f"{seconds:7.2f} s (target 1 s)", seconds < 1
    )


def run():
    warm = sets(3, 2)
    for size, count, target in ((3, 695, 10), (10, 600, 30), (450, 3, 500)):
        name = f"bleu, self-bleu, {size} outputs / sacrebleu"
        yield race(
            name,
            scored("bleu", "self-bleu"),
            looped(sacrebleu_pair),
            sets(size, count),
            target,
            1e-6,
            warm=warm,
        )
    for size, count in ((10, 1500), (450, 6)):
        name = f"chrf, self-chrf, {size} outputs / fastchrf"
        yield race(
            name, scored("chrf", "self-chrf"), fastchrf, sets(size, count), 2, 1e-6, warm=warm
        )
    sentences = [r for r in sets(3, 695) if "".join(r["outputs"] + r["references"]).isascii()]
    summaries = [
        r
        for r in shared.rows("judged/summeval")
        if "".join(r["outputs"] + r["references"]).isascii()
    ]
    kinds = ["rouge1", "rouge2", "rougeL"]
    for label, rows, stem in (
        ("sentences", sentences, False),
        ("stemmed summaries", summaries[::4], True),
    ):
        ours = scored(*(f"{kind}:stem={stem}" for kind in kinds))
        yield race(
            f"rouge1, 2, L, {label} / rouge-score", ours, rouge_score(kinds, stem), rows, 20, 1e-6
        )
    ours = scored("rougeLsum:sentences=newline")
    yield race(
        "rougeLsum, summaries / rouge-score",
        ours,
        rouge_score(["rougeLsum"], False),
        summaries[::4],
        20,
        1e-6,
    )
    peer = looped(lambda: oracles.nltk_meteor, with_self=False)
    yield race("meteor / NLTK", scored("meteor:tokenize=space"), peer, sentences, 10, 1e-6)
    yield start_up()
