"""The settings that every kind of scoring takes."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from manyref.data.example import Example
from manyref.data.table import Table
from manyref.models.hardware import Hardware
from manyref.runtime.errors import InputError
from manyref.similarity.base import Run
from manyref.text.language import language_code


class Settings(TypedDict, total=False):
    """The keyword arguments of `score`, `compare` and `Scorer`."""

    lang: str | None  # a code such as "de"; detected by default
    device: str  # auto, cpu, cuda, cuda:N or mps
    precision: str  # auto, fp32, fp16, bf16 or int8
    seed: int
    cache: bool  # whether costly scores are kept on disk
    ray: str | None  # a Ray cluster's address, or "local"
    keep_thinking: bool  # whether a leading <think> block counts as part of an output


def start_run(systems: Sequence[Sequence[Example]], **settings: Unpack[Settings]) -> Run:
    """Check the settings, and describe a run of some systems with them."""
    if unknown := settings.keys() - Settings.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    lang, seed = settings.get("lang"), settings.get("seed", 0)
    if seed < 0:
        raise InputError(f"the seed cannot be negative, and is {seed}.")
    precision = settings.get("precision", "auto")
    hardware = Hardware(settings.get("device", "auto"), precision)
    language = language_code(lang) if lang else None
    cache, ray = settings.get("cache", True), settings.get("ray")
    tables = list(map(Table.holding, systems))
    return Run(tables, language, hardware, seed, cache, ray, may_round=precision == "auto")
