"""Fit the probe that tells a sentence from its shuffled words, and test it on other data.

`python -m benchmarks.fit_word_order` rewrites src/manyref/similarity/word_order.json.
"""

import json
import random
import re
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import manyref
from manyref.models.encoders.sentence import load_sentence_encoder
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import locate
from manyref.models.store import Models
from manyref.similarity.evidence import ENCODERS
from manyref.text.sentences import split_sentences
from tests import shared

MODEL = ENCODERS[0]
rng = random.Random(0)


def column(name, key):
    return [text for row in shared.rows(name) for text in row[key]]


def restyled(text):
    """As written, tokenised, or with no punctuation, so that style gives nothing away."""
    return rng.choice(
        [
            text,
            text,
            re.sub(r"([.,!?]|'\w+)", r" \1", text.lower()),
            re.sub(r"[.,!?]", "", text.lower()),
        ]
    )


def examples(texts, count):
    texts = sorted({text for text in texts if 3 <= len(text.split()) < 60})
    natural = [restyled(text) for text in rng.sample(texts, min(count, len(texts)))]
    shuffled = [" ".join(rng.sample(text.split(), len(text.split()))) for text in natural]
    pairs = [(a, b) for a, b in zip(natural, shuffled, strict=True) if a.split() != b.split()]
    vectors = load_sentence_encoder(Models(), locate(MODEL), Hardware().resolved()).embed(
        [t for p in pairs for t in p]
    )
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.tile([1, 0], len(pairs))


def main():
    comve = shared.DATA / "comve/train"
    explanations = manyref.read(comve / "subtaskC_data_all.csv", comve / "subtaskC_answers_all.csv")
    training = [
        examples([text for example in explanations for text in example.references], 800),
        examples(column("commongen/train", "references"), 500),
        examples(column("diversity/mcdiv_resp", "outputs"), 1000),
        examples(column("diversity/mcdiv_prompt", "outputs"), 400),
        examples(
            [s for row in shared.rows("judged/qags_cnn") for s in split_sentences(row["source"])],
            400,
        ),
        examples(column("judged/realsumm", "references"), 100),
    ]
    probe = LogisticRegression(C=100, max_iter=2000).fit(
        *map(np.concatenate, zip(*training, strict=True))
    )
    fitted = {
        "model": MODEL,
        "bias": round(float(probe.intercept_[0]), 3),
        "weights": probe.coef_[0].astype(float).round(3).tolist(),
    }
    Path("src/manyref/similarity/word_order.json").write_text(json.dumps(fitted) + "\n")
    for name, key in (
        ("systems/comve_llm_sets", "outputs"),
        ("systems/dialog_decoding_sets", "outputs"),
        ("judged/sfres", "references"),
        ("judged/wmt19_lt-en", "references"),
    ):
        print(f"{name}: {probe.score(*examples(column(name, key), 200)):.0%} right")


if __name__ == "__main__":
    main()
