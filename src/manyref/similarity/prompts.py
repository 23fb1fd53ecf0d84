"""BARTScore's prompts: short phrases that join the given text to the target."""

import hashlib
from pathlib import Path
from typing import Literal

from manyref.data.content import read_lines
from manyref.runtime.errors import InputError
from manyref.similarity.base import Against

Side = Literal["decoder", "encoder"]

MAX_PROMPTS = 1000
_BUILT_IN: dict[Against, list[str]] = {
    "source": ["In short", "The main point is this", "Put briefly", "The gist", "All told"],
    "references": ["Said differently", "Reworded", "The same again", "Put plainly", "Meaning"],
}


def load_prompts(name: str, against: Against) -> list[str]:
    """The built-in prompts for a direction, or those in a file."""
    if name.lower() == "builtin":
        return _BUILT_IN[against]
    prompts = read_lines(Path(name).expanduser())
    if not 1 <= len(prompts) <= MAX_PROMPTS:
        raise InputError(
            f"{name} has {len(prompts)} prompts. Give from 1 to {MAX_PROMPTS}, one per line."
        )
    return prompts


def apply_prompt(given: str, target: str, prompt: str, side: Side | None) -> tuple[str, str]:
    """End the given text with the prompt, or start the target with it."""
    if side == "encoder":
        return f"{given} {prompt},", target
    return given, f"{prompt}, {target}" if side else target


def prompts_digest(prompts: list[str]) -> str:
    """A short name for an ensemble of prompts, for the signature."""
    return f"{len(prompts)}x" + hashlib.sha256("\n".join(sorted(prompts)).encode()).hexdigest()[:12]
