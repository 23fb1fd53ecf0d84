"""A chat model behind an OpenAI-compatible server. No other code sends users' text anywhere."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from manyref.data.example import Message
from manyref.runtime.addresses import base_url, is_loopback
from manyref.runtime.errors import InputError

CONCURRENCY = 8
RETRIES = 4
TIMEOUT = 300.0  # seconds for one reply; a reasoning model can take minutes
_CONNECT_TIMEOUT = 10.0
_NO_KEY = "none"  # the client demands a key, and a local server ignores it
_QUOTED = 300  # characters of a server's message
_REFUSALS = (400, 413, 422)


class Reply(NamedTuple):
    """What the model said, without any reasoning that the server keeps apart."""

    text: str
    finish_reason: str | None  # "length" if it was cut off
    model: str = ""  # the name that the server gave for the model that wrote it


class ServerError(InputError):
    """No request can succeed: the server is out of reach, or the address, model or key is wrong."""


class RequestFailed(InputError):
    """One request failed, after any retries. Others may succeed."""

    def __init__(self, message: str, refused: bool = False) -> None:
        super().__init__(message)
        self.refused = refused  # whether the server objected to what was asked


class ChatServer:
    """Asks one model on one server. Threads may share it, as `runtime.parallel.as_finished` does.

    Timeouts, rate limits and the server's own faults are retried with growing pauses, or after
    the time that the server names. The key is read from OPENAI_API_KEY, and is in no message.
    """

    def __init__(
        self, url: str, model: str, timeout: float = TIMEOUT, retries: int = RETRIES
    ) -> None:
        import openai

        self.url, self.model, self._timeout = base_url(url), model, timeout
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not re.fullmatch(r"[ -~]*", self._key):
            raise ServerError("OPENAI_API_KEY holds a character that no key has. Set it again.")
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or _NO_KEY,
            max_retries=retries,
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_TIMEOUT)),
            # Text goes where the user sent it: not after a redirect, nor off this machine by proxy.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not is_loopback(self.url)
            ),
        )
        self._rejected: set[str] = set()  # the parameters that this server does not take
        self._has_answered = False

    def chat(
        self,
        messages: Sequence[Message],
        parameters: Mapping[str, Any] | None = None,
        preferred: Mapping[str, Any] | None = None,
    ) -> list[Reply]:
        """The replies to one request, of which there is at least one. None values are not sent.

        `preferred` parameters are left out for a server that rejects them, as reasoning models do
        a temperature. Give `n` there: a server may also ignore it, so ask again for the rest.
        """
        spare = {k: v for k, v in (preferred or {}).items() if k not in self._rejected}
        sent = {k: v for k, v in {**spare, **(parameters or {})}.items() if v is not None}
        if "max_tokens" in sent and "max_tokens" in self._rejected:
            sent["max_completion_tokens"] = sent.pop("max_tokens")
        try:
            return self._request({"messages": [m._asdict() for m in messages], **sent})
        except RequestFailed as failure:
            said = str(failure)
            blamed = {name for name in spare if re.search(rf"(?<!\\)\b{name}\b", said)}
            if "max_completion_tokens" in said:
                blamed.add("max_tokens")
            if "completion choice" in said:  # how llama.cpp rejects n
                blamed |= {"n"} & spare.keys()
            if not failure.refused or not blamed & sent.keys():
                raise
            self._rejected |= blamed
        return self.chat(messages, parameters, preferred)

    def card(self) -> dict[str, Any] | None:
        """The model's entry in the server's list of models, or None if none can be had."""
        import openai

        client = self._client.with_options(max_retries=0, timeout=_CONNECT_TIMEOUT)
        try:
            listing: Any = client.get("/models", cast_to=object)
            cards = {card["id"]: card for card in listing["data"]}
        except (openai.APIError, KeyError, TypeError, ValueError):
            return None
        if len(cards) == 1:  # a server of one model, such as llama.cpp, answers to any name
            return dict(*cards.values())
        return cards.get(self.model) or cards.get(f"{self.model}:latest")  # Ollama's default tag

    def excerpt(self, said: object) -> str:
        """The start of something that the server said, on one line and without the key."""
        text = str(said)
        if self._key:
            text = re.sub(rf"(?<![^\W_]){re.escape(self._key)}(?![^\W_])", "***", text)
        line = "".join(c for c in " ".join(text[: 4 * _QUOTED].split()) if c.isprintable())
        return line if len(line) <= _QUOTED else line[:_QUOTED] + "..."

    def close(self) -> None:
        """Drop the connections."""
        self._client.close()

    def _request(self, body: dict[str, Any]) -> list[Reply]:
        import openai

        try:
            response: Any = self._client.post(
                "/chat/completions", body={"model": self.model, **body}, cast_to=object
            )
        except openai.APIStatusError as error:
            raise self._status_error(error.status_code, error.body) from None
        except openai.APIConnectionError as error:
            cause = type(error.__cause__).__name__
            raise self._connection_error(cause, self.excerpt(error.__cause__)) from None
        except ValueError:
            raise RequestFailed(f"{self.url} answered with broken JSON.") from None
        try:
            replies = [_reply(choice, response.get("model")) for choice in response["choices"]]
        except (AttributeError, KeyError, TypeError):
            replies = []
        if not replies:
            raise RequestFailed(
                f"{self.url} gave no chat completion, but: {self.excerpt(response)}"
            )
        self._has_answered = True
        return replies

    def _connection_error(self, cause: str, detail: str) -> InputError:
        if cause.startswith(("Connect", "Proxy")):
            state = "is no longer reachable" if self._has_answered else "cannot be reached"
            return ServerError(f"{self.url} {state} ({detail}). Is the server running there?")
        if "Timeout" in cause:
            return RequestFailed(f"{self.url} gave no reply within {self._timeout:g} seconds.")
        return RequestFailed(f"{self.url} broke off the connection ({detail}).")

    def _status_error(self, status: int, body: object) -> InputError:
        if status == 401:  # the server's message may hold a part of the key
            remedy = "Check OPENAI_API_KEY." if self._key else "Put one in OPENAI_API_KEY."
            fault = "does not accept the key" if self._key else "needs a key"
            return ServerError(f"{self.url} {fault} (401). {remedy}")
        message = (
            body.get("message") or body.get("detail", body) if isinstance(body, dict) else body
        )
        said = f"{self.url} answered {status}: {self.excerpt(message or 'no reason').rstrip('.')}."
        if 300 <= status < 400:
            return ServerError(f"{self.url} redirects elsewhere ({status}). Give the final url.")
        if status in (404, 405):
            return ServerError(
                f"{said} Check that it serves {self.model!r}, and that the url is the API's base, "
                "which usually ends in /v1."
            )
        if status in (402, 403):
            return ServerError(said)
        return RequestFailed(said, refused=status in _REFUSALS)


def _reply(choice: Mapping[str, Any], model: str | None) -> Reply:
    """One choice of a response. Its content is a text, a list of typed parts, or null."""
    content = choice["message"].get("content") or choice["message"].get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    if not isinstance(content, str):
        raise TypeError("the content is no text")
    return Reply(content, choice.get("finish_reason"), model or "")
