"""Fit the heads of a reader: `python -m fitting.reader en`, or any other code for the multilingual.

Both are fitted on English. The script also keeps a set of heads for each fold, fitted without it,
which `fitting.report` scores with. The model's states are kept in $MANYREF_FITTING between runs,
so empty that folder after fitting a new adapter.
"""

import random
import sys

import numpy as np
from safetensors.numpy import save_file

from fitting.answers import answers, long_texts, translations
from fitting.corpus import RATED, english_rows
from fitting.junk import salad
from fitting.places import WORK, prepared, remembered
from fitting.regression import binary, logistic, ridge, standardised
from fitting.rows import FOLDS, Answer, fold_of
from fitting.targets import OVERLAP_SCALE, REAL_GRADE, kind_index, rambling_target
from manyref.quality.reader import FITTED, KINDS, Reader, overlap

# Penalties on squared weights, per feature of the states, and chosen by cross-validation.
KIND_PENALTY, GRADE_PENALTY, RAMBLING_PENALTY, WINDOW_PENALTY = 0.13, 0.65, 0.12, 0.05
REAL_WEIGHT = 0.03  # of a real answer that nobody rated, in the grade
GRADE_WEIGHTS = {"dailydialog": 1, "topical_chat": 3, "comve_explanations": 0.5}
# The ratings between which a rated output goes from junk to an answer. Topical-Chat's are all on
# the topic, and lose their marks for being dull.
ANSWER_RATINGS = {
    "dailydialog": (0.07, 0.73),
    "topical_chat": (-0.13, 0.2),
    "comve_explanations": (0, 0.5),
}
KIND_WEIGHTS = {
    "people": 1.5,
    "written": 1.5,
    "rare": 2,
    "chores": 4,
    "indirect": 4,
    "more good": 0.3,
    "evasions": 3,
    "apologies": 3,
    "topical_chat": 2,
    "comve_explanations": 0.3,
}
LOOSE = ("replies", "completions", "turns")  # where another source's answer often fits too
LOOSE_WEIGHT = 0.5


def kind_target(row: Answer) -> np.ndarray:
    """The row's weight, shared among the kinds. An unrated output of a weak model has none."""
    target = np.zeros(len(KINDS))
    if row.dataset in RATED:
        share = np.interp(row.rating, ANSWER_RATINGS[row.dataset], (0, 1))
        target[:2] = share, 1 - share
    elif row.kind not in ("rated", "rambling"):
        target[kind_index(row)] = 1
    if row.dataset in LOOSE and row.kind == "other":
        return target * LOOSE_WEIGHT
    return target * KIND_WEIGHTS.get(row.dataset, 1)


def fit_kind(rows: list[Answer], features: np.ndarray, english: bool) -> np.ndarray:
    """Whether an output is an answer, or which kind of junk it is."""
    width, extra = features.shape[1], len(overlap("", "")) if english else 0
    targets = np.array([kind_target(row) for row in rows])
    scales = np.r_[np.ones(width - extra), np.full(extra, OVERLAP_SCALE)]
    return standardised(features, lambda x: logistic(x, targets, KIND_PENALTY * width), scales)


def fit_grade(rows: list[Answer], features: np.ndarray) -> np.ndarray:
    """How people would rate an output."""
    graded = [n for n, row in enumerate(rows) if row.kind == "real" or row.dataset in RATED]
    ratings = np.array([REAL_GRADE if rows[n].kind == "real" else rows[n].rating for n in graded])
    weights = np.array([GRADE_WEIGHTS.get(rows[n].dataset, REAL_WEIGHT) for n in graded])
    penalty = GRADE_PENALTY * features.shape[1]
    return standardised(features[graded], lambda x: ridge(x, ratings, weights, penalty))


def fit_rambling(rows: list[Answer], features: np.ndarray) -> np.ndarray:
    """Whether a long answer reads like a weak model's."""
    targets = np.array([rambling_target(row) for row in rows])
    long = targets.any(axis=1)
    return binary(features[long], targets[long], RAMBLING_PENALTY)


def windows(reader: Reader) -> list[tuple[tuple[int, ...], bool, int]]:
    """Stretches of long texts, each with whether it was made into salad, and its fold."""
    texts, found = long_texts(), []
    for text, (own, _) in zip(texts, reader.windows(texts), strict=True):
        rng, fold = random.Random(text), fold_of(text)
        found += [(tuple(window), False, fold) for window in rng.sample(own, min(3, len(own)))]
        if own:
            (spoiled,) = reader.tokenize([salad(" ".join(text.split()[-39:]), texts, rng) or "a"])
            found.append((tuple(spoiled[:60]), True, fold))
            if rng.random() < 0.15:  # what sampling at a high temperature decays into
                found.append((tuple(rng.choices(range(300, 30000), k=50)), True, fold))
    return found


def multilingual_rows() -> list[Answer]:
    """That model is slower, so it reads only some of the long texts."""
    return translations() + [
        row
        for row in answers()
        if len(row.source + row.output) < 250 or random.Random(row.output).random() < 0.12
    ]


def main(language: str) -> None:
    reader, english = prepared(language), language == "en"
    name, rows = reader.heads_name, english_rows() if english else multilingual_rows()
    features = remembered(name, [(row.source, row.output) for row in rows], reader.features)
    stretches, is_salad, window_folds = zip(*windows(reader), strict=True)
    skimmed = remembered(
        f"{name}-windows", stretches, lambda new: reader.network.skim(list(map(list, new)))
    )
    window_targets = np.c_[np.logical_not(is_salad), is_salad]
    for held_out in (*range(FOLDS), None):
        kept = [n for n, row in enumerate(rows) if row.fold != held_out]
        own, states = [rows[n] for n in kept], features[kept]
        kept_windows = np.array(window_folds) != held_out
        heads = {
            "kind": fit_kind(own, states, english),
            "grade": fit_grade(own, states),
            "window": binary(skimmed[kept_windows], window_targets[kept_windows], WINDOW_PENALTY),
        }
        if english:
            heads["rambling"] = fit_rambling(own, states)
        path = FITTED / name if held_out is None else WORK / f"{name}-without-{held_out}"
        save_file({k: np.ascontiguousarray(v) for k, v in heads.items()}, f"{path}.safetensors")
    print(f"Fitted {name} on {len(rows):,} outputs and {len(stretches):,} windows.")


if __name__ == "__main__":
    main(sys.argv[1])
