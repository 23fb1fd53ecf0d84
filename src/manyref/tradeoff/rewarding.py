"""`manyref.reward_function`: a reward for good and different answers, as TRL's trainers call it."""

import functools
import math
import sys
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Unpack

import numpy as np

from manyref.data.arguments import from_lists
from manyref.data.example import Example
from manyref.data.messages import is_chat, reply_text, role_of
from manyref.runtime import progress
from manyref.runtime.errors import InputError
from manyref.scoring.names import parse_quality
from manyref.scoring.scores import defined
from manyref.scoring.settings import Settings
from manyref.similarity.custom import Function
from manyref.tradeoff.earnings import Earner, Earnings, places_by_key

_NO_REFERENCES = "No prompt of a batch had a reference, so its completions got no reward."
_WRAPPED = (
    "manyref's reward is called through another function, so it sees only this process's "
    "completions. Put it in reward_funcs itself, or make per_device_train_batch_size a multiple of "
    "num_generations, so that no group is split between processes."
)


def reward_function(
    quality: str | Function = "quality",
    weight: float = 0.5,
    encoder: str | None = None,
    **settings: Unpack[Settings],
) -> "RewardFunction":
    """Make `f(prompts, completions, **columns)`, which gives each completion a reward from 0 to 1.

    Completions of one prompt are a group. Each earns its quality, less up to `weight` of it for an
    answer that others in its group gave too. If a `references` column shows one right answer, a
    wrong one never earns more. Models load on the first call. The disk cache is off unless
    `cache=True`, because a trainer seldom sees a group twice.
    """
    settings.setdefault("cache", False)
    return RewardFunction(quality, weight, encoder, **settings)


class RewardFunction:
    """The callable that `reward_function` returns. A pickled copy loads its own models."""

    def __init__(
        self,
        quality: str | Function,
        weight: float,
        encoder: str | None,
        **settings: Unpack[Settings],
    ) -> None:
        self.__name__ = "manyref" if weight > 0 else "manyref_quality"  # names it in TRL's logs
        self._remake = functools.partial(RewardFunction, quality, weight, encoder, **settings)
        self._earner = Earner(parse_quality(quality), weight, encoder, **settings)
        self._counts_repeats = weight > 0
        self._warned: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake, ()

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any
    ) -> list[float | None]:
        """A reward per completion. It is None where the quality has no value, which TRL skips."""
        if len(prompts) != len(completions):
            raise InputError(
                f"there are {len(prompts)} prompts and {len(completions)} completions. Repeat a "
                "prompt once for each of its completions."
            )
        rows = self._rows(prompts, completions, columns) if len(prompts) else []
        pictures = columns.get("images", columns.get("image"))
        keys = list(map(_prompt_key, rows, [None] * len(rows) if pictures is None else pictures))
        completed = list(zip(keys, rows, strict=True))
        if self._counts_repeats and "trainer_state" in columns and _is_distributed():
            if self._is_called_by_trainer(columns):
                completed += _from_other_processes(completed)
            else:
                self._warn_once(_WRAPPED)
        if not rows:
            return []
        if "references" in self._earner.rating.needs and not any(row.references for row in rows):
            self._warn_once(_NO_REFERENCES)
            return [None] * len(rows)

        groups = places_by_key(key for key, _ in completed)
        pooled = [self._earner.pooled([completed[n][1] for n in group]) for group in groups]
        earned = self._earner.earnings(pooled)
        if self._earner.doubt:
            self._warn_once(self._earner.doubt)
        if callable(columns.get("log_metric")):
            self._log(columns["log_metric"], earned)
        rewards = np.empty(len(completed))
        for group, earnings in zip(groups, earned, strict=True):
            rewards[group] = earnings.rewards
        return [defined(reward) for reward in rewards[: len(rows)]]

    def close(self) -> None:
        """Let go of the models."""
        self._earner.close()

    def _is_called_by_trainer(self, columns: Mapping[str, Any]) -> bool:
        """Whether TRL itself makes this call, and so makes it in all of its processes at once.

        A user's wrapper may call in only some of them, and an exchange would then wait for ever.
        TRL passes one of its trainer's methods as `log_metric`.
        """
        trainer = getattr(columns.get("log_metric"), "__self__", None)
        return self in getattr(trainer, "reward_funcs", ())

    def _rows(
        self, prompts: Sequence[Any], completions: Sequence[Any], columns: Mapping[str, Any]
    ) -> list[Example]:
        """An example per completion, with only the columns that the quality reads."""
        rating = self._earner.rating
        needed = rating.columns | (rating.needs & {"references"})
        if missing := sorted(needed - columns.keys()):
            raise InputError(
                f"this reward's quality needs a column {missing[0]!r}. Add it to the data set, or "
                f'rename one: dataset.rename_column("answer", "{missing[0]}").'
            )
        for name in needed:
            if len(columns[name]) != len(prompts):
                raise InputError(f"the column {name!r} must have one entry per completion.")
        outputs = [[_reply(completion)] for completion in completions]
        try:
            rows = from_lists(outputs, columns.get("references"), prompts)
        except InputError:
            if "references" in rating.uses:
                raise
            # The column holds something else, such as citations.
            rows = from_lists(outputs, None, prompts)
        return [
            replace(row, columns={name: columns[name][n] for name in rating.columns})
            for n, row in enumerate(rows)
        ]

    def _log(self, log_metric: Callable[[str, float], None], earned: list[Earnings]) -> None:
        """Show the mean quality and the mean number of answers in the trainer's own logs."""
        quality = np.concatenate([earnings.quality for earnings in earned])
        log_metric(f"{self.__name__}/quality", _mean_of_defined(quality))
        if self._counts_repeats:
            log_metric(f"{self.__name__}/modes", _mean_of_defined([e.modes for e in earned]))

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            progress.log.warning("%s", message)


def _reply(completion: Any) -> Any:
    """A completion's text. If it has several messages, that is the assistant's last."""
    if not is_chat(completion):
        return completion or ""
    replies = [message for message in completion if role_of(message) == "assistant"]
    return reply_text(replies[-1]) if replies else ""


def _prompt_key(row: Example, pictures: Any) -> Hashable:
    """A key that the completions of one prompt share. One text with two images is two prompts."""
    listed = pictures if isinstance(pictures, list) else [pictures]
    seen = tuple(zlib.crc32(p.tobytes()) if hasattr(p, "tobytes") else repr(p) for p in listed)
    return row.source, row.messages, row.references, seen


def _is_distributed() -> bool:
    """Whether this is one of several processes that torch.distributed has joined."""
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return False
    return bool(distributed.get_world_size() > 1)


def _from_other_processes(own: list[tuple[Hashable, Example]]) -> list[tuple[Hashable, Example]]:
    """The completions that a trainer's other processes hold for the prompts of this process.

    A trainer may spread one group over several GPUs. Every process must call this at the same
    point, with its own completions, each under its prompt's key.
    """
    from torch import distributed

    by_process: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(by_process, own)
    del by_process[distributed.get_rank()]
    wanted = {key for key, _ in own}
    return [(key, row) for theirs in by_process for key, row in theirs if key in wanted]


def _mean_of_defined(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return fmean(known) if known else math.nan
