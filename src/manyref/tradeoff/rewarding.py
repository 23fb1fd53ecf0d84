"""`manyref.reward_function`: a reward for good and different answers, as TRL's trainers call it."""

import functools
import math
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from manyref.data.arguments import from_lists
from manyref.data.example import Example
from manyref.data.messages import is_chat, reply_text, role_of
from manyref.runtime import progress
from manyref.runtime.errors import InputError
from manyref.scoring.names import parse_quality
from manyref.scoring.settings import Settings
from manyref.similarity.custom import Function
from manyref.tradeoff.earnings import Earner, Earnings, places_by_key

_SPLIT_GROUP = (
    "A prompt's completions may be split across processes: this one got groups of {sizes}. "
    "Repeats are seen only within a process. Make per_device_train_batch_size times "
    "steps_per_generation (by default, gradient_accumulation_steps) a multiple of num_generations, "
    "so that each process holds whole groups. If it is one already, all is well."
)
_NO_REFERENCES = "No prompt of a batch had a reference, so its completions got no reward."


def reward_function(
    quality: str | Function = "quality",
    weight: float = 0.5,
    encoder: str | None = None,
    **settings: Unpack[Settings],
) -> "RewardFunction":
    """Make `f(prompts, completions, **columns)`, which gives each completion a reward from 0 to 1.

    Completions of one prompt are a group. Each earns its quality, less up to `weight` of it for an
    answer that others in its group gave too. Models load on the first call. The disk cache is off
    unless `cache=True`, because a trainer seldom sees a group twice.
    """
    settings.setdefault("cache", False)
    return RewardFunction(quality, weight, encoder, **settings)


class RewardFunction:
    """What `reward_function` returns. A pickled copy loads its own models."""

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
        if not len(prompts):
            return []
        rows = self._rows(prompts, completions, columns)
        if "references" in self._earner.rating.needs and not any(row.references for row in rows):
            self._warn_once("references", _NO_REFERENCES)
            return [None] * len(rows)
        pictures = columns.get("images", columns.get("image"))
        keys = map(_prompt_key, rows, [None] * len(rows) if pictures is None else pictures)
        groups = places_by_key(keys)
        if self._counts_repeats and _may_be_split(sizes := [len(group) for group in groups]):
            self._warn_once("split", _SPLIT_GROUP.format(sizes=sorted(set(sizes))))

        pooled = [self._earner.pooled([rows[n] for n in group]) for group in groups]
        earned = self._earner.earnings(pooled)
        if self._earner.doubt:
            self._warn_once("doubt", self._earner.doubt)
        if callable(columns.get("log_metric")):
            self._log(columns["log_metric"], earned)
        rewards = np.empty(len(rows))
        for group, earnings in zip(groups, earned, strict=True):
            rewards[group] = earnings.rewards
        return [None if math.isnan(reward) else reward for reward in rewards.tolist()]

    def close(self) -> None:
        """Let go of the models."""
        self._earner.close()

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
        references = columns.get("references") if "references" in rating.uses else None
        rows = from_lists([[_reply(completion)] for completion in completions], references, prompts)
        return [
            replace(row, columns={name: columns[name][n] for name in rating.columns})
            for n, row in enumerate(rows)
        ]

    def _log(self, log_metric: Any, earned: list[Earnings]) -> None:
        """Show the reward's two terms in the trainer's own logs."""
        quality = np.concatenate([earnings.quality for earnings in earned])
        log_metric(f"{self.__name__}/quality", _mean_of_defined(quality.tolist()))
        if self._counts_repeats:
            log_metric(f"{self.__name__}/modes", _mean_of_defined([e.modes for e in earned]))

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            progress.log.warning("%s", message)


def _reply(completion: Any) -> Any:
    """A completion with tool calls has several messages. The assistant's last is the answer."""
    if not is_chat(completion):
        return completion or ""
    replies = [message for message in completion if role_of(message) == "assistant"]
    return reply_text(replies[-1]) if replies else ""


def _prompt_key(row: Example, pictures: Any) -> Hashable:
    """What the completions of one group share. "Describe it" is another prompt with each image."""
    listed = pictures if isinstance(pictures, list) else [pictures]
    seen = tuple(hash(p.tobytes()) if hasattr(p, "tobytes") else repr(p) for p in listed)
    return row.source, row.messages, row.references, seen


def _may_be_split(sizes: list[int]) -> bool:
    """Whether groups of these sizes look as if other processes hold the rest of them.

    TRL does not tell a reward function num_generations, so this is a guess. A lone completion is no
    group. Among several processes, uneven groups show a split, and a single group may be a part.
    """
    if 1 in sizes:
        return True
    has_peers = os.environ.get("WORLD_SIZE", "1") != "1"
    return has_peers and (len(sizes) == 1 or len(set(sizes)) > 1)


def _mean_of_defined(values: list[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return sum(defined) / len(defined) if defined else math.nan
