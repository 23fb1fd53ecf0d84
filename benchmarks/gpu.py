"""BARTScore on all of SummEval, and BERTScore, on a GPU. MANYREF_BENCH_MODELS names local copies."""

import os

import numpy as np
import torch

from benchmarks.bartscore import FAITHFULNESS, articles, faithfulness
from benchmarks.encoders import bert_score
from benchmarks.harness import race, scored
from tests import oracles, shared


def model(name):
    folder = os.environ.get("MANYREF_BENCH_MODELS")
    return f"{folder}/{name.partition('/')[2]}" if folder else name


def half_precision_error(metric, rows):
    exact = np.array(scored(metric)(rows))
    for precision in ("fp16", "bf16"):
        error = np.abs(scored(metric, precision=precision)(rows) - exact)
        print(
            f"  {precision} error per example: mean {error.mean():.1e}, largest {error.max():.1e}"
        )


def run():
    if not torch.cuda.is_available():
        print("Skipped the GPU suite: there is no GPU.")
        return
    print(torch.cuda.get_device_name())
    bart, rows = model("facebook/bart-large-cnn"), articles()
    metric = f"{FAITHFULNESS},model={bart}"
    peer = faithfulness(oracles.PlainBartScore(bart, "cuda"))
    yield race(
        "bartscore, SummEval, fp32 / the authors'",
        scored(metric),
        peer,
        rows,
        20,
        1e-4,
        1,
        rows[:8],
    )
    peer = faithfulness(oracles.PlainBartScore(bart, "cuda", "float16"), batch=64)
    yield race(
        "the same in fp16 / theirs in fp16, 64 per batch",
        scored(metric, precision="fp16"),
        peer,
        rows,
        10,
        2e-2,
        1,
        rows[:8],
    )
    half_precision_error(metric, rows)
    roberta = model("FacebookAI/roberta-large")
    rows = [
        r
        for r in shared.rows("systems/comve_llm_sets")
        if len(r["outputs"]) == len(r["references"]) == 3
    ]
    metric, peer = f"bertscore:model={roberta}", bert_score(oracles.bert_scorer(roberta, 17))
    yield race(
        "bertscore, 3 x 3, fp32 / bert-score", scored(metric), peer, rows, 3, 1e-4, 1, rows[:50]
    )
    half_precision_error(metric, rows)
