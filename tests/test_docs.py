"""Every example in the docs runs.

`sh` and `python` blocks run as written. Commands in `text` blocks download a data set, take hours
or serve until stopped, so they run on a local mirror, on tiny models and a few rows, or for one
visit. `.ci/run` runs the README's two `make` commands.
"""

import importlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from benchmarks import observations
from manyref.similarity.bartscore import BartScore
from manyref.similarity.bertscore import BertScore
from tests import shared
from tests.chat_server import chat_server
from tests.studies import filled_form

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = ROOT / "tests/released/manual.md"
# The metrics that take a model of the user's own.
JUDGED = ("overall:quality=judge:", "judge:", "reward:", "modes:")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
@pytest.mark.large
def test_examples(path, cli, write, small, monkeypatch):
    monkeypatch.setenv("MANYREF_CACHE_MB", "10")  # several pages score the same file
    shutil.copytree(ROOT / "examples", "examples")
    run_examples(path.read_text("utf-8"), cli, small)


@pytest.mark.large
def test_examples_of_the_released_manual(cli, write, small, monkeypatch):
    """A page is run here unless today's manual, which runs above, has every line of its code."""
    monkeypatch.setenv("MANYREF_CACHE_MB", "10")
    rows = (ROOT / "examples/everyday.jsonl").read_text("utf-8").splitlines(keepends=True)
    few = [row for row in rows if int(json.loads(row)["id"]) <= 2]  # the default metrics are slow
    write("examples/everyday.jsonl", "".join(few))
    todays = {line for path in PAGES for line in code_lines(path.read_text("utf-8"))}
    for page in RELEASED.read_text("utf-8").split("\n## "):
        if not code_lines(page) <= todays:
            run_examples(page, cli, small)


def code_blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page)


def code_lines(page):
    """The lines of a page's code, without their comments."""
    lines = (line for _, code in code_blocks(page) for line in code.splitlines())
    return {line.partition("  #")[0].strip() for line in lines}


def run_examples(page, cli, small):
    for language, code in code_blocks(page):
        if language == "python":
            exec(code, {"__name__": __name__})
        for line in code.replace("\\\n", "").splitlines() if language in ("sh", "text") else ():
            if language == "text" and line.startswith(("manyref ", "python -m ")):
                small(shlex.split(line, comments=True))
            elif line.startswith("manyref ") and "--ray" not in line:
                cli(*shlex.split(line, comments=True)[1:])
            elif language == "sh" or line.startswith("awk "):
                folder = shlex.quote(str(Path(sys.executable).parent))
                subprocess.run(f"PATH={folder}:$PATH; {line}", shell=True, check=True)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links(path):
    for page, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / page if page else path
        assert target.exists(), page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else []
        assert not anchor or anchor in map(anchor_of, headings), anchor


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.fixture
def small(cli, models, judged, write, request):
    def run(words):
        extra = []
        if words[1] in ("data", "meta"):
            extra = ["--data-dir", mirror(request.getfixturevalue("data"))]
        if words[1] == "meta":
            write("prompts.txt", "In short\nThe gist\n")
            extra += ["--limit", 100]
        if words[1:3] == ["study", "fit"]:
            extra = ["-m", f"overall:{judged},reader=none"]
        if words[1] == "train":
            extra = ["--model", models("t5"), "--limit", 4, "--dev-limit", 3, "--epochs", 2]
            extra += ["--max-tokens", 4, "-m", f"overall:{judged}"]
        with pytest.MonkeyPatch.context() as patch, chat_server(lambda request: "Rain.") as mock:
            if words[1] == "generate":
                words[2], extra = str(models("llama")), ["--limit", 2, "--max-tokens", 4]
            if "--url" in words:
                words[words.index("--url") + 1] = mock.url
            if any("model=" in word for word in words if word.startswith(JUDGED)):
                mock.answer, words = lambda request: "yes", with_stand_ins(words, mock.url, models)
            patch.setattr(BartScore, "english", str(models("t5")))
            patch.setattr(BertScore, "english", str(models("bert")))
            patch.setattr("manyref.web.serving.run_server", visit)
            if words[:3] == ["python", "-m", "benchmarks.observations"]:
                observations.main(*words[3:])
            elif words[0] == "python":  # a fit takes long, and rewrites the package's weights
                importlib.import_module(words[2])
            else:
                cli(*words[1:], *extra)

    return run


def with_stand_ins(words, url, models):
    """A command about judges, on a mock server, tiny models and the first rows of the example."""
    Path("few.jsonl").write_text("".join(Path(words[2]).read_text().splitlines(True)[:2]))
    stand_ins = {
        r"examples/\w+\.jsonl": "few.jsonl",
        r"(?<=url=)[^,]+": url,
        r"(?<=^judge:model=)[^,]+$": models("t5"),
        r"(?<=^reward:model=)[^,]+": models("llama", ("reward",)),
    }
    for pattern, stand_in in stand_ins.items():
        words = [re.sub(pattern, str(stand_in), word) for word in words]
    return words


def mirror(data):
    """The upstream repositories' files, in one folder."""
    folder = Path("mirror")
    if not folder.exists():
        (folder / "data").mkdir(parents=True)
        for place in (*(data / "bartscore").iterdir(), *(data / "comve").iterdir()):
            (folder / place.name).symlink_to(place.resolve())
        for split, name in (("train", "train"), ("dev", "valid")):
            rows = shared.rows(f"commongen/{split}")[:100]
            pairs = [(row["source"], text) for row in rows for text in row["references"]]
            for side, texts in zip(("src", "trg"), zip(*pairs, strict=True), strict=True):
                (folder / f"data/{name}_{side}.txt").write_text("\n".join(texts), "utf-8")
    return folder


def visit(app, *_):
    """Open the first page. In a study, go on to rate everything."""
    with TestClient(app, "http://127.0.0.1") as client:
        if "consent" in client.get("/").raise_for_status().text:
            page = client.post("/consent", data={"agree": "yes"}).text
            while "rating-1" in (form := filled_form(page)):
                page = client.post("/rate", data=form).raise_for_status().text
