"""How outputs are to be decoded."""

from dataclasses import dataclass
from typing import Literal, get_args

from manyref.data.example import MAX_OUTPUTS
from manyref.runtime.errors import InputError

StrategyName = Literal["beam", "nucleus", "vae"]
MAX_BEAMS = 1000


@dataclass(frozen=True)
class Strategy:
    """A decoding strategy. A setting that it does not use is refused."""

    name: StrategyName
    k: int = 3
    top_p: float | None = None
    temperature: float | None = None
    beams: int | None = None
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        beams = self.beams or self.k
        faults = {
            f"the strategy is one of {', '.join(get_args(StrategyName))}": self.name
            not in get_args(StrategyName),
            f"-k is from 1 to {MAX_OUTPUTS:,}": not 1 <= self.k <= MAX_OUTPUTS,
            "--top-p is above 0 and at most 1": not 0 < self.nucleus <= 1,
            "--temperature is above 0": not 0 < self.spread < float("inf"),
            "--max-tokens is at least 2": self.max_tokens is not None and self.max_tokens < 2,
            "--top-p is for nucleus sampling": self.top_p is not None and self.name != "nucleus",
            "--temperature is not for beam search": self.temperature is not None
            and self.name == "beam",
            "--beams is for beam search": self.beams is not None and self.name != "beam",
            f"beam search takes from -k to {MAX_BEAMS} beams": self.name == "beam"
            and not self.k <= beams <= MAX_BEAMS,
        }
        for rule in (rule for rule, broken in faults.items() if broken):
            raise InputError(f"cannot decode this way: {rule}.")

    @property
    def nucleus(self) -> float:
        """The share of the probability that sampling keeps."""
        return 0.9 if self.top_p is None else self.top_p

    @property
    def spread(self) -> float:
        """The temperature: of the tokens in nucleus sampling, and of z in a VAE."""
        return 1.0 if self.temperature is None else self.temperature
