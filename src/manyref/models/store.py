"""Who keeps loaded models alive, and for how long.

A model lives for as long as a `Models` store holds it. Stores that ask for the same model share one
copy. The process itself holds the recent models of the stores that were made with `remember=True`.
"""

import ctypes
import functools
import gc
import sys
import weakref
from collections.abc import Callable, Hashable
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from manyref.models.guest import load_lock
from manyref.models.loading.hub import Checkpoint

_Model = TypeVar("_Model")
_Settings = ParamSpec("_Settings")

# What the process keeps, besides the models of the latest call.
MOST_NETWORKS = 8
MOST_FROM_FOLDERS = 3  # checkpoints of a training run come as folders, and are seldom used twice
MOST_BYTES = 5e9  # of weights, as they are on disk


class _Key(NamedTuple):
    load: Callable[..., Any]
    checkpoint: Checkpoint
    settings: tuple[Hashable, ...]  # a network's start with its hardware, and a tokeniser has none


_alive: weakref.WeakValueDictionary[_Key, Any] = weakref.WeakValueDictionary()
_recent: dict[_Key, Any] = {}  # the process-wide store, oldest first


class Models:
    """The models of one scorer, or of one call. Each is loaded when it is first asked for.

    With `remember`, the process keeps them after `close`, up to a bound, for the next such store.
    """

    def __init__(self, remember: bool = False) -> None:
        self._remember = remember
        self._held: dict[_Key, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Send an empty store to a worker, which keeps the models that it loads between jobs."""
        return Models, (True,)

    def close(self) -> None:
        """Let go of every model, which frees those that nothing else holds."""
        with load_lock:
            unwanted = self._held.keys() - _recent.keys()
            self._held.clear()
            if unwanted:
                _free_memory()

    def _get(self, key: _Key) -> Any:
        if (model := self._held.get(key)) is not None:
            return model
        with load_lock:
            if (model := _alive.get(key)) is None:
                self._make_room(key.checkpoint)
                model = _alive[key] = key.load(self, key.checkpoint, *key.settings)
            self._held[key] = model
            if self._remember:
                _recent.pop(key, None)
                _recent[key] = model
        return model

    def _make_room(self, wanted: Checkpoint) -> None:
        """Drop the kept models that are an older state of this folder, or are beyond the bounds."""
        networks: set[tuple[Checkpoint, Hashable]] = set()
        count = len(_recent)
        for key in reversed([key for key in _recent if key not in self._held]):
            if key.settings:
                networks.add((key.checkpoint, key.settings))
            outdated = key.checkpoint.path == wanted.path and key.checkpoint != wanted
            if outdated or not _within_bound([checkpoint for checkpoint, _ in networks]):
                del _recent[key]
        if len(_recent) < count:
            _free_memory()


def stored(
    load: Callable[Concatenate[Models, Checkpoint, _Settings], _Model],
) -> Callable[Concatenate[Models, Checkpoint, _Settings], _Model]:
    """Make `load(models, checkpoint, *settings)` run only if no store holds its result."""

    @functools.wraps(load)
    def get(models: Models, checkpoint: Checkpoint, /, *settings: Any) -> Any:
        # A last setting of None is the default, so it names the same model as leaving it out.
        given = settings[:-1] if settings[-1:] == (None,) else settings
        return models._get(_Key(load, checkpoint, given))

    return get  # type: ignore[return-value]


def forget_recent() -> None:
    """Empty the process-wide store."""
    with load_lock:
        _recent.clear()
        _free_memory()


def _within_bound(networks: list[Checkpoint]) -> bool:
    folders = [checkpoint for checkpoint in networks if not checkpoint.on_hub]
    return (
        len(networks) <= MOST_NETWORKS
        and len(folders) <= MOST_FROM_FOLDERS
        and sum(checkpoint.size for checkpoint in networks) <= MOST_BYTES
    )


def _free_memory() -> None:
    gc.collect()  # a network refers to itself
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)  # glibc would keep the freed pages for itself
