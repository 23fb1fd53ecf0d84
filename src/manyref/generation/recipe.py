"""The settings of a training run."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from manyref.runtime.errors import InputError

PRESETS = {"published": {"model": "facebook/bart-base", "learning_rate": 3e-5, "warmup": 10_000}}
BETAS = (0.9, 0.999)
_WARMUP_SHARE = 0.06
_USUAL_EPOCHS = 3
_STAGE = re.compile(r"([1-9]\d*)(?::(?:all|([1-9]\d*(?:,[1-9]\d*)*)))?")


class Stage(NamedTuple):
    """A number of epochs that train on the references at some positions, counted from 0. None means all."""

    epochs: int
    references: tuple[int, ...] | None

    @classmethod
    def parse(cls, typed: str) -> "Stage":
        """Read a stage that is typed as "50:1,2" or "5:all"."""
        found = _STAGE.fullmatch(typed.replace(" ", ""))
        if not found:
            raise InputError(
                f"cannot read the stage {typed!r}. Write EPOCHS:REFERENCES, as in 50:1,2 or 5:all."
            )
        epochs, references = found.groups()
        positions = tuple(int(n) - 1 for n in references.split(",")) if references else None
        return cls(int(epochs), positions)

    def choose(self, references: tuple[str, ...]) -> tuple[str, ...]:
        """Return those of an example's references that this stage trains on."""
        if self.references is None:
            return references
        return tuple(text for n, text in enumerate(references) if n in self.references)


@dataclass(frozen=True)
class Recipe:
    """Everything that shapes the weights. docs/training.md explains each setting."""

    model: str = "facebook/bart-base"
    epochs: int | None = None
    stages: tuple[str, ...] = ()
    learning_rate: float = 5e-5
    warmup: int | None = None
    batch_size: int = 32
    latent: int = 0
    free_bits: float = 1.0
    kl_warmup: float = 0.5
    precision: str = "fp32"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.epochs is not None and self.stages:
            raise _refusal("give --epochs or --stage, not both")
        if self.epochs is not None and self.epochs < 1:
            raise _refusal("--epochs must be at least 1")
        if not 0 < self.learning_rate < math.inf:
            raise _refusal("--learning-rate must be above 0")
        if self.batch_size < 1:
            raise _refusal("--batch-size must be at least 1")
        if not all(n >= 0 for n in (self.warmup or 0, self.latent, self.free_bits, self.seed)):
            raise _refusal("--warmup, --latent, --free-bits and --seed cannot be negative")
        if not 0 <= self.kl_warmup <= 1:
            raise _refusal("--kl-warmup must be from 0 to 1")
        usual = (self.free_bits, self.kl_warmup) == (Recipe.free_bits, Recipe.kl_warmup)
        if not self.latent and not usual:
            raise _refusal("--free-bits and --kl-warmup need --latent")

    @property
    def schedule(self) -> list[Stage]:
        """The stage of each epoch."""
        stages = list(map(Stage.parse, self.stages)) or [Stage(self.epochs or _USUAL_EPOCHS, None)]
        return [stage for stage in stages for _ in range(stage.epochs)]

    def rate_factor(self, step: int, total: int) -> float:
        """Return the share of the highest learning rate that is used at a step, counted from 0.

        It rises linearly over the warm-up, and then falls linearly.
        """
        warmup = math.ceil(_WARMUP_SHARE * total) if self.warmup is None else self.warmup
        return (step + 1) / warmup if step < warmup else (total - step) / (total - warmup)

    def kl_weight(self, step: int, total: int) -> float:
        """Return the weight of the KL divergence at a step. It rises linearly to 1 over its own warm-up."""
        return min(1.0, (step + 1) / max(self.kl_warmup * total, 1))


def _refusal(rule: str) -> InputError:
    return InputError(f"cannot train this way: {rule}.")
