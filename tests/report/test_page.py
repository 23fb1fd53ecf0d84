"""The report, in a real browser."""

import base64
import csv
import re

import pytest
from playwright.sync_api import expect

import manyref
from manyref.scoring.catalogue import describe
from tests.report.runs import EVIL, MODES, OVERALL, compared, rows_of

pytestmark = pytest.mark.slow
ARABIC = "لماذا قد يكون الشارع مبللاً؟"


@pytest.fixture
def show(page, tmp_path):
    def show(comparison):
        manyref.export(comparison, tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("#position")).to_contain_text(" of ")

    return show


def downloaded(page, name):
    return base64.b64decode(page.get_attribute(f"a[download='{name}']", "href").split(",")[1])


def test_the_verdict_gives_the_evidence_the_cost_and_what_was_left_out(page, show):
    rows = rows_of("careful", 0.1, count=30) + rows_of(EVIL, 0.7)
    comparison = compared(rows, baseline=EVIL)
    show(comparison)
    expect(page.locator("h1")).to_have_text("Pick: careful.")
    expect(page.locator("#evidence")).to_contain_text("It rests on overall.")
    assert page.locator(".ranking bdi").all_inner_texts() == ["careful", EVIL]
    assert page.locator(".scores tbody bdi").all_inner_texts()[:2] == ["careful", EVIL]
    cost = page.inner_text("#cost")
    assert "On rouge1 it gives up nothing" in cost
    gap = re.search(r"On self-bleu it scores .* The gap of ([\d.]+) is significant", cost)[1]
    expected = comparison.test("careful", EVIL, "self-bleu").difference
    assert float(gap) == pytest.approx(expected, abs=0.5)
    expect(page.locator("#left-out li").first).to_contain_text("leaves out 6")
    assert page.locator("#left-out").bounding_box()["y"] < 500
    expect(page.locator("#differences tbody th")).to_have_text("careful")
    assert page.locator(".meanings dt").all_inner_texts() == ["overall", "rouge1", "self-bleu"]
    expect(page.locator(".meanings dd").last).to_have_text(describe("self-bleu")[0].meaning)
    assert page.locator("img").count() == 0
    assert EVIL in page.locator(".wide svg text").all_text_contents()

    page.locator("#scores").get_by_role("button", name="self-bleu").first.click()
    page.locator("#scores").get_by_role("button", name="self-bleu").first.click()
    expect(page.locator("#scores tbody th").first).to_contain_text(EVIL)


def test_the_verdict_says_why_there_is_no_pick_or_no_test(page, show):
    rows = rows_of("a", 0.1, count=5) + rows_of("b", 0.7, count=5)
    show(compared(rows, ["rouge1", "self-bleu"]))
    expect(page.locator("h1")).to_have_text("No pick.")
    expect(page.locator("h1 + p")).to_contain_text("needs the metric overall")
    expect(page.locator("#cost")).to_contain_text("b has the best self-bleu")
    show(compared(rows))
    expect(page.locator("h1")).to_have_text("Highest overall: a.")
    expect(page.locator("h1 + p")).to_contain_text("too few examples to test")
    assert page.locator("td.leads, .tag.tied, #scores td small").count() == 0
    assert "significant" not in page.inner_text("#cost")


def test_outputs_are_grouped_by_answer_with_their_scores(page, show):
    sets = {
        "varied": [
            ["Dog one", "Cat one", "Cat two", "Sorry no", "Cat one"],
            ["A", "B", "C", "D", ""],
        ],
        "stuck": [["Cat one", "Cat two", "Cat three", "Cat four", "Cat five"], list("ABCDE")],
    }
    rows = [
        {
            "source": f"prompt {n}",
            "system": name,
            "outputs": outputs,
            "references": ["Cat two", "Dog"],
        }
        for name, own in sets.items()
        for n, outputs in enumerate(own)
    ]
    show(compared(rows, ["rouge1", MODES]))
    varied = page.locator(".set").first
    assert varied.locator("h5").all_inner_texts() == [
        "Answer 1 · 3 outputs",
        "Answer 2 · 1 output",
        "No answer · 1 output",
    ]
    expect(varied.locator(".output").first).to_have_text("Cat one×2rouge1 0.50")
    varied.get_by_text("1 more with this answer").click()
    expect(varied.locator(".output").nth(1)).to_have_text("Cat tworouge1 1.00")
    page.check("#closest")
    expect(varied.locator(".answer").nth(1).locator(".reference .text")).to_have_text("Dog")

    expect(page.locator("#collapse ol")).to_have_text(
        "prompt 01 of 2 systems", use_inner_text=False
    )
    page.get_by_role("link", name="1 collapsed").click()
    expect(page.locator("#position")).to_have_text("1 to 1 of 1")
    expect(page.locator(".set .name")).to_have_text("stuck")
    page.get_by_role("link", name="2 with junk").click()
    expect(page.locator("#position")).to_have_text("1 to 2 of 2")

    show(compared(rows, ["rouge1"]))  # without modes, only copies are one answer
    expect(page.locator("#collapse")).to_contain_text("No system collapses")
    expect(page.locator(".set").first.locator(".answer")).to_have_count(4)


