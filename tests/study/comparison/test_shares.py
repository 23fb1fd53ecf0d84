"""The ranking's error rates, on made-up verdicts whose truth is known."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from manyref.study.comparison.outlook import detectable_gap
from manyref.study.comparison.shares import Screens, p_value, summary

SOURCES, RUNS = 40, 400


def verdicts(rng, rate, taste=0.0):
    """Whether the first of two systems won on each screen, with 12 raters and 3 for each source."""
    sources = np.repeat(np.arange(SOURCES), 3)
    raters = np.concatenate([rng.permutation(12) for _ in range(SOURCES // 4)])
    # With a variance of 0.6 from the source, two raters' verdicts correlate at about 0.4.
    felt = rng.normal(0, 0.6**0.5, SOURCES)[sources] + rng.normal(0, 0.4**0.5, len(sources))
    felt = (felt + rng.normal(0, taste, 12)[raters]) / np.hypot(1, taste)
    return np.where(felt < stats.norm.ppf(rate), 1.0, 0.0), Screens(sources, raters)


def test_one_screen_per_source_gives_the_paired_t_test():
    first, second = np.random.default_rng(0).random((2, 30))
    screens = Screens(np.arange(30), np.zeros(30, int))
    assert p_value(first, second, screens) == approx(stats.ttest_rel(first, second).pvalue)


@pytest.mark.parametrize("taste", [0, 1])
def test_equal_systems_seldom_differ_even_if_raters_have_tastes(taste):
    rng = np.random.default_rng(0)
    runs = [verdicts(rng, 0.5, taste) for _ in range(RUNS)]
    assert np.mean([p_value(won, 1 - won, screens) < 0.05 for won, screens in runs]) < 0.075


@pytest.mark.parametrize("rate", [0.6, 0.95])
def test_intervals_cover(rate):
    rng = np.random.default_rng(0)
    found = [summary(*verdicts(rng, rate, taste=0.5)) for _ in range(RUNS)]
    assert np.mean([share["low"] <= rate <= share["high"] for share in found]) > 0.92


def test_the_promised_lead_is_found_about_four_times_in_five():
    rng, gap = np.random.default_rng(0), detectable_gap(2, 2, SOURCES, 3)
    runs = [verdicts(rng, 0.5 + gap / 2) for _ in range(RUNS)]
    assert np.mean([p_value(won, 1 - won, screens) < 0.05 for won, screens in runs]) == approx(
        0.8, abs=0.07
    )
