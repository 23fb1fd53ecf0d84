"""A judge behind an OpenAI-compatible server, whose verdicts are read from what it writes."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from manyref.data.example import Message
from manyref.judging.questions import Question, written_prompt
from manyref.judging.swaps import SwapWatch
from manyref.judging.verdicts import read_verdict
from manyref.models.server import ChatServer, RequestFailed
from manyref.runtime.parallel import as_finished


class Failure(NamedTuple):
    """Why a question has no verdict."""

    reason: str
    is_outage: bool = False  # whether any other question might have failed in the same way


Verdicts = Iterator[dict[Question, float | Failure]]  # each dict holds those that came together


@dataclass
class ServedJudge:
    """Sends one request per question, with no log-probabilities, system message or JSON mode."""

    url: str
    model: str
    concurrency: int
    timeout: float
    retries: int
    max_tokens: int | None
    watch: SwapWatch | None  # None if no verdict is cached

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the connection, which holds the API key. A worker makes its own."""
        return {name: value for name, value in vars(self).items() if name != "_server"}

    @functools.cached_property
    def _server(self) -> ChatServer:
        return ChatServer(self.url, self.model, self.timeout, self.retries)

    def recognise_model(self) -> None:
        """Find out, before a run, which model the server has behind the name."""
        if self.watch:
            self.watch.look(self._server)

    def identity(self, question: Question) -> tuple[object, ...]:
        """All that a verdict depends on."""
        return self.url, self.model, self.watch and self.watch.revision, written_prompt(question)

    def verdicts(self, questions: Iterable[Question]) -> Verdicts:
        """Ask several questions at once, and give each verdict as it arrives."""
        ask = functools.partial(self._ask, self._server)
        for question, verdict in as_finished(ask, questions, self.concurrency):
            yield {question: verdict}

    def _ask(self, server: ChatServer, question: Question) -> float | Failure:
        messages = [Message("user", written_prompt(question))]
        try:
            reply = server.chat(messages, {"max_tokens": self.max_tokens}, {"temperature": 0})[0]
        except RequestFailed as failure:
            return Failure(str(failure), is_outage=not failure.refused)
        if self.watch:
            self.watch.check(reply.model)
        cut_off = reply.finish_reason in ("length", "content_filter")
        if (verdict := read_verdict(reply.text, question, cut_off)) is not None:
            return verdict
        said = server.excerpt(reply.text)
        if reply.finish_reason == "length":
            return Failure(f"Its reply was cut off, so raise max_tokens. It began {said!r}.")
        return Failure(f"No single, clear verdict could be read from its reply: {said!r}.")
