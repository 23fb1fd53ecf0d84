"""Time and memory through the command line, at a usual size and at ten times that."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.harness import report, timed
from manyref.runtime.files import write_jsonl
from tests import shared

NGRAMS = [
    f"-m{m}" for m in "bleu self-bleu chrf rougeL distinct-2 corpus-bleu corpus-distinct-2".split()
]


def rows(examples, systems, outputs, reference_count=3):
    """Real sentences, each made distinct by a number."""
    texts, rng = (
        [t for row in shared.rows("commongen/train") for t in row["references"]],
        random.Random(0),
    )
    for n in range(examples):
        references = rng.sample(texts, reference_count)
        for system in range(systems):
            drawn = [f"{text} {n % 997}" for text in rng.sample(texts, outputs)]
            yield {
                "id": n,
                "source": f"source {n}",
                "references": references,
                "outputs": drawn,
            } | ({"system": f"s{system % 5}/epoch-{system // 5 + 1}"} if systems > 1 else {})


def measured(*arguments):
    """Seconds, and peak gigabytes."""
    process = subprocess.Popen(
        [sys.executable, "-m", "manyref", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    seconds, (_, status, usage) = timed(os.wait4, process.pid, 0)
    assert status == 0, arguments
    return seconds, usage.ru_maxrss * 1024 / 1e9


def growth(name, folder, shape, command, *arguments, gigabytes=float("inf")):
    figures = []
    for examples in (shape[0] // 10, shape[0]):
        write_jsonl(folder / "rows.jsonl", rows(examples, *shape[1:]))
        figures.append(measured(*command.split(), folder / "rows.jsonl", *arguments))
    (small, _), (large, memory) = figures
    text = f"{large / small:7.1f}x (at most 11x): {small:.1f} s to {large:.1f} s, {memory:.2f} GB"
    return report(name, text, large / small <= 11 and memory < gigabytes)


def browsing(path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        ).new_page()

        def after(action, text):
            return timed(lambda: (action(), page.locator("#position", has_text=text).wait_for()))[0]

        opened = after(lambda: page.goto(path.as_uri()), "of 10000")
        searched = after(lambda: page.fill("#search", "source 9999"), "1 to 1 of 1")
    figures = f"opens in {opened:.1f} s, a first search takes {searched:.1f} s; {path.stat().st_size / 1e6:.0f} MB"
    return report("that report in Chromium", figures, max(opened, searched) < 5)


def run():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield growth(
            "7 n-gram metrics, to 1,000,000 outputs in threes",
            folder,
            (333_340, 1, 3),
            "score",
            *NGRAMS,
            gigabytes=2,
        )
        yield growth(
            "7 n-gram metrics, to 1,000,000 single outputs",
            folder,
            (1_000_000, 1, 1),
            "score",
            *NGRAMS,
            gigabytes=2,
        )
        yield growth(
            "7 n-gram metrics, to 10,000,000 with one reference each",
            folder,
            (10_000_000, 1, 1, 1),
            "score",
            *NGRAMS,
            gigabytes=4,
        )
        yield growth(
            "sbert, self-sbert, to 30,000 outputs",
            folder,
            (10_000, 1, 3),
            "score",
            "-msbert",
            "-mself-sbert",
        )
        yield growth(
            "study prepare, to 100 pools of 450",
            folder,
            (100, 1, 450),
            "study prepare",
            "--out",
            folder / "study",
        )
        yield growth(
            "a report, to 50 systems and 10,000 examples",
            folder,
            (10_000, 50, 3),
            "score",
            "-mbleu",
            "-mself-bleu",
            "--report",
            folder / "r.html",
        )
        yield browsing(folder / "r.html")
