"""The protocol of a similarity whose score is a weighted mean over a text's tokens."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable


class Token(NamedTuple):
    """A token's text (none for a control token), log-probability and share of the score."""

    text: str
    log_prob: float
    weight: float


@runtime_checkable
class Explainable(Protocol):
    """What `explain`, the report and the playground need, to colour a text's tokens."""

    @property
    def directions(self) -> tuple[str, ...]:
        """The directions that the score averages. "recall" scores the other text given the output."""

    @property
    def is_ensemble(self) -> bool:
        """Whether the score averages several prompts, so that it has no one list of tokens."""

    def explain(self, pairs: Sequence[tuple[str, str]]) -> list[list[Token]]:
        """For each (given, target), the target's tokens."""
