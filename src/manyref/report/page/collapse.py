"""Finding the prompts on which a system collapses, which means that its outputs all give one answer."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manyref.data.example import is_blank
from manyref.data.table import Table
from manyref.report.ordering import first_runs, labelling_metric
from manyref.stats.types import Bools, Ints
from manyref.tradeoff.results import Comparison, System

_MOST_PROMPTS = 5
_PROMPT_LENGTH = 160  # characters


class Share(NamedTuple):
    """The numbers of prompts on which one system collapses, and on which it gives junk or a blank."""

    system: str
    collapsed: int
    with_junk: int


class Prompt(NamedTuple):
    """An example's position and text, with the number of systems that collapse on it."""

    position: int
    text: str
    systems: int


class Collapse:
    """Where each system collapses, and where it gives junk.

    A metric such as `modes` says which outputs give the same answer. Where no such metric has a
    value, only identical texts do.
    """

    def __init__(self, comparison: Comparison) -> None:
        self.metric, self._systems = labelling_metric(comparison), first_runs(comparison)
        counts = np.array([list(map(_counts, self._labels(s))) for s in self._systems])
        outputs, answering, different = counts.transpose(2, 0, 1)
        self.is_possible = bool((outputs > 1).any())
        self.collapsed: Bools = (answering > 1) & (different == 1)  # (systems, examples)
        self.with_junk: Bools = answering < outputs  # (systems, examples)

    def shares(self, positions: Ints) -> list[Share]:
        """Count each system's collapses on the examples at some positions, and put the highest count first."""
        collapsed, with_junk = (
            flags[:, positions].sum(axis=1).tolist() for flags in (self.collapsed, self.with_junk)
        )
        shares = map(Share, (system.name for system in self._systems), collapsed, with_junk)
        return sorted(shares, key=lambda share: -share.collapsed)

    def prompts(self, positions: Ints) -> list[Prompt]:
        """Among the examples at some positions, choose the few on which the most systems collapse."""
        counts, prompts = self.collapsed.sum(axis=0), []
        for at in positions[np.argsort(-counts[positions], kind="stable")[:_MOST_PROMPTS]].tolist():
            if counts[at]:
                example = self._systems[int(self.collapsed[:, at].argmax())].rows[at]
                text = " ".join((example.source or f"Example {example.id or at + 1}").split())
                if len(text) > _PROMPT_LENGTH:
                    text = text[:_PROMPT_LENGTH] + "…"
                prompts.append(Prompt(at, text, int(counts[at])))
        return prompts

    def _labels(self, run: System) -> Iterator[Sequence[Hashable | None]]:
        """Yield each example's labels, one per output. An output that is no answer has the label None."""
        labels = run[self.metric].per_output if self.metric else None
        counts = run[self.metric].per_example if self.metric else None
        for at, outputs in enumerate(Table.holding(run.rows).outputs):
            if labels and counts and counts[at] is not None:
                yield labels[at]
            else:
                yield [None if is_blank(text) else text for text in outputs]


def _counts(labels: Sequence[Hashable | None]) -> tuple[int, int, int]:
    """Count the outputs, those of them that are answers, and the different answers."""
    answers = [label for label in labels if label is not None]
    return len(labels), len(answers), len(set(answers))
