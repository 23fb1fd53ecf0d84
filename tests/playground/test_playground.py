"""The playground, in a real browser."""

import time

import pytest
from playwright.sync_api import expect

from manyref.scoring.catalogue import describe
from tests.studies import EVIL, serving

pytestmark = pytest.mark.slow
ENDLESS = "custom:function=tests.playground.endless:quality"


@pytest.fixture(scope="module")
def url(models):
    with serving("playground", "-m", f"bartscore:model={models('bart')}", "-m", ENDLESS) as url:
        yield url


@pytest.fixture
def playground(page, url):
    page.goto(url)
    page.get_by_label("Remove O3").click()
    return page


def score(page):
    page.get_by_role("button", name="Score").click()


def tile(page, title):
    return page.locator(f".tiles div:has(dt:text-is('{title}')) dd").first


def test_a_box_is_one_text_until_it_is_split(playground):
    page, answer = playground, "It rained all night long.\n\nThen a pipe burst."
    for number in (1, 2):
        page.get_by_label(f"Output {number}").fill(answer)
    score(page)
    expect(tile(page, "self-bleu")).to_contain_text("100", timeout=60000)
    expect(page.locator(".matrix")).to_have_count(3)
    expect(page.locator(".meaning").last).to_have_text(describe("distinct-2")[0].meaning)
    page.reload()
    expect(page.get_by_label("Output 2")).to_have_value(answer)
    page.get_by_role("button", name="Make each line").last.click()
    expect(page.get_by_label("Output 3")).to_have_value("Then a pipe burst.")


def test_scores_for_other_text_are_marked(playground):
    page, held = playground, []
    page.route("**/score", lambda route: held.append(route))
    page.get_by_label("Output 1").fill("as sent")
    with page.expect_request("**/score"):
        score(page)
    page.get_by_label("Output 1").fill("edited during the run")
    held[0].continue_()
    expect(page.get_by_text("Out of date")).to_be_visible(timeout=60000)
    page.get_by_label("Output 1").fill("as sent")
    expect(page.get_by_text("Out of date")).to_be_hidden()
    page.get_by_label("rougeL").check()
    expect(page.get_by_text("Out of date")).to_be_visible()


def test_cancelling_stops_the_work(playground, tmp_path):
    def wait_for(word):
        deadline = time.monotonic() + 50
        while not (tmp_path / word).exists():
            assert time.monotonic() < deadline, word
            page.wait_for_timeout(20)

    page = playground
    page.get_by_label("Remove O2").click()
    page.get_by_label("Output 1").fill(str(tmp_path))
    page.get_by_label(ENDLESS).check()
    score(page)
    wait_for("started")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("status")).to_have_text("Cancelled.")
    wait_for("stopped")
    page.get_by_label(ENDLESS).uncheck()
    score(page)
    expect(tile(page, "chrf")).to_be_visible()


def test_token_colours_and_a_refusal(playground):
    page = playground
    page.get_by_label("Output 1").fill("a b")
    page.get_by_label("Output 2").fill(EVIL)
    page.get_by_label("Remove R2").click()
    page.get_by_label("Reference 1").fill("c")
    page.get_by_label("bartscore:model=").check()
    score(page)
    expect(page.locator(".token").first).to_be_visible(timeout=60000)
    assert "".join(page.locator(".token").all_text_contents()) == f"a bc{EVIL}c"
    page.get_by_label("Reference 1").fill("")
    score(page)
    expect(page.get_by_role("status")).to_contain_text("Add a reference")
    expect(page.get_by_text("Out of date")).to_be_visible()