def test_the_real_modes_gives_the_groups(page, show, models):
    rows = [{"outputs": ["7", "8", "7", "9"], "q": [1, 1, 1, 0]}]
    show(compared(rows, [f"modes:encoder={models('bert')},quality=column:q"]))
    titles = ["Answer 1 · 2 outputs", "Answer 2 · 1 output", "No answer · 1 output"]
    assert page.locator("h5").all_inner_texts() == titles


def test_outputs_that_could_not_be_judged_are_not_called_junk(page, show):
    show(compared([{"outputs": ["A", "Sorry"]}, {"outputs": ["A", "B", "Unknown"]}], [MODES]))
    assert page.locator(".set .count").all_inner_texts() == ["1 answer", "3 texts"]
    expect(page.locator(".shares")).to_contain_text("1 with junk")


def test_everything_follows_a_slice_and_survives_a_reload(page, show):
    rows = rows_of("a", 0.1) + rows_of("b", 0.6)
    for row in rows:
        row["level"] = [1, 10, 2][row["id"] % 3]
        if row["level"] == 10 and row["system"] == "a":
            row["outputs"] = ["x y"] * 4
    comparison = compared(rows, by="level")
    show(comparison)
    assert page.locator("#slice option").all_inner_texts() == ["all", "1", "2", "10"]
    whole_plot = page.inner_html(".wide")
    page.locator("#slices").get_by_role("link", name="10").click()
    expect(page.locator("h1")).to_have_text("Highest overall: b.")
    expect(page.locator("#position")).to_have_text("1 to 8 of 8")
    assert page.inner_html(".wide") != whole_plot
    expect(page.locator("#collapse")).to_contain_text("8 collapsed")
    table = list(csv.DictReader(downloaded(page, "scores-10.csv").decode().splitlines()))
    assert float(table[1]["rouge1"]) == comparison.slices["10"]["b"]["rouge1"].value
    assert downloaded(page, "tradeoff-10.pdf").startswith(b"%PDF")
    assert downloaded(page, "tradeoff-10.png").startswith(b"\x89PNG")

    page.fill("#search", "SOURCE  1")
    expect(page.locator("#position")).to_have_text("1 to 5 of 5")  # 1, 10, 13, 16 and 19
    page.reload()
    expect(page.locator("#position")).to_have_text("1 to 5 of 5")
    expect(page.locator("#search")).to_have_value("SOURCE  1")
    expect(page.locator("h1")).to_have_text("Highest overall: b.")
    page.go_back()
    expect(page.locator("#position")).to_have_text("1 to 10 of 24")

    page.goto(page.url.split("#")[0] + "#slice=gone&first=gone&only=x&from=-3&at=99")
    expect(page.locator("#position")).to_have_text("1 to 10 of 24")


