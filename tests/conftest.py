import json
import os
import re
import shutil

import pytest
from hypothesis import HealthCheck, settings

from manyref.cli.main import main
from tests import shared, tiny

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _no_user_cache(tmp_path_factory):
    os.environ |= {"MANYREF_CACHE": str(tmp_path_factory.mktemp("cache")), "MANYREF_CACHE_MB": "0"}


@pytest.fixture(scope="session")
def data():
    """The folder of third-party data."""
    if not shared.DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{shared.DATA} is absent")
    return shared.DATA


@pytest.fixture(scope="session")
def parity(data):
    return list(map(json.loads, (data.parent / "cases/parity.jsonl").read_text().splitlines()))


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """`models("bert")` is the folder of a tiny model with random weights."""
    return tiny.Models(tmp_path_factory.mktemp("models"))


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in a fresh working folder: text, bytes, or rows as JSON Lines."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def cli(capsys):
    """Run a command in this process, check its exit status, and give what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert exit.value.code == status, printed.err
        return printed

    return run


@pytest.fixture(scope="session")
def browser():
    """Real Chromium: the system's, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser):
    """A page on which a script error, a dialog or a request to another host fails the test."""
    context = browser.new_context()
    page, faults = context.new_page(), []
    page.set_default_timeout(15000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.route(
        re.compile(r"https?://(?!127\.0\.0\.1[:/])"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def judged(models):
    """The options that put the recommended metrics on tiny models."""
    nli = models("bert", ("neutral", "ENTAILMENT", "contradiction"))
    return f"encoder={models('bert')},nli={nli}"
