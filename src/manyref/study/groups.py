"""A group is what a rater sees on one screen: a source, and the options to rate for it.

In a trade-off study, an option is a text that could join some fixed outputs. In a comparison, an
option is the whole set of outputs that one system gave.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from manyref.data.alignment import source_numbers
from manyref.data.example import Example, Message

_SHOWN_REFERENCES = 3


@dataclass(frozen=True)
class _Group:
    """The fields that both kinds of group have. `example` names the example that the group came from."""

    id: str
    example: str
    source: str | None
    references: list[str]


@dataclass(frozen=True)
class Option:
    """A text that could join a group's fixed outputs. docs/tradeoff-study.md defines its figures."""

    text: str
    accuracy: float
    diversity: float
    distance: float


@dataclass(frozen=True)
class OptionGroup(_Group):
    """A group of a trade-off study.

    Its options all lie at about `distance` from the plane midway between its first two references.
    """

    fixed: str | list[str]
    distance: float
    options: list[Option]

    @property
    def earlier(self) -> list[str]:
        """The fixed outputs as a list, even if there is only one."""
        return [self.fixed] if isinstance(self.fixed, str) else self.fixed

    def as_example(self, option: int) -> Example:
        """Return the set of outputs that an option makes together with the fixed outputs."""
        outputs = (*self.earlier, self.options[option].text)
        return Example(outputs, tuple(self.references), self.source, f"{self.id}-{option + 1}")


@dataclass(frozen=True)
class SystemSet:
    """One system's outputs for a source. `columns` holds the numbers that came with them."""

    system: str
    outputs: list[str]
    columns: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class SetGroup(_Group):
    """A group of a comparison, which holds the sets that two or more systems gave for one source."""

    options: list[SystemSet]
    messages: tuple[Message, ...] | None = None  # the chat, if every system was given the same one

    @property
    def shown_references(self) -> list[str]:
        """The first few references, which are enough to show raters what a good answer is."""
        return list(dict.fromkeys(self.references))[:_SHOWN_REFERENCES]

    def as_example(self, option: int) -> Example:
        """Return one system's set as an example that can be scored."""
        chosen = self.options[option]
        return Example(
            tuple(chosen.outputs),
            tuple(self.references),
            self.source,
            self.example,
            chosen.system,
            chosen.columns,
            messages=self.messages,
        )


Group = OptionGroup | SetGroup


def sources_of(groups: Sequence[Group]) -> list[int]:
    """Number each group by its source, from 0, so that the groups of one source share a number."""
    examples = {group.example: group for group in groups}
    numbers = source_numbers([[group.as_example(0) for group in examples.values()]])
    by_example = dict(zip(examples, numbers.tolist(), strict=True))
    return [by_example[group.example] for group in groups]


def group_of(row: dict[str, Any]) -> Group:
    """Make a group from a row of groups.jsonl."""
    example = str(row.get("example") or row["source"])
    shared = str(row["id"]), example, row["source"], row["references"]
    if "fixed" not in row:
        messages = tuple(Message(*message) for message in row.get("messages") or ())
        return SetGroup(*shared, [SystemSet(**each) for each in row["options"]], messages or None)
    options = [
        Option(option["text"], *(float(option[k]) for k in ("accuracy", "diversity", "distance")))
        for option in row["options"]
    ]
    return OptionGroup(*shared, row["fixed"], float(row["distance"]), options)
