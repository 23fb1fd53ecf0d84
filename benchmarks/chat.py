"""Sampling and scoring with a decoder-only model, against transformers."""

import functools

import numpy as np
import torch

import manyref
from benchmarks.bartscore import articles
from benchmarks.harness import race, scored
from tests.oracles import PlainGptScore

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
K = 10


def with_prompts_of(tokens, plain, rows):
    """SummEval's articles, cut so that a request for a summary has about this many tokens."""
    request = "Summarise this in detail.\n\n"
    room = tokens - len(plain.prompt(request))
    starts = (plain.tokenizer(row["source"])["input_ids"][:room] for row in rows)
    return [
        {"source": request + plain.tokenizer.decode(ids), "outputs": row["outputs"][:K]}
        for row, ids in zip(rows, starts, strict=True)
    ]


def sampled(steps, rows):
    manyref.generate(MODEL, [row["source"] for row in rows], K, max_tokens=steps)


def library(plain, steps, rows):
    prompts = {"input_ids": [plain.prompt(row["source"]) for row in rows]}
    inputs = plain.tokenizer.pad(prompts, padding_side="left", return_tensors="pt")
    plain.model.generate(
        **inputs, do_sample=True, top_k=0, top_p=0.9, num_return_sequences=K, max_new_tokens=steps
    )


def padded_pass(plain, rows):
    return [[np.mean(plain([row["source"]] * K, row["outputs"])) for row in rows]]


def run():
    torch.manual_seed(0)
    plain = PlainGptScore(MODEL)
    rows, warm = (
        with_prompts_of(200, plain, articles()[:3]),
        with_prompts_of(45, plain, articles()[3:4]),
    )
    yield race(
        "bartscore, 10 outputs of a 200-token prompt / a padded pass",
        scored(f"bartscore:model={MODEL},direction=faithfulness"),
        functools.partial(padded_pass, plain),
        rows,
        3,
        1e-4,
        warm=warm,
    )
    sampled(2, warm)
    for steps, rounds in ((32, 3), (128, 1)):
        yield race(
            f"10 samples of a 200-token prompt, {steps} tokens / generate",
            functools.partial(sampled, steps),
            functools.partial(library, plain, steps),
            rows[:rounds],
            2,
            None,
            rounds,
            warm=[],
        )
