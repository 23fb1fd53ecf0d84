"""Every `sh` and `python` example in the docs runs. Commands in `text` blocks are parsed.

Those are the ones that serve until stopped, download a data set, or take hours.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from manyref.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_examples_and_links(path, cli, write, monkeypatch):
    monkeypatch.setenv("MANYREF_CACHE_MB", "10")  # several pages score the same file
    shutil.copytree(ROOT / "examples", "examples")
    text = path.read_text(encoding="utf-8")
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if language == "python":
            exec(code, {"__name__": __name__})
        for line in code.replace("\\\n", "").splitlines() if language in ("sh", "text") else ():
            if line.startswith("manyref ") and language == "text":
                parse(shlex.split(line, comments=True)[1:])
            elif line.startswith("manyref ") and "--ray" not in line:
                cli(*shlex.split(line, comments=True)[1:])
            elif language == "sh":
                subprocess.run(
                    f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH; {line}",
                    shell=True,
                    check=True,
                )
    for page, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / page if page else path
        assert target.exists(), page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def parse(arguments):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    command.make_context("manyref", arguments)
