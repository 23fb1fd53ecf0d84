"""A mock of an OpenAI-compatible server, on loopback."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A response as it is sent. It asks the client to retry at once."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


def completion(*texts, finish_reason="stop"):
    choices = [
        {
            "index": n,
            "message": {"role": "assistant", "content": text},
            "finish_reason": finish_reason,
        }
        for n, text in enumerate(texts)
    ]
    return Raw(200, {"choices": choices})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with mock.lock:
            mock.requests.append(request)
            mock.keys.add(self.headers["authorization"])
            mock.busy += 1
            mock.busiest = max(mock.busiest, mock.busy)
        reply = mock.answer(request) if self.path == "/v1/chat/completions" else Raw(404)
        with mock.lock:
            mock.busy -= 1
        self.send(reply if isinstance(reply, Raw) else completion(reply))

    def do_GET(self):
        cards = self.server.cards() if self.path == "/v1/models" else None
        self.send(Raw(404) if cards is None else Raw(200, {"data": cards}))

    def send(self, reply):
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""


@contextmanager
def chat_server(answer):
    """Serve `answer(request)`, a text or a `Raw`. The server has `url`, `requests` and `busiest`."""
    with _Server(("127.0.0.1", 0), _Handler) as mock:
        mock.answer, mock.lock, mock.requests, mock.keys = answer, threading.Lock(), [], set()
        mock.busy = mock.busiest = 0
        mock.cards = lambda: None  # gives the list of models, if the server has one
        mock.url = f"http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()
