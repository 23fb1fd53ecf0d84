"""Fit the heads of a reader: `python -m fitting.reader en`, or any other code for the multilingual.

Both are fitted on English. The script also keeps a set of heads for each fold, fitted without it,
which `fitting.report` scores with. The model's states are kept in $MANYREF_FITTING between runs.
"""

import os
import pickle
import random
import sys
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import log_softmax

from fitting.answers import FOLDS, Answer, answers, fold_of, long_texts, salad, translations
from manyref.models.hardware import Hardware
from manyref.quality.reader import KINDS, Reader, overlap
from manyref.similarity.base import Run

WORK = Path(os.environ.get("MANYREF_FITTING", "build/fitting"))
FITTED = Path(__file__).parents[1] / "src/manyref/quality/fitted"
PRECISION = os.environ.get("MANYREF_FITTING_PRECISION", "fp32")

# Penalties on squared weights, per feature of the states, and chosen by cross-validation.
KIND_PENALTY, GRADE_PENALTY, WINDOW_PENALTY = 0.13, 0.65, 0.05
OVERLAP_SCALE = 15  # the few features of `overlap` are held back far less than the many states
REAL_GRADE, REAL_WEIGHT = 0.85, 0.03  # a real answer that nobody rated, whether terse or long
GRADE_WEIGHTS = {"dailydialog": 1, "topical_chat": 3, "comve_explanations": 0.5}
# The ratings between which a rated output goes from junk to an answer. Topical-Chat's are all on
# the topic, and lose their marks for being dull.
ANSWER_RATINGS = {
    "dailydialog": (0.07, 0.73),
    "topical_chat": (-0.13, 0.2),
    "comve_explanations": (0, 0.5),
}
KIND_WEIGHTS = {"people": 1.5, "written": 1.5, "topical_chat": 2, "comve_explanations": 0.3}
LOOSE = ("replies", "completions")  # where another source's answer often fits too
KIND_OF = {"real": "answer", "refusal": "refusal", "echo": "echo", "salad": "salad"}


def prepared(language: str, kind: type[Reader] = Reader) -> Reader:
    reader = kind()
    reader.prepare(Run([], lang=language, hardware=Hardware(precision=PRECISION)))
    return reader


def remembered(name: str, keys: Sequence[Hashable], compute: Callable) -> np.ndarray:
    """A row per key, computed once and kept on disk as it goes, so that a run can be resumed."""
    WORK.mkdir(parents=True, exist_ok=True)
    known = {}
    with (WORK / f"{name}.pickle").open("a+b") as file:
        file.seek(0)
        while file.peek(1):
            known |= pickle.load(file)
        new = sorted(set(keys) - known.keys(), key=lambda key: (len(str(key)), key))
        for start in range(0, len(new), 800):
            some = new[start : start + 800]
            rows = dict(zip(some, np.asarray(compute(some), dtype=np.float32), strict=True))
            pickle.dump(rows, file)
            known |= rows
    return np.array([known[key] for key in keys])


def standardised(features: np.ndarray, fit: Callable, scales: np.ndarray | float = 1) -> np.ndarray:
    """Fit a head to standardised features, and give it for the raw ones, with its bias last."""
    mean, spread = features.mean(axis=0), (features.std(axis=0) + 1e-6) / scales
    # The constant is large, so that the penalty all but spares the bias.
    design = np.c_[(features - mean) / spread, np.full(len(features), 20)].astype(np.float32)
    head = fit(design)
    weights = (head[:-1].T / spread).T
    return np.concatenate([weights, [20 * head[-1] - mean @ weights]]).astype(np.float32)


def logistic(design: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Multinomial regression. A row of `targets` holds its weight, shared among the classes."""
    targets, weights = targets.astype(np.float32), targets.sum(axis=1, dtype=np.float32)[:, None]

    def loss(flat):
        head = flat.reshape(-1, targets.shape[1]).astype(np.float32)
        logs = log_softmax(design @ head, axis=1)
        slope = design.T @ (weights * np.exp(logs) - targets) + penalty * head
        return float(penalty / 2 * (head**2).sum() - (targets * logs).sum()), slope.ravel()

    start = np.zeros(design.shape[1] * targets.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
    return found.x.reshape(-1, targets.shape[1])


def kind_target(answer: Answer) -> np.ndarray:
    target = np.zeros(len(KINDS))
    if answer.kind == "rated":
        share = np.interp(answer.rating, ANSWER_RATINGS[answer.dataset], (0, 1))
        target[:2] = share, 1 - share
    else:
        target[KINDS.index(KIND_OF.get(answer.kind, "beside the point"))] = 1
    if answer.dataset in LOOSE and answer.kind == "other":
        return target / 2
    return target * KIND_WEIGHTS.get(answer.dataset, 1)


def fit_heads(rows: list[Answer], features: np.ndarray, english: bool) -> dict[str, np.ndarray]:
    """Which kind of output it is, and how people would rate it."""
    width, extra = features.shape[1], len(overlap("", "")) if english else 0
    targets = np.array([kind_target(row) for row in rows])
    scales = np.r_[np.ones(width - extra), np.full(extra, OVERLAP_SCALE)]
    kind = standardised(features, lambda x: logistic(x, targets, KIND_PENALTY * width), scales)

    graded = [n for n, row in enumerate(rows) if row.kind in ("real", "rated")]
    ratings = np.array([REAL_GRADE if rows[n].kind == "real" else rows[n].rating for n in graded])
    weights = np.array([GRADE_WEIGHTS.get(rows[n].dataset, REAL_WEIGHT) for n in graded])

    def ridge(design):
        weighted = design.T * weights.astype(np.float32)
        penalty = GRADE_PENALTY * width * np.eye(width + 1, dtype=np.float32)
        return solve(weighted @ design + penalty, weighted @ ratings, assume_a="pos")

    return {"kind": kind, "grade": standardised(features[graded], ridge)}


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


def fit_window_head(states: np.ndarray, is_salad: np.ndarray) -> np.ndarray:
    targets, penalty = np.c_[~is_salad, is_salad], WINDOW_PENALTY * states.shape[1]
    head = standardised(states, lambda design: logistic(design, targets, penalty))
    return head[:, 1] - head[:, 0]


def is_drawn(text: str) -> bool:
    return random.Random(text).random() < 0.12


def main(language: str) -> None:
    reader, rows = prepared(language), answers()
    name = reader.heads_name
    if name != "english":  # this model is slower, so it reads only some of the long texts
        rows = [row for row in rows if len(row.source + row.output) < 250 or is_drawn(row.output)]
        rows = [row for row in rows if row.dataset != "on topic"] + translations()
    features = remembered(name, [(row.source, row.output) for row in rows], reader.features)
    stretches, is_salad, window_folds = zip(*windows(reader), strict=True)
    skimmed = remembered(
        f"{name}-windows", stretches, lambda new: reader.network.skim(list(map(list, new)))
    )
    folds = np.array([row.fold for row in rows])
    for held_out in (*range(FOLDS), None):
        kept, kept_windows = np.flatnonzero(folds != held_out), np.array(window_folds) != held_out
        heads = fit_heads([rows[n] for n in kept], features[kept], name == "english")
        heads["window"] = fit_window_head(skimmed[kept_windows], np.array(is_salad)[kept_windows])
        path = FITTED / name if held_out is None else WORK / f"{name}-without-{held_out}"
        save_file({k: np.ascontiguousarray(v) for k, v in heads.items()}, f"{path}.safetensors")
    print(f"Fitted {name} on {len(rows):,} outputs and {len(stretches):,} windows.")


if __name__ == "__main__":
    main(sys.argv[1])
