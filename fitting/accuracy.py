"""Fit the weights of `accuracy`, after `fitting.reader`: `python -m fitting.accuracy`.

It prints each data set's agreement twice: with weights fitted without each source's fold, and with
weights fitted without that whole data set.
"""

import json
import pickle
from collections import defaultdict

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import mannwhitneyu, pearsonr, spearmanr, zscore

from fitting.crossed import CROSSED_ACCURACY
from fitting.places import PRECISION, WORK
from fitting.regression import logistic
from fitting.rows import FOLDS, fold_of, sample
from manyref.chunks.pairs import Pairs
from manyref.data.example import Example
from manyref.models.hardware import Hardware
from manyref.quality.accuracy import Signals, Weights, combine
from manyref.quality.base import Answer
from manyref.quality.reader import FITTED
from manyref.scoring.families import in_form
from manyref.scoring.recipe import Builder
from manyref.similarity.base import Run, Texts
from tests import shared

RATED = {
    "judged/comve_explanations": "explains",
    "open/thumb": "total",
    "open/dailydialog": "appropriateness",
    "judged/bagel": "informativeness",
}
GOLD = "open/evouna"
# Pairs of translations, of which people preferred one. Only the first language is fitted on.
TRANSLATED = [f"judged/wmt19_{language}-en" for language in ("gu", "kk", "lt")]
PAIRS = 700  # per language
EVERY = 3  # of EVOUNA's questions, every third is used
SHARPENING = 3  # people pass a tenth of the answers that lack the gold one; a score should not
# Bounds keep what ratings of real systems do not show: that a negated reference is wrong, that an
# open task's right answer is worth more than junk, and that matching one reference is enough.
BOUNDS = {
    "closeness_power": (0.8, 3),
    "support_slope": (0.25, 1),
    "open_credit": (0.55, 0.9),
    "consensus": (0, 0.6),
}


def rows_of(name: str) -> list[dict]:
    if name in TRANSLATED:  # each pair's better output, and then its worse one
        pairs = sample(shared.rows(name), PAIRS)
        return [row | {"outputs": row[side]} for row in pairs for side in ("better", "worse")]
    return [row for row in shared.rows(name) if name != GOLD or int(row["id"]) % EVERY == 0]


def signals_of(name: str) -> list[Signals | None]:
    """The signals of each row's output, or None where it is a reference. They are kept on disk."""
    path, rows = WORK / f"signals-{name.partition('/')[2]}.pickle", rows_of(name)
    if not path.exists():
        metric = Builder().metric(in_form("", "accuracy", CROSSED_ACCURACY).with_fields(name=name))
        run = Run([[Example(("a",))]], lang="en", hardware=Hardware(precision=PRECISION))
        for part in metric.all_parts:
            part.prepare(run)
        ids: dict[str, int] = defaultdict(lambda: len(ids))
        answers = [
            Answer(
                ids[row["outputs"][0]],
                ids[row["source"]] if row["source"] else None,
                tuple(ids[text] for text in sorted(set(row["references"]))),
                None,
            )
            for row in rows
        ]
        path.write_bytes(pickle.dumps(metric.quality.signals(answers, Pairs(Texts(list(ids))))))
    return [
        None if row["outputs"][0] in row["references"] else signals
        for row, signals in zip(rows, pickle.loads(path.read_bytes()), strict=True)
    ]


class Rated:
    def __init__(self, name: str) -> None:
        rows = rows_of(name)
        self.name, self.signals = name, signals_of(name)
        if name in TRANSLATED:
            self.ratings = np.tile([1, 0], PAIRS)
        else:
            self.ratings = np.array([row["human"][RATED.get(name, "correct")] for row in rows])
        self.folds = np.array([fold_of(row["source"] or row["references"][0]) for row in rows])
        self.systems = np.array([row.get("system") for row in rows])

    def scores(self, weights: Weights) -> np.ndarray:
        return np.array([combine(own, weights) if own else 1.0 for own in self.signals])

    def comparable(self, scores: np.ndarray) -> np.ndarray:
        """Scores that should follow the ratings. A translation is rated only against its rival."""
        if self.name not in TRANSLATED:
            return scores
        return scores - scores.reshape(-1, 2).mean(axis=1).repeat(2)

    def agreement(self, scores: np.ndarray) -> str:
        if self.name in TRANSLATED:
            return f"WMT's tau {2 * np.mean(scores[::2] > scores[1::2]) - 1:.3f}"
        if self.name == "open/thumb":
            return f"Pearson {pearsonr(scores, self.ratings)[0]:.3f}"
        if self.name != GOLD:
            return f"Spearman {spearmanr(scores, self.ratings)[0]:.3f}"
        right, wrong = scores[self.ratings == 1], scores[self.ratings == 0]
        gaps = [(scores - self.ratings)[self.systems == name].mean() for name in set(self.systems)]
        area = mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
        return f"AUC {area:.3f}, gaps to people from {min(gaps):+.3f} to {max(gaps):+.3f}"


def fit(gold: Rated, rated: list[Rated], without: int | None = None) -> Weights:
    """A logistic regression for gold answers, then the rest by the sum of Pearson correlations."""
    kept = [n for n, s in enumerate(gold.signals) if s and s.gold and gold.folds[n] != without]
    design = np.array([[*gold.signals[n].gold.features, 1] for n in kept], dtype=np.float32)
    head = logistic(design, np.c_[1 - gold.ratings[kept], gold.ratings[kept]], 2)
    gold_weights = (SHARPENING * (head[:, 1] - head[:, 0])).round(3).tolist()

    def residuals(values):
        parts = []
        for data in rated:
            scores = data.comparable(data.scores(Weights(gold_weights, *values)))
            own = data.folds != without
            parts.append((zscore(scores[own]) - zscore(data.ratings[own])) / np.sqrt(own.sum()))
        return np.concatenate(parts)

    low, high = np.transpose(list(BOUNDS.values()))
    values = least_squares(residuals, (low + high) / 2, bounds=(low, high), ftol=1e-4).x
    return Weights(gold_weights, *values.round(3).tolist())


def main() -> None:
    rated, gold = list(map(Rated, [*RATED, TRANSLATED[0]])), Rated(GOLD)
    weights, by_fold = fit(gold, rated), [fit(gold, rated, fold) for fold in range(FOLDS)]
    (FITTED / "accuracy.json").write_text(json.dumps(weights._asdict()) + "\n")
    print(weights)
    for data in (*rated, gold):
        crossed = np.choose(data.folds, [data.scores(own) for own in by_fold])
        print(f"{data.name}, by source: {data.agreement(crossed)}")
        if data is not gold:
            others = fit(gold, [other for other in rated if other is not data])
            print(f"{data.name}, by data set: {data.agreement(data.scores(others))}")
    for data in map(Rated, TRANSLATED[1:]):
        print(f"{data.name}, never fitted on: {data.agreement(data.scores(weights))}")


if __name__ == "__main__":
    main()
