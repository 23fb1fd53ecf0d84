"""Rating in real browsers, against a real server on loopback."""

import os
import re
import shutil
import socket
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.studies import (
    EVIL,
    filled_form,
    make_comparison,
    make_study,
    rate_by_keyboard,
    raters_in,
    ratings_in,
    serving,
    system_rows,
)

pytestmark = pytest.mark.slow


def consent(page, url):
    page.goto(url)
    page.get_by_label("I agree").check()
    page.get_by_role("button", name="Start").dblclick()
    expect(page.locator("#step")).to_contain_text("Practice")


def numbers(page):
    return [field.input_value() for field in page.locator("input[inputmode]").all()]


def test_a_whole_visit_by_keyboard_on_a_phone(folder, page):
    make_study(folder, groups_per_rater=2, completion_code="C0&DE")
    with serving("study", "serve", folder) as url:
        page.set_viewport_size({"width": 375, "height": 700})
        consent(page, url + "?PROLIFIC_PID=p<1>&STUDY_ID=s")
        for screen in range(9):
            expect(page.locator("#step")).to_contain_text(f"question {screen % 3 + 1}")
            if screen == 4:  # the tab is closed, and the link opened on another device
                page.context.clear_cookies()
                page.goto(url + "?PROLIFIC_PID=p<1>")
                page.get_by_label("I agree").check()
                page.keyboard.press("Enter")
                expect(page.locator("#step")).to_have_text("Item 1 of 2, question 2 of 3")
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
            assert page.locator("img").count() == 0
            assert not re.search(r"g\d|0\.\d{3}", page.inner_html("main"))  # ids or scores
            rate_by_keyboard(page)
        expect(page.locator("#code")).to_have_text("C0&DE")
        link = page.get_by_role("link", name="Return to Prolific").get_attribute("href")
        assert urlsplit(link).query == "cc=C0%26DE"
    ratings = ratings_in(folder)
    assert len(ratings) == 2 * 3 * 3
    assert all(rating.value == 10 * (rating.option + 1) for rating in ratings)
    assert [(r.participant, r.checks, r.failed) for r in raters_in(folder)] == [("p<1>", 1, 0)]


def test_typed_numbers_survive_refresh_back_and_a_fault(folder, page):
    make_study(folder)
    with serving("study", "serve", folder) as url:
        consent(page, url)
        assert len(raters_in(folder)) == 1
        rate_by_keyboard(page)
        page.keyboard.type("50")  # the cursor starts in the first field
        page.get_by_label("Answer 2").fill("60")
        page.reload()
        assert numbers(page) == ["50", "60", ""]
        page.go_back()
        expect(page.locator("#step")).to_have_text("Practice, question 2 of 3")
        assert numbers(page) == ["50", "60", ""]

        page.get_by_label("Answer 3").fill("eighty")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Answer 3 needs")
        page.keyboard.type("80")
        assert numbers(page) == ["50", "60", "80"]
        page.reload()
        assert numbers(page) == ["50", "60", "80"]

        other_tab = page.context.new_page()
        other_tab.goto(url)
        other_tab.get_by_label("Answer 1").fill("70")
        with other_tab.expect_navigation():
            other_tab.keyboard.press("Enter")
        page.get_by_role("button", name="Next").click()
        expect(page.get_by_role("alert")).to_contain_text("You sent 50; 60; 80")
        page.get_by_role("button", name="Continue").click()
        expect(page.locator("#step")).to_have_text("Practice, question 3 of 3")
        assert numbers(page) == ["", "", ""]


@pytest.mark.parametrize("width", [375, 1280])
def test_long_answers_are_readable_and_their_field_stays_in_view(folder, page, width):
    rows = system_rows(2, words=400)
    for row in rows:
        row["outputs"][1] = f"## Title\n\n- **bold** {EVIL}\n- [a](https://a.example) ![b](b.png)"
    make_comparison(folder, rows, check_every=0)
    with serving("study", "serve", folder) as url:
        page.set_viewport_size({"width": width, "height": 700})
        consent(page, url)
        rate_by_keyboard(page)
        assert "model-" not in page.content()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".set a, .set img").count() == 0
        expect(page.locator(".set li").first).to_have_text(f"bold {EVIL}")
        for one in page.locator(".set").all():
            last = one.locator(".written").last
            last.evaluate("answer => answer.scrollIntoView({block: 'end'})")
            assert last.bounding_box()["width"] > 260
            expect(one.locator("input")).to_be_in_viewport(ratio=1)


@pytest.fixture
def firefox(tmp_path):
    """The system's Firefox, which Playwright cannot drive, through Mozilla's own driver."""
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(
        bin=program,
        port=port,
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "gecko.log"),
        prefs={"network.dns.disabled": True},  # it must reach no other host
    )
    driver.start_session()
    driver.timeout.implicit = 15
    yield driver
    driver.cleanup()


def test_a_whole_visit_in_firefox(folder, firefox):
    def find(selector):
        return firefox.find_element("css selector", selector)

    make_comparison(folder, groups_per_rater=2, check_every=1, completion_code="DONE1")
    with serving("study", "serve", folder) as url:
        firefox.navigate(url + "?PROLIFIC_PID=fox")
        find("[name=agree]").click()
        find("button").click()
        find("[name=rating-1]").send_keys("42")
        firefox.refresh()
        assert find("[name=rating-1]").get_property("value") == "42"
        find("[name=rating-1]").clear()
        for screen in range(3):
            find(f"progress[value='{screen}']")
            for name, number in filled_form(firefox.page_source).items():
                if name.startswith("rating"):
                    find(f"[name={name}]").send_keys(number)
            find("button").click()
        assert find("#code").text == "DONE1"
    assert [(r.status, r.groups, r.failed) for r in raters_in(folder)] == [("finished", 2, 0)]
