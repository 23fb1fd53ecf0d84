"""The round trip from a stand-in for Prolific, through an HTTPS proxy, and back. All on loopback."""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.studies import SECRET, make_comparison, rate_by_keyboard, raters_in, serving

LINK = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
PARTICIPANT = "5f3c9a1b2d4e6f7a8b9c0d1e"


@contextmanager
def running(handle, tls=None):
    """A server that answers each request with `handle(request)`: status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = handle(self)
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def proxy_to(url):
    """Serves the study under /study/, with the headers that docs/raters.md has nginx add."""

    def handle(request):
        if not request.path.startswith("/study/"):
            return 404, [], b""
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        added = {
            "Host": urlsplit(url).netloc,
            "X-Forwarded-Proto": "https",
            "X-Forwarded-For": "127.0.0.2",
        }
        upstream = HTTPConnection(urlsplit(url).netloc)
        path = request.path.removeprefix("/study")
        upstream.request(request.command, path, body, dict(request.headers) | added)
        response = upstream.getresponse()
        return response.status, response.getheaders(), response.read()

    return handle


class Prolific:
    """Fills in a study's link for one participant, and takes their code at the end."""

    def __init__(self, link):
        ids = {"PROLIFIC_PID": PARTICIPANT, "STUDY_ID": "study1", "SESSION_ID": "session1"}
        for name, value in ids.items():
            link = link.replace("{{%" + name + "%}}", value)
        self.link, self.codes = link, []

    def __call__(self, request):
        if (parts := urlsplit(request.path)).path == "/submissions/complete":
            self.codes.append(dict(parse_qsl(parts.query))["cc"])
        return (
            200,
            [("Content-Type", "text/html")],
            f'<a href="{self.link}">Open study</a>'.encode(),
        )


@pytest.fixture
def tls(tmp_path):
    pem = tmp_path / "proxy.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=127.0.0.1".split()
    subprocess.run([*command, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context


@pytest.mark.slow
def test_from_prolific_through_an_https_proxy_and_back(folder, browser, tls):
    make_comparison(folder, groups_per_rater=2, completion_code="C0DE 1")
    credentials = dict(zip(("username", "password"), SECRET, strict=True))
    with (
        serving("study", "serve", folder) as url,
        running(proxy_to(url), tls) as proxy,
        running(prolific := Prolific(f"https://127.0.0.1:{proxy}/study/{LINK}")) as port,
        browser.new_context(ignore_https_errors=True, http_credentials=credentials) as context,
    ):
        page, home = context.new_page(), f"http://localhost:{port}"  # another site than the study's
        page.goto(home)
        page.get_by_role("link").click()
        page.get_by_label("I agree").check()
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#step")).to_have_text("Practice")
        rate_by_keyboard(page)
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in context.cookies()] == [
            (True, True)
        ]

        page.goto(home)  # the participant lost the tab, and opens the study from Prolific again
        page.get_by_role("link").click()
        expect(page.locator("#step")).to_have_text("Item 1 of 2")
        rate_by_keyboard(page)
        rate_by_keyboard(page)
        back = urlsplit(page.get_by_role("link", name="Return to Prolific").get_attribute("href"))
        assert (back.scheme, back.netloc) == ("https", "app.prolific.com")
        page.goto(f"{home}{back.path}?{back.query}")
        assert prolific.codes == ["C0DE 1"]

        page.goto(f"https://127.0.0.1:{proxy}/study/progress")
        expect(page.locator("#to-pay")).to_have_value(PARTICIPANT)
        with page.expect_download() as download:
            page.get_by_role("link", name="ratings.csv").click()
        assert len(download.value.path().read_text().splitlines()) == 1 + 2 * 3
    assert [rater.status for rater in raters_in(folder)] == ["finished"]
