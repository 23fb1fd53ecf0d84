"""Agreement between raters."""

import csv
import math
import random

import pytest
from pytest import approx

from manyref.stats.reliability import icc, krippendorff_alpha


@pytest.mark.parametrize(
    ("file", "criterion", "expected"),
    [
        ("stp1_rankME", "informativeness", 0.72),
        ("stp1_rankME", "naturalness", 0.11),
        ("stp1_rankME", "quality", 0.10),
        ("stp2_rankME_nat", "naturalness", 0.42),
    ],
)
def test_icc_of_real_crowd_ratings(data, file, criterion, expected):
    units = {}
    for row in csv.DictReader(
        (data / f"rankme/{file}.csv").read_text(encoding="utf-8").splitlines()
    ):
        for n in "123":
            units.setdefault((row["mr_id"], row[f"team{n}"]), []).append(
                math.log(float(row[criterion + n]))
            )
    assert icc(units.values()) == approx(expected, abs=0.005)


def test_alpha_equals_nltks():
    from nltk.metrics import AnnotationTask, interval_distance

    rng = random.Random(0)
    units = [[n + rng.gauss(0, 3) for _ in range(rng.randint(1, 4))] for n in range(12)]
    labels = [
        (rater, n, rating) for n, unit in enumerate(units) for rater, rating in enumerate(unit)
    ]
    assert krippendorff_alpha(units) == approx(AnnotationTask(labels, interval_distance).alpha())
    assert math.isnan(krippendorff_alpha([[1, 1], [1, 1]]))
