"""ROUGE and corpus BLEU against the packages that are written in Rust."""

import bleuscore
import fast_rouge
from rouge_score_rs import RougeScorer

import manyref
from benchmarks.harness import race
from tests import shared

KINDS = ["rouge1", "rouge2", "rougeL"]


def pairs(name, count, shortest=0):
    """Distinct real texts, each paired with its neighbour. The peers read only ASCII as we do."""
    texts = dict.fromkeys(text for row in shared.rows(name) for text in row["outputs"])
    kept = [text for text in texts if text.isascii() and len(text) > shortest]
    return list(zip(kept[0 : 2 * count : 2], kept[1 : 2 * count : 2], strict=False))


def on_columns(work):
    return lambda rows: work([row[0] for row in rows], [row[1] for row in rows])


def our_rouge(outputs, references):
    result = manyref.score(outputs, references, metrics=KINDS)
    return [result[kind].summary.per_example for kind in KINDS]


def rouge_rust(outputs, references):
    result = fast_rouge.score_batch_flat(references, outputs)
    return [getattr(result, f"{kind}_fmeasure") for kind in KINDS]


def rouge_score_rs(outputs, references):
    scores = RougeScorer(KINDS).score_batch(references, outputs)
    return [[score[kind].fmeasure for score in scores] for kind in KINDS]


def our_bleu(outputs, references):
    return manyref.score(outputs, references, metrics="corpus-bleu")["corpus-bleu"].value


def their_bleu(outputs, references):
    lists = [[reference] for reference in references]
    return 100 * bleuscore.compute(lists, outputs, ref_len_method="closest")["bleu"]


def run():
    sentences = pairs("systems/commongen_llm_sets", 30_000)
    answers = pairs("open/novelty_sets", 2000, shortest=500)
    races = [
        ("rouge1, 2, L, 30,000 sentences / rouge-rust", our_rouge, rouge_rust, sentences, 1),
        ("rouge1, 2, L, 2,000 answers / rouge-score-rs", our_rouge, rouge_score_rs, answers, 2),
        ("corpus-bleu, 30,000 sentences / bleuscore", our_bleu, their_bleu, sentences, 1),
        ("corpus-bleu, 2,000 answers / bleuscore", our_bleu, their_bleu, answers, 3.8),
    ]
    for name, ours, peer, rows, target in races:
        every_round = [row for row in rows for _ in range(7)]
        yield race(name, on_columns(ours), on_columns(peer), every_round, target, 1e-6, 7, rows)
