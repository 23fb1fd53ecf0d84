"""Groups of equal answers, from a table of alikeness."""

import numpy as np
from pytest import approx

from manyref.alikeness import grouping
from manyref.stats.diversity import maximum_diversity


def chances(table):
    return lambda rows, columns: np.array(table)[np.ix_(rows, columns)]


def test_a_chain_of_near_matches_is_not_one_group():
    places = np.arange(7)
    chain = np.where(abs(places[:, None] - places) == 1, 0.8, np.eye(7))
    assert grouping.leaders_of(chances(chain), 7).tolist() == [0, 0, 2, 2, 4, 4, 6]


def test_an_answer_joins_the_closest_leader():
    table = [[1, 0.1, 0.6], [0.1, 1, 0.9], [0.6, 0.9, 1]]
    assert grouping.leaders_of(chances(table), 3).tolist() == [0, 1, 1]


def test_rewording_adds_no_diversity():
    table = [[1, 0.7, 0.2], [0.7, 1, 0.0], [0.2, 0.0, 1]]
    kernel = grouping.kernel_of(chances(table), 3)
    assert maximum_diversity(kernel, [0, 1]) == 1
    assert maximum_diversity(kernel, [0, 1, 2]) == approx(2 / (1 + 0.2**2))


def test_blocks_change_nothing(monkeypatch):
    points = np.random.default_rng(0).normal(size=(40, 2))
    table = np.exp(-((points[:, None] - points) ** 2).sum(axis=2))
    repeats = np.arange(1, 41)
    at_once = grouping.leaders_of(chances(table), 40)
    monkeypatch.setattr(grouping, "BLOCK", 7)
    assert grouping.leaders_of(chances(table), 40).tolist() == at_once.tolist()
    assert grouping.total_alikeness(chances(table), repeats) == approx(table @ repeats)
