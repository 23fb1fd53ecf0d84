"""Writing outputs with a model behind an OpenAI-compatible server."""

from collections.abc import Sequence
from contextlib import closing

from manyref.data.example import Example
from manyref.generation.writer import Written, messages_of, seed_of
from manyref.models.generators.strategy import Output, Strategy
from manyref.models.server import CONCURRENCY, TIMEOUT, ChatServer, RequestFailed
from manyref.runtime.addresses import base_url
from manyref.runtime.errors import InputError
from manyref.runtime.parallel import as_finished

_MOST_PER_REQUEST = 128  # OpenAI's limit on n
_SEEDS = 1 << 31  # every server accepts a seed below this
_ATTEMPTS = 3  # how often a request is sent if the server gives up on all its replies
# The reasons that servers give for ending a reply.
_CUT_SHORT = ("length", "max_tokens", "model_length", "content_filter")
_GIVEN_UP = ("abort", "error")


class RemoteWriter:
    """Writes with a model on a server, and asks again until each example has k outputs."""

    def __init__(
        self, model: str, url: str, seed: int | None, concurrency: int | None, timeout: float | None
    ) -> None:
        self._model, self._url, self._seed = model, base_url(url), seed
        self._concurrency = CONCURRENCY if concurrency is None else concurrency
        self._timeout = TIMEOUT if timeout is None else timeout
        if self._concurrency < 1 or not self._timeout > 0:
            raise InputError("--concurrency and --timeout must be above 0.")
        self.identity = model, seed  # not the url, since a server may restart on another port

    def settings(self, strategy: Strategy) -> dict[str, float]:
        """Return the settings that were given. The server has its own defaults for the rest."""
        given = {"temperature": strategy.temperature, "top_p": strategy.top_p}
        return {name: value for name, value in given.items() if value is not None}

    def check(self, examples: Sequence[Example], strategy: Strategy) -> None:
        """Refuse any strategy but sampling, which is all that a server does."""
        if strategy.name != "nucleus":
            raise InputError(
                f"a server cannot decode by {strategy.name}. Drop --strategy or --url."
            )

    def write(
        self, examples: Sequence[Example], strategy: Strategy, have: Sequence[int]
    ) -> Written:
        """Yield outputs as they arrive.

        Each round sends one request per unfinished example, so that no two requests for an example
        share a seed.
        """
        counts = list(have)
        with closing(ChatServer(self._url, self._model, self._timeout)) as server:

            def ask(n: int) -> list[Output]:
                try:
                    return self._ask(server, examples[n], strategy, counts[n])
                except RequestFailed as failure:
                    raise RequestFailed(f"{examples[n].label}: {failure}") from None

            while waiting := [n for n, count in enumerate(counts) if count < strategy.k]:
                for n, outputs in as_finished(ask, waiting, self._concurrency):
                    counts[n] += len(outputs)
                    yield n, outputs

    def _ask(
        self, server: ChatServer, example: Example, strategy: Strategy, have: int
    ) -> list[Output]:
        """Get at least one more output for an example."""
        wanted = min(strategy.k - have, _MOST_PER_REQUEST)
        parameters = {**self.settings(strategy), "max_tokens": strategy.max_tokens}
        if self._seed is not None:
            parameters["seed"] = seed_of(example, self._seed, have) % _SEEDS
        for _ in range(_ATTEMPTS):
            replies = server.chat(messages_of(example), parameters, {"n": wanted})
            if whole := [reply for reply in replies if reply.finish_reason not in _GIVEN_UP]:
                return [Output(r.text, r.finish_reason in _CUT_SHORT) for r in whole[:wanted]]
        raise RequestFailed(f"{server.url} gave up on its reply {_ATTEMPTS} times.")
