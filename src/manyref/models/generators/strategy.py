"""How outputs are to be decoded."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from manyref.data.example import MAX_OUTPUTS
from manyref.runtime.errors import InputError
from manyref.stats.types import Hashes

StrategyName = Literal["beam", "nucleus", "vae"]
MAX_BEAMS = 1000
_USUAL = {"temperature": 1.0, "top_p": 0.9}
_USED = {"beam": (), "nucleus": ("temperature", "top_p"), "vae": ("temperature",)}


@dataclass(frozen=True)
class Strategy:
    """How to decode. None stands for the usual value, and a setting with no effect is refused.

    `temperature` applies to the tokens in nucleus sampling, and to z in a VAE.
    """

    name: StrategyName
    k: int = 3
    top_p: float | None = None
    temperature: float | None = None
    beams: int | None = None
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        if self.name not in get_args(StrategyName):
            raise _refusal(f"the strategy is one of {', '.join(get_args(StrategyName))}")
        if not 1 <= self.k <= MAX_OUTPUTS:
            raise _refusal(f"-k is from 1 to {MAX_OUTPUTS:,}")
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise _refusal("--top-p is above 0 and at most 1")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise _refusal("--temperature is 0 or more")
        if self.max_tokens is not None and self.max_tokens < 2:
            raise _refusal("--max-tokens is at least 2")
        if self.top_p is not None and self.name != "nucleus":
            raise _refusal("--top-p is for nucleus sampling")
        if self.temperature is not None and self.name == "beam":
            raise _refusal("--temperature is not for beam search")
        if self.beams is not None and self.name != "beam":
            raise _refusal("--beams is for beam search")
        if self.name == "beam" and not self.k <= self.width <= MAX_BEAMS:
            raise _refusal(f"beam search takes from -k to {MAX_BEAMS} beams")

    @property
    def settings(self) -> dict[str, float]:
        """The values of `temperature` and `top_p`, as far as this strategy uses them."""
        given = {name: getattr(self, name) for name in _USED[self.name]}
        return {name: _USUAL[name] if value is None else value for name, value in given.items()}

    @property
    def width(self) -> int:
        """The rows that one source may have at a time."""
        return self.k if self.beams is None else self.beams

    @property
    def greedy(self) -> bool:
        """Whether each sample takes the likeliest token."""
        return self.name == "vae" or self.temperature == 0


class Draws(NamedTuple):
    """Which of a source's k outputs to write, by their numbers, and the source's seed."""

    seed: int
    numbers: range

    @property
    def seeds(self) -> Hashes:
        """The seed of each output."""
        return np.array([(self.seed + n) % 2**64 for n in self.numbers], dtype=np.uint64)


class Output(NamedTuple):
    """A generated text, and whether it stopped only because it reached the most tokens."""

    text: str
    cut_short: bool


def _refusal(rule: str) -> InputError:
    return InputError(f"cannot decode this way: {rule}.")
