"""Made-up studies, and servers to rate them on."""

import json
import random
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

from manyref.study.wording import default_wording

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
    (folder / "secret").write_text("the researcher's secret")
    wording = default_wording()
    for key, value in settings.items():
        wording = re.sub(rf"(?m)^{key} = .*", f"{key} = {json.dumps(value)}", wording, count=1)
    (folder / "study.toml").write_text(wording)
    return folder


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


def filled_form(html, attentive=True):
    """The form of a rating page. Option #k gets 10 (k + 1)."""
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', html))
    for place, card in enumerate(re.findall(r'(?s)<label class="card">.*?</label>', html), 1):
        check, option = re.search(r"type (\d+) for", card), re.search(r" #(\d)<", card)
        form[f"rating-{place}"] = (
            check[1] if check and attentive else str(10 * (int(option[1]) + 1) if option else 100)
        )
    return form