def test_searching_and_sorting_cover_the_chosen_systems(page, show, monkeypatch):
    monkeypatch.setattr("manyref.report.page.browser_data._BLOCK_OUTPUTS", 150)
    rows = [row for n in range(7) for row in rows_of(f"system {n}", 0.8)]
    rows[5 * 24 + 17]["outputs"] = [rows[17]["references"][0]] * 3 + ["a (rare) find"]
    show(compared(rows))
    page.select_option("#first", "system 1")
    page.select_option("#second", "system 2")
    page.fill("#search", "(rare")
    expect(page.locator("#position")).to_have_text("No example matches")
    page.select_option("#first", "")
    expect(page.locator("#position")).to_have_text("1 to 1 of 1")
    expect(page.locator(".set")).to_have_count(7)
    expect(page.locator(".set[open] .name")).to_have_text("system 5")
    expect(page.locator(".output mark")).to_have_text("(rare")

    page.fill("#search", "")
    page.locator(".wide .label", has_text="system 5").locator("text").click()
    expect(page.locator("#first")).to_have_value("system 5")
    page.select_option("#metric", "rouge1")
    page.select_option("#order", "high")
    expect(page.locator(".example > summary").first).to_contain_text("source 17")
    expect(page.locator(".output").first).to_contain_text("×3rouge1 1.00")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#position")).to_have_text("11 to 20 of 24")


def test_outputs_stand_under_their_own_source_in_its_own_direction(page, show):
    rows = [
        {"id": "q1", "system": "english", "source": "Why is the street wet?", "outputs": ["Rain."]},
        {"id": "q1", "system": "arabic", "source": ARABIC, "outputs": ["لقد أمطرت."]},
    ]
    show(compared(rows, ["distinct-1"]))
    english, arabic = page.locator(".given").all()
    assert english.locator(".text").all_inner_texts() == ["Why is the street wet?", "Rain."]
    assert arabic.locator(".text").all_inner_texts() == [ARABIC, "لقد أمطرت."]
    direction = "texts => texts.map(text => getComputedStyle(text).direction)"
    assert page.locator(".given .text").evaluate_all(direction) == ["ltr", "ltr", "rtl", "rtl"]


def test_long_answers_and_many_systems_fit_a_screen_a_phone_and_paper(page, show):
    names = [f"a-maker/chat-model-{n}-instruct" for n in range(24)]
    rows = [r for n, name in enumerate(names) for r in rows_of(name, n / 30, count=10, length=400)]
    for row in rows:
        row["source"] += " A whole article." * 200
    counts = [f"{kind}-{order}" for kind in ("distinct", "entropy") for order in range(1, 7)]
    comparison = compared(rows, ["rouge1", OVERALL, *counts])
    show(comparison)
    assert page.evaluate("document.documentElement.scrollHeight") < 8000
    page.locator(".set summary").first.click()
    output = page.locator(".output").first
    output.get_by_role("button", name="Show all").click()
    expect(output.locator(".text")).to_have_text(comparison[comparison.pick].rows[0].outputs[0])

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    texts = page.locator("#plot svg:visible text")
    assert all(any(name in text for text in texts.all_text_contents()) for name in names)
    size = "t => parseFloat(getComputedStyle(t).fontSize) * Math.hypot(t.getScreenCTM().a, t.getScreenCTM().b)"
    assert min(texts.evaluate_all(f"texts => texts.map({size})")) >= 10
    name, score = (page.locator(f"#scores tbody {cell}").first for cell in ("th", "td"))
    assert score.bounding_box()["x"] + score.bounding_box()["width"] <= 360
    page.locator("#scores .scroll").evaluate("box => box.scrollLeft = 9999")
    assert name.bounding_box()["x"] >= 0

    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    edges = page.locator("#scores td").evaluate_all(
        "all => all.map(c => c.getBoundingClientRect().right)"
    )
    assert max(edges) <= 700


def test_a_sweep_is_drawn_against_its_setting(page, show):
    rows = [r for t in (0.2, 0.7, 1.2) for r in rows_of(f"out temperature={t}", t / 2)]
    show(compared(rows))
    expect(page.locator("#sweep h2")).to_have_text("By temperature")
    expect(page.locator("#sweep svg")).to_have_count(3)
    assert {"0.2", "0.7", "1.2", "overall"} <= set(page.locator("#sweep text").all_text_contents())


@pytest.mark.parametrize("direction", ["precision", "recall"])
def test_token_colours(page, show, models, direction):
    rows = [{"outputs": ["a b", EVIL], "references": ["c d"]}, {"outputs": ["no reference"]}]
    show(compared(rows, [f"bartscore:model={models('bart')},direction={direction}"]))
    expected = f"a b{EVIL}" if direction == "precision" else "c dc d"
    assert "".join(page.locator(".token").all_text_contents()) == expected
