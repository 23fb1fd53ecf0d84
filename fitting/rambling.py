"""Fit the head that tells a long answer which rambles: `python -m fitting.rambling`.

A very small chat model stays on the topic and writes fluent sentences that add up to little, so no
other head calls its answers junk. Here all its long answers count as rambling, without labels.
"""

import json
import random
import re

import numpy as np
from safetensors.numpy import save_file
from scipy.special import expit
from scipy.stats import mannwhitneyu

import manyref
from fitting.answers import FOLDS, GOOD_REWARD, Answer, answers, fold_of, prompts_in, sample, table
from fitting.reader import FITTED, PRECISION, WORK, logistic, prepared, remembered, standardised
from manyref.quality.reader import RAMBLING_WORDS
from manyref.text.sentences import split_sentences
from tests import shared

WEAK_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WEIGHTS = {"prose": 4, "people": 3, "weak": 1.5}  # good plain prose is what it must not mistake
PENALTY = 0.05  # on squared weights, per feature


def weak_outputs() -> list[tuple[str, str]]:
    """Sources, each with one of the weak model's outputs. They are generated once."""
    path = WORK / "weak.json"
    if not path.exists():
        wildchat = [prompt.source for prompt in prompts_in("open/novelty_pairs", "outputs", 220)]
        plan = [
            (sorted({row["source"] for row in shared.rows("open/novelty_sets")}), 3, [0.7, 1.0]),
            ([source for source in wildchat if len(source) < 300], 2, 0.9),
            ([row["source"] for row in table("requests.tsv")], 1, 1.0),
        ]
        examples = [
            example
            for sources, k, heat in plan
            for example in manyref.generate(
                WEAK_MODEL, sources, k, temperature=heat, max_tokens=120, precision=PRECISION
            )
        ]
        path.write_text(json.dumps([(e.source, text) for e in examples for text in e.outputs]))
    return [(source, output) for source, output in json.loads(path.read_text())]


def opening(text: str, words: float) -> str:
    """The whole sentences within so many words, and never the last, which may be cut short."""
    end = 0
    for sentence in split_sentences(text)[:-1]:
        after = text.find(sentence, end) + len(sentence)
        if len(text[:after].split()) > words:
            break
        end = after
    return text[:end]


def plain(text: str) -> str:
    """A text without its Markdown, of which the weak model writes little."""
    return re.sub(r"(?m)^\s*(#+|[-*]) |\*\*?|`", "", text)


def rows() -> list[Answer]:
    """Long answers of both kinds. Good ones also come short and plain, so that neither tells."""
    good = [row for row in answers() if row.kind == "real"]
    scored = {}
    for row in shared.rows("open/novelty_sets"):
        if row["nb_scores"][0] >= GOOD_REWARD:
            scored.setdefault(row["source"], []).append(row["outputs"][0])
    whole = [(s, text) for s, texts in scored.items() for text in sample(texts, 6, "rambling")]
    whole += [(row.source, row.output) for row in good if row.dataset == "wildchat"]
    stripped = [(s, text) for s, texts in scored.items() for text in sample(texts, 8, "plain")]
    for name, key, count in (("autoj", "better", 250), ("novelty_pairs", "outputs", 300)):
        stripped += [(p.source, p.outputs[-1]) for p in prompts_in(f"open/{name}", key, count, 2)]
    for dataset, pairs in (("shortened", whole), ("plain", [(s, plain(t)) for s, t in stripped])):
        for source, text in pairs:
            shortened = opening(text, random.Random(text).randint(40, 100))
            kept = text if len(text.split()) <= 100 else shortened
            good.append(Answer(dataset, source, kept, "real", fold_of(source)))
    for row in table("prose.tsv"):
        good.append(Answer("prose", row["source"], row["output"], "real", fold_of(row["source"])))
    weak = [
        Answer(
            "weak",
            source,
            text if text[-1:] in ".!?" else opening(text, np.inf),
            "rambling",
            fold_of(source),
        )
        for source, text in weak_outputs()
    ]
    return [row for row in good + weak if len(row.output.split()) >= RAMBLING_WORDS[0]]


def fit(features: np.ndarray, rambles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    targets, penalty = np.c_[~rambles, rambles] * weights[:, None], PENALTY * features.shape[1]
    head = standardised(features, lambda design: logistic(design, targets, penalty))
    return np.ascontiguousarray(head[:, 1] - head[:, 0])


def auc(scores: np.ndarray, positive: np.ndarray) -> float:
    wins = mannwhitneyu(scores[positive], scores[~positive]).statistic
    return wins / positive.sum() / (~positive).sum()


def main() -> None:
    reader, found = prepared("en"), rows()
    features = remembered("english", [(row.source, row.output) for row in found], reader.features)
    rambles, folds = (
        np.array(v) for v in zip(*((r.kind != "real", r.fold) for r in found), strict=True)
    )
    weights = np.array([WEIGHTS.get(row.dataset, 1) for row in found])
    chances = np.empty(len(found))
    for fold in range(FOLDS):
        head = fit(features[folds != fold], rambles[folds != fold], weights[folds != fold])
        save_file({"rambling": head}, WORK / f"rambling-without-{fold}.safetensors")
        chances[folds == fold] = expit(features[folds == fold] @ head[:-1] + head[-1])
    save_file({"rambling": fit(features, rambles, weights)}, FITTED / "rambling.safetensors")

    lengths = np.array([len(row.output.split()) for row in found])
    print(
        f"AUC by source {auc(chances, rambles):.3f}; of shortness alone {auc(-lengths, rambles):.3f}"
    )
    datasets = np.array([row.dataset for row in found])
    for dataset in dict.fromkeys(datasets):
        own = chances[datasets == dataset]
        print(
            f"{dataset:14} {len(own):5} outputs, mean chance {own.mean():.2f}, over half {(own > 0.5).mean():.0%}"
        )


if __name__ == "__main__":
    main()
