import socket
import threading
import traceback

import pytest

from manyref.data.example import Message
from manyref.models.server import ChatServer, Reply, RequestFailed, ServerError
from manyref.runtime.addresses import base_url, without_credentials
from manyref.runtime.errors import InputError
from manyref.runtime.parallel import as_finished
from tests.chat_server import Raw, chat_server, completion

HELLO = [Message("user", "Hello")]
KEY = "sk-very-secret"


def test_a_request_goes_to_the_url_whatever_the_environment_says(monkeypatch):
    replies = completion("a", None, finish_reason="length")
    with chat_server(lambda request: replies) as mock, chat_server(str) as other:
        monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("http_proxy", other.url)
        found = ChatServer(mock.url + "/chat/completions", "m").chat(HELLO, {"n": 2, "seed": None})
    assert found == [Reply("a", "length"), Reply("", "length")]
    assert mock.requests == [
        {"model": "m", "messages": [{"role": "user", "content": "Hello"}], "n": 2}
    ]
    assert mock.keys == {f"Bearer {KEY}"} and not other.keys


def test_rate_limits_and_faults_are_retried():
    replies = iter([Raw(429), Raw(503), "fine"])
    with chat_server(lambda request: next(replies)) as mock:
        assert ChatServer(mock.url, "m").chat(HELLO)[0].text == "fine"


@pytest.mark.parametrize(
    ("reply", "kind", "words", "calls"),
    [
        (Raw(401, {"error": {"message": f"Bad key {KEY}"}}), ServerError, "OPENAI_API_KEY", 1),
        (Raw(404, {"error": {"message": "No such model"}}), ServerError, "No such model", 1),
        (Raw(307, "", {"location": "/v1/chat/completions"}), ServerError, "redirects", 1),
        (Raw(400, {"error": {"message": f"Too long, {KEY}"}}), RequestFailed, "Too long", 1),
        (Raw(500, f"Bearer {KEY}"), RequestFailed, "500", 3),
        (Raw(200, "<html>"), RequestFailed, "JSON|no chat completion", 1),
        (Raw(200, {"choices": [], "key": KEY}), RequestFailed, "no chat completion", 1),
        (Raw(200, {"choices": [{"text": "a"}]}), RequestFailed, "no chat completion", 1),
    ],
)
def test_failures_are_named_without_the_key(monkeypatch, reply, kind, words, calls):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with chat_server(lambda request: reply) as mock, pytest.raises(kind, match=words) as caught:
        ChatServer(mock.url, "m", retries=2).chat(HELLO)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert len(mock.requests) == calls


def test_a_silent_server_and_an_absent_one():
    over = threading.Event()
    with chat_server(lambda request: over.wait() and "late") as mock:
        with pytest.raises(RequestFailed, match="no reply within"):
            ChatServer(mock.url, "m", timeout=0.2, retries=0).chat(HELLO)
        over.set()
    with socket.socket() as deaf, pytest.raises(ServerError, match="cannot be reached"):
        deaf.bind(("127.0.0.1", 0))
        ChatServer(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", "m", retries=0).chat(HELLO)


def test_parameters_that_a_reasoning_model_rejects():
    def answer(request):
        if "max_tokens" in request:
            return Raw(400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
        if "temperature" in request:
            return Raw(400, {"error": {"message": "Unsupported value: 'temperature'."}})
        return str(request.get("max_completion_tokens"))

    with chat_server(answer) as mock:
        server = ChatServer(mock.url, "m")
        for _ in range(2):
            assert server.chat(HELLO, {"max_tokens": 9}, {"temperature": 0})[0].text == "9"
        assert len(mock.requests) == 4  # the second call knows
        with pytest.raises(RequestFailed, match="temperature"):
            server.chat(HELLO, {"temperature": 0.7})


@pytest.mark.parametrize(
    "url",
    [
        "http://me:secret@host/v1",
        "https://host/v1?key=secret",
        "me:secret@host",
        "http://me:se/cret@h",
    ],
)
def test_credentials_in_a_url_are_refused_and_hidden(url):
    with pytest.raises(InputError, match="OPENAI_API_KEY") as caught:
        base_url(url)
    assert "cret" not in str(caught.value) + without_credentials(f"judge:url={url},model=m")


@pytest.mark.parametrize("url", ["localhost:8000", "file:///v1", "http://", "http://h:port/v1"])
def test_other_urls_are_refused(url):
    with pytest.raises(InputError, match="not a web address"):
        base_url(url)


def test_concurrency_is_bounded_and_an_error_loses_no_result():
    together = threading.Barrier(3, timeout=30)
    with chat_server(lambda request: str(together.wait())) as mock:
        server = ChatServer(mock.url, "m")
        done = dict(as_finished(lambda n: server.chat(HELLO), range(9), 3))
    assert sorted(done) == list(range(9)) and mock.busiest == 3

    started, yielded = [], []

    def work(n):
        started.append(n)
        return 1 / n

    with pytest.raises(ZeroDivisionError):
        for n, _ in as_finished(work, range(1000), 3):
            yielded.append(n)
    assert sorted([0, *yielded]) == sorted(started) and len(started) < 1000
