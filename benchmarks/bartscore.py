"""BARTScore against its authors' method: one padded fp32 forward pass for every four pairs."""

import subprocess
import sys
from itertools import product

import numpy as np

from benchmarks.harness import race, report, scored, sets
from manyref.similarity.bartscore import BartScore
from manyref.similarity.prompts import load_prompts
from tests import oracles, shared

FAITHFULNESS = "bartscore:direction=faithfulness,long=truncate"
MEMORY = """
import manyref
from tests import shared
article = " ".join(row["source"] for row in shared.rows("judged/qags_cnn")[:8])
outputs = [article[n:] for n in (0, 9)] + [f"item {n}" for n in range(300)]
manyref.score([outputs], None, [article], "bartscore:direction=faithfulness")
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024)
"""


def articles():
    """SummEval: each article with its 16 summaries."""
    grouped = {}
    for row in shared.rows("judged/summeval"):
        grouped.setdefault(row["source"], []).extend(row["outputs"])
    return [{"source": source, "outputs": outputs} for source, outputs in grouped.items()]


def faithfulness(plain, prompts=("",), batch=4):
    def run(rows):
        pairs = [
            (r["source"], f"{p}, {o}" if p else o)
            for r in rows
            for o in r["outputs"]
            for p in prompts
        ]
        return [np.reshape(plain(*zip(*pairs, strict=True), batch), (len(rows), -1)).mean(1)]

    return run


def f_score(plain):
    def run(rows):
        pairs = [pair for row in rows for pair in product(row["outputs"], row["references"])]
        outputs, references = zip(*pairs, strict=True)
        both = np.add(plain(outputs, references), plain(references, outputs)) / 2
        return [both.reshape(len(rows), 3, 3).max(2).mean(1)]

    return run


def run():
    plain, rows = oracles.PlainBartScore(BartScore.english), articles()
    threes = [row for row in sets(3, 40) if len(row["outputs"]) == len(row["references"]) == 3]
    ours, warm = scored(FAITHFULNESS), threes[:1]
    yield race(
        "bartscore, 16 summaries per article / the authors'",
        ours,
        faithfulness(plain),
        rows[:3],
        5,
        1e-4,
        warm=warm,
    )
    yield race(
        "bartscore F, 3 x 3 / the authors'",
        scored("bartscore"),
        f_score(plain),
        threes[:20],
        3,
        1e-4,
    )
    few = [row | {"outputs": row["outputs"][:4]} for row in rows[3:6]]
    peer = faithfulness(plain, load_prompts("builtin", "source"))
    yield race(
        "bartscore, 5 prompts, 4 summaries / the authors'",
        scored(f"{FAITHFULNESS},prompts=builtin"),
        peer,
        few,
        8,
        1e-4,
        warm=warm,
    )
    singles = shared.rows("judged/qags_xsum")[:24]
    yield race(
        "bartscore, unrelated pairs / the authors'",
        ours,
        faithfulness(plain),
        singles,
        1.5,
        1e-4,
        warm=warm,
    )
    weights = sum(weight.nbytes for weight in plain.model.parameters())
    extra = (int(subprocess.check_output([sys.executable, "-c", MEMORY])) - weights) / 1e9
    yield report(
        "bartscore's peak memory above its weights", f"{extra:7.2f} GB (target 1.5 GB)", extra < 1.5
    )
