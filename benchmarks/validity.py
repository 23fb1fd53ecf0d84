"""Checks of the recommended metrics that need no ratings: `python -m benchmarks.validity`."""

import random
import re
import sys
from dataclasses import replace

import numpy as np

import manyref
from benchmarks.harness import timed
from manyref.stats.intervals import BySource, mean_intervals
from tests.shared import DATA

rng = random.Random(0)


def sets(name, system, count):
    examples = [e for e in manyref.read(DATA / f"systems/{name}.jsonl.gz") if e.system == system]
    return rng.sample(examples, count)


def values(metric, examples):
    columns = ([getattr(e, key) for e in examples] for key in ("outputs", "references", "source"))
    return np.array(manyref.score(*columns, metrics=metric)[metric].per_example)


def shuffled(text):
    return " ".join(rng.sample(text.split(), len(text.split())))


def spoiled_outputs():
    """The mean accuracy of a reference, changed in one way."""
    verb = re.compile(r"\b(is|are|can|will)\b(?! not|')")
    examples = [
        e
        for e in sets("comve_llm_sets", "default", 300)
        if verb.search(e.references[0])
        and not re.search(r"\bno|n't|never", e.references[0].lower())
    ][:60]
    changes = {
        "the reference": lambda e, other: e.references[0],
        "a real output": lambda e, other: e.outputs[0],
        "negated": lambda e, other: verb.sub(r"\1 not", e.references[0], count=1),
        "shuffled": lambda e, other: shuffled(e.references[0]),
        "the source": lambda e, other: e.source,
        "unrelated": lambda e, other: other.references[0],
    }
    for label, change in changes.items():
        scores = values(
            "accuracy",
            [replace(e, outputs=(change(e, examples[n - 1]),)) for n, e in enumerate(examples)],
        )
        print(f"accuracy of {label}: {scores.mean():.2f}")


def reranking(file=None):
    """Three of a pool: ComVE's nine outputs by three prompts, or the samples in a file."""
    if file:
        pools = manyref.read(file)
    else:
        rows = manyref.compare(
            manyref.read(DATA / "systems/comve_llm_sets.jsonl.gz"), "bleu"
        ).systems
        pools = [
            replace(row[0], outputs=tuple(t for e in row for t in e.outputs))
            for row in zip(*(s.rows for s in rows), strict=True)
        ][:100]
    seconds, picked = timed(manyref.rerank, pools, 3)
    print(f"rerank: {seconds / len(pools):.2f} s a source of {len(pools[0].outputs)} samples")

    def central(example):
        size = len(example.outputs)
        closeness = values(
            "sbert:refs=mean",
            [replace(example, outputs=(t,), references=example.outputs) for t in example.outputs],
        )
        return tuple(example.outputs[n] for n in np.argsort(-closeness)[: min(3, size)])

    ours = values("overall", picked)
    for label, choose in {
        "the first": lambda e: e.outputs[:3],
        "random": lambda e: tuple(rng.sample(e.outputs, 3)),
        "the most central": central,
    }.items():
        theirs = values("overall", [replace(e, outputs=choose(e)) for e in pools])
        low, high = mean_intervals([BySource(ours - theirs, np.ones(len(ours)))], 0)[0]
        print(
            f"overall {ours.mean():.3f} against {theirs.mean():.3f} for {label}: {low:+.3f} to {high:+.3f}"
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        reranking(sys.argv[1])
    else:
        for check in (spoiled_outputs, reranking):
            check()
