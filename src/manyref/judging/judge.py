"""The judge that metrics share: its options, its cache, and what happens when it fails."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from manyref.judging.local import LocalJudge
from manyref.judging.questions import Question
from manyref.judging.served import Failure, ServedJudge
from manyref.judging.swaps import SwapWatch
from manyref.models.loading.hub import locate
from manyref.models.server import CONCURRENCY, RETRIES, TIMEOUT, ServerError
from manyref.runtime import cache, progress
from manyref.runtime.addresses import base_url
from manyref.runtime.errors import InputError, listed, plural
from manyref.runtime.options import option, options_of
from manyref.similarity.base import Part, Run
from manyref.stats.types import Floats

_PATIENCE = 30  # failures in a row, after which the run stops
_SERVER_OPTIONS = ("concurrency", "timeout", "retries", "max_tokens")


@dataclass
class _Health:
    """Counts failures, to stop asking a judge that never gives a verdict or whose server is down."""

    has_judged: bool = False
    tries_left: int = _PATIENCE  # for a first verdict
    outages: int = 0  # in a row

    @property
    def is_hopeless(self) -> bool:
        return self.outages >= _PATIENCE or (not self.has_judged and self.tries_left <= 0)

    def record(self, verdicts: Iterable[float | Failure]) -> None:
        for verdict in verdicts:
            if isinstance(verdict, Failure):
                self.tries_left -= 1
                self.outages = self.outages + 1 if verdict.is_outage else 0
            else:
                self.has_judged, self.outages = True, 0


@dataclass(kw_only=True, eq=False)
class Judge(Part):
    """A language model that answers questions about outputs, from 0 for no to 1 for yes."""

    cost = "a call to your own model per verdict"
    costly = True
    cacheable = False  # it caches each verdict itself, and a cached row would keep a failure
    fallible = True

    model: str | None = option(None, "the judge: its name on the server, a hub name or a folder")
    url: str | None = option(
        None,
        "the base address of an OpenAI-compatible server; without it, no text leaves this machine",
    )
    concurrency: int = option(CONCURRENCY, "the most requests that are under way at once", 1, 1000)
    timeout: float = option(TIMEOUT, "seconds to wait for one reply", 0.01, 86400)
    retries: int = option(
        RETRIES, "how often to try again after a timeout, a rate limit or a server's fault", 0, 100
    )
    max_tokens: int | None = option(None, "the most tokens of a reply, with its reasoning", 1, 1e6)

    def __post_init__(self) -> None:
        if self.url:
            self.url = base_url(self.url)
        if not self.model:
            raise InputError(
                "name the judge with model=, a hub name or a folder. For one behind a server, add "
                "url=, such as http://127.0.0.1:8000/v1."
            )
        usual = options_of(Judge)
        changed = [name for name in _SERVER_OPTIONS if getattr(self, name) != usual[name].default]
        if changed and not self.url:
            raise InputError(f"without url= there is no server for {listed(changed)} to apply to.")
        self._health = _Health()

    def prepare(self, run: Run) -> None:
        """Find a local model's files. Nothing is sent or loaded yet."""
        assert self.model
        self._cached = run.cache and cache.capacity() > 0
        self._backend: ServedJudge | LocalJudge
        if self.url:
            limits = (self.concurrency, self.timeout, self.retries, self.max_tokens)
            watch = SwapWatch(self.url, self.model) if self._cached else None
            self._backend = ServedJudge(self.url, self.model, *limits, watch)
            return
        from manyref.models.loading.kinds import check_generator

        try:
            checkpoint = locate(self.model, check_generator)
        except InputError as error:
            raise InputError(f"{error} If it is behind a server, add url=.") from None
        self._backend = LocalJudge(run.models, checkpoint, run.hardware)

    def settings(self) -> dict[str, Any]:
        """The judge's identity. The limits on its requests change no verdict, so they are left out."""
        if isinstance(local := self._backend, LocalJudge):
            revision, precision = local.checkpoint.revision[:12], local.hardware.precision
            return {"model": self.model, "revision": revision, "precision": precision}
        return {"model": self.model, "url": self.url}

    def expect(self, purpose: str, questions: Iterable[Question]) -> None:
        """Get ready for a run that may ask these questions, and say how many calls that takes."""
        if isinstance(self._backend, ServedJudge):
            self._backend.recognise_model()
        if self._cached:
            keys = list({self._key(question) for question in questions})
            cached = len(self._lookup(keys))
            calls = len(keys) - cached
        else:
            calls, cached = sum(1 for _ in questions), 0
        self._health = _Health(self._health.has_judged, min(_PATIENCE, calls))
        whom = f"{self.model} at {self.url}" if self.url else f"{self.model} on this machine"
        known = f" The cache has {plural(cached, 'verdict')}." if cached else ""
        say = progress.log.warning if self.url and calls else progress.log.info
        say("%s will make up to %s to %s.%s", purpose, plural(calls, "call"), whom, known)

    def ask(self, questions: Sequence[Question]) -> Floats:
        """A verdict for each question, or NaN where there is none. Each is saved as it arrives."""
        keys = {question: self._key(question) for question in questions}
        known = self._lookup(list(keys.values()))
        new = list({key: question for question, key in keys.items() if key not in known}.values())
        health = self._health
        failures: list[Failure] = []
        # Once the judge keeps failing nothing more is asked, but what is under way is still saved.
        asked = takewhile(lambda _: not (failures and health.is_hopeless), new)
        with progress.task("Asking the judge", len(new)) as advance:
            for arrived in self._backend.verdicts(asked) if new else ():
                verdicts = {keys[q]: [v] for q, v in arrived.items() if not isinstance(v, Failure)}
                if verdicts and self._cached:
                    cache.store(verdicts)
                known.update(verdicts)
                failures += [v for v in arrived.values() if isinstance(v, Failure)]
                health.record(arrived.values())
                advance(len(arrived))
        if failures:
            self._report(failures)
        return np.array([known.get(keys[question], [np.nan])[0] for question in questions])

    def _report(self, failures: list[Failure]) -> None:
        """Stop the run if the judge keeps failing, and otherwise warn."""
        if self._health.is_hopeless:
            has_judged = self._health.has_judged
            state = "keeps failing, so the run stops" if has_judged else "has given no verdict"
            raise ServerError(f"the judge {self.model} {state}. {failures[-1].reason}")
        calls = plural(len(failures), "call")
        progress.log.warning("The judge gave no verdict in %s. %s", calls, failures[0].reason)

    def _key(self, question: Question) -> bytes:
        """A verdict's key in the cache. It holds no version, so an upgrade pays only for new prompts."""
        return cache.key_of(("verdict", *self._backend.identity(question)))

    def _lookup(self, keys: list[bytes]) -> dict[bytes, Sequence[float]]:
        known = cache.lookup(keys) if self._cached else {}
        self._health.has_judged |= bool(known)
        return known
