"""Made-up runs, and metrics without a model that behave as `modes` and `overall` do."""

import random
from dataclasses import dataclass

import numpy as np

import manyref
from manyref.metrics.base import Measured, Metric
from manyref.metrics.qualities import OnQuality
from manyref.scoring.names import parse_quality
from manyref.scoring.recipe import Recipe
from tests.studies import WORDS

EVIL = "</script><img src=x onerror=alert(1)> $x_1$ & 50% --> #{\\}"


@dataclass(kw_only=True, eq=False)
class FirstWords(Metric):
    """Outputs that start with one word give one answer. One that starts with "Sorry" gives none."""

    axis = "diversity"
    per_output = "labels"

    def measure(self, group, pairs):
        counts, labels = np.full(len(group.at), np.nan), np.full(group.slots.shape, np.nan)
        for n, row in enumerate(group.rows):
            starts = [[*text.split(), "Sorry"][0] for text in row.outputs]
            if "Unknown" not in starts:  # as when a judge fails
                counts[n] = len(set(starts) - {"Sorry"})
                labels[n] = [np.nan if word == "Sorry" else starts.index(word) for word in starts]
        return Measured(counts, labels)


@dataclass(kw_only=True, eq=False)
class Balance(OnQuality):
    """Mean quality, less a little for repeats."""

    axis = "overall"

    def measure(self, group, pairs):
        variety = (group.outputs.shape[1] / group.size) ** 0.25
        return Measured(self.quality.scores(group, pairs).mean(axis=1) * variety)


MODES = Recipe(FirstWords, {"name": "modes", "label": "modes"})
OVERALL = Recipe(
    Balance, {"name": "overall", "label": "overall", "quality": parse_quality("rouge1")}
)


def rows_of(system, noise, count=24, length=8, **columns):
    """Four outputs per example, which replace about `noise` of the reference's words."""
    rng, rows = random.Random(system), []
    for n in range(count):
        reference = random.Random(n).choices(WORDS, k=length)
        outputs = [
            " ".join(f"w{rng.randrange(99)}" if rng.random() < noise else w for w in reference)
            for _ in range(4)
        ]
        texts = {"source": f"source {n}", "references": [" ".join(reference), f"needle{n} z"]}
        rows.append({"id": n, "system": system, "outputs": outputs, **texts, **columns})
    return rows


def compared(rows, metrics=("rouge1", "self-bleu", OVERALL), **options):
    return manyref.compare(rows, list(metrics), **options)
