"""The playground, in a real browser."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.studies import EVIL, serving


@pytest.mark.slow
def test_the_playground(page, models):
    bartscore = f"bartscore:model={models('bart')}"
    with serving("playground", "-m", bartscore) as url:
        page.goto(url)
        page.get_by_label("References").fill("a b\nc")
        page.get_by_label("Outputs").fill(f"a b\n{EVIL}")
        page.get_by_label(bartscore).check()
        page.get_by_role("button", name="Score").click()
        expect(page.locator("#results table")).to_have_count(3, timeout=60000)
        assert page.locator("#results table").nth(1).locator("td").all_inner_texts()[1:3] == [
            "100",
            "0",
        ]
        assert "".join(page.locator(".token").all_text_contents()) == f"a b{EVIL}"
        page.get_by_label("References").fill("")
        page.get_by_role("button", name="Score").click()
        expect(page.get_by_role("status")).to_contain_text("has no references")

        attempt = {
            "source": "",
            "references": ["a"],
            "outputs": ["a"],
            "metrics": ["custom:function=os:getcwd"],
        }
        assert "not offered" in httpx.post(url + "score", json=attempt, trust_env=False).text
        assert (
            httpx.get(url, headers={"Host": "elsewhere.example"}, trust_env=False).status_code
            == 400
        )
