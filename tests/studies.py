"""Made-up studies, and servers to rate them on."""

import json
import random
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import httpx

from manyref.study.comparison.preparing import prepare_comparison
from manyref.study.folder import Kind
from manyref.study.records import Records
from manyref.study.wording import default_wording

SECRET = ("anyone", "the researcher's secret")
EVIL = "=cmd|<img src=x onerror=alert(1)>"
WORDS = "rain pipe road car water street night wet burst fell cold old new big red cheese".split()


def make_study(folder, count=6, **settings):
    """Groups of three options, whose cosines trade off within a group and vary between groups."""
    rng, groups = random.Random(0), []
    for n in range(count):
        texts = [" ".join(rng.sample(WORDS, 4)) for _ in range(6)]
        distance, base = rng.uniform(-0.3, 0.3), (rng.uniform(0.3, 0.6), rng.uniform(0.4, 0.7))
        options = [
            {
                "text": f"{EVIL * (n < 6)}{text} #{k}",
                "accuracy": base[0] + k * 0.1234,
                "diversity": base[1] - k * 0.1234,
                "distance": distance,
            }
            for k, text in enumerate(texts[:3])
        ]
        groups.append(
            {
                "id": f"g{n}",
                "source": f"source {n}",
                "references": texts[3:5],
                "fixed": texts[5],
                "distance": distance,
                "options": options,
            }
        )
    folder.mkdir()
    (folder / "groups.jsonl").write_text("".join(json.dumps(group) + "\n" for group in groups))
    (folder / "study.json").write_text('{"format": 1}')
    (folder / "study.toml").write_text(default_wording(Kind.TRADEOFF))
    return configure(folder, **settings)


def system_rows(count=24, systems=3, words=4):
    """Rows in which system k says k + 1 different things, and marks its first output with #k."""
    rng, rows = random.Random(0), []
    for n in range(count):
        for k in range(systems):
            texts = [" ".join(rng.choices(WORDS, k=words)) for _ in range(k + 1)]
            outputs = [f"{texts[0]} #{k}", *(texts[at % len(texts)] for at in (1, 2))]
            rows.append(
                {"id": n, "system": f"model-{k}", "source": f"source {n}", "outputs": outputs}
            )
    return rows


def make_comparison(folder, rows=None, per_screen=None, **settings):
    prepare_comparison(rows or system_rows(), folder, per_screen=per_screen)
    return configure(folder, **settings)


def configure(folder, **settings):
    wording = (folder / "study.toml").read_text()
    for key, value in settings.items():
        wording = re.sub(rf"(?m)^{key} = .*", f"{key} = {json.dumps(value)}", wording, count=1)
    (folder / "study.toml").write_text(wording)
    (folder / "secret").write_text(SECRET[1])
    return folder


def ratings_in(folder):
    with Records(folder) as records:
        return records.ratings()


def raters_in(folder):
    with Records(folder) as records:
        return records.raters()


@contextmanager
def serving(*arguments, ending=signal.SIGKILL):
    """Run a server on a free loopback port; yield its address. It ends by a signal."""
    command = [sys.executable, "-m", "manyref", *map(str, arguments), "--port", "0"]
    # A background job would ignore Ctrl-C.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
        finally:
            process.send_signal(ending)


def client_for(url, **options):
    return httpx.Client(base_url=url, follow_redirects=True, trust_env=False, **options)


def start(client, **origin):
    """Open the link and consent. It gives the first rating page."""
    client.get("./", params=origin)
    return client.post("consent", data={"agree": "yes", **origin}).text


def finish(client, html, attentive=True):
    """Rate every screen that is left. It gives the last page."""
    while form := filled_form(html, attentive):
        html = client.post("rate", data=form).text
    return html


def filled_form(html, attentive=True):
    """The form of a rating page, and empty for any other. An option marked #k gets 10 (k + 1)."""
    cards = re.findall(
        r'(?s)<label class="card">.*?</label>|<section class="set">.*?</section>', html
    )
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', html)) if cards else {}
    for place, card in enumerate(cards, 1):
        check, option = re.search(r"type (\d+) for", card), re.search(r" #(\d)<", card)
        form[f"rating-{place}"] = (
            check[1] if check and attentive else str(10 * (int(option[1]) + 1) if option else 100)
        )
    return form


def rate_by_keyboard(page):
    """Fill in and send the screen that a browser shows."""
    form = filled_form(page.content())
    page.locator("[name=rating-1]").focus()
    for name in (name for name in form if name.startswith("rating")):
        page.keyboard.type(form[name])
        page.keyboard.press("Tab")
    with page.expect_navigation():
        page.locator("form button").press("Enter")
