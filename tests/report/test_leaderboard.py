"""The leaderboard, in a real browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from manyref.meta.results import Evaluation, Result
from manyref.report.leaderboard import leaderboard_page


def result(dataset, aspect, metric, statistic, value, rows=100):
    return Result(dataset, aspect, metric, statistic, value, None, None, rows, 10, "all", "signed")


@pytest.mark.slow
def test_statistics_stay_apart_and_rows_are_counted_per_figure(page):
    results = [
        result("one", "fact", "a", "pearson", 0.2),
        result("one", "fact", "b", "pearson", 0.1, rows=70),
        result("one", "fluency", "a", "pearson", 0.5, rows=40),
        result("one", "fact", "a", "kendall", 0.123),
        result("two", "fact", "a", "pearson", 0.4),
        result("two", "fact", "b", "pearson", None),
        result("pairs", "fact", "a", "accuracy", 0.9),
    ]
    page.set_content(leaderboard_page(Evaluation(results)))

    def row(table, metric):
        return page.locator(f"{table} tr:has(th:text-is('{metric}')) td").all_text_contents()

    assert row("#perspectives", "a") == ["0.900", "0.300", "0.500"]
    assert row("#perspectives", "b") == ["-", "-", "-"]
    assert row("#kendall", "a") == ["0.123"]
    headers = page.locator("#datasets thead th").all_text_contents()
    assert headers[1:3] == ["factonepearson100 rows", "fluencyonepearson40 rows"]
    assert row("#datasets", "b")[0] == "0.10070 rows"
    expect(page.locator(".notice").first).to_contain_text("too few examples to test")
    assert "95%" not in page.inner_text("main")


def test_a_name_that_promises_another_format_is_refused(cli, write):
    rows = write("rated.jsonl", [{"output": "a", "reference": "a", "human": 1}])
    assert ".html" in cli("meta", rows, "-m", "bleu", "--report", "x.pdf", status=2).err
    assert not Path("x.pdf").exists()
