"""A group is what a rater sees at once: one source, and the options to rate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from manyref.data.alignment import source_numbers
from manyref.data.example import Example, Message

_SHOWN_REFERENCES = 3


@dataclass(frozen=True)
class _Group:
    """What the groups of both kinds of study have."""

    id: str
    example: str
    source: str | None
    references: list[str]


@dataclass(frozen=True)
class Option:
    """One candidate for the output that varies."""

    text: str
    accuracy: float
    diversity: float
    distance: float


@dataclass(frozen=True)
class OptionGroup(_Group):
    """Options at about one distance from the plane between `references[0]` and `references[1]`."""

    fixed: str | list[str]
    distance: float
    options: list[Option]

    @property
    def earlier(self) -> list[str]:
        """The fixed outputs, as a list."""
        return [self.fixed] if isinstance(self.fixed, str) else self.fixed

    def as_example(self, option: int) -> Example:
        """The set that an option makes with the fixed outputs."""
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
    """The whole sets that two or more systems gave for one source."""

    options: list[SystemSet]
    messages: tuple[Message, ...] | None = None  # the chat, if every system was given the same one

    @property
    def shown_references(self) -> list[str]:
        """The first few, which are enough to show what a good answer is."""
        return list(dict.fromkeys(self.references))[:_SHOWN_REFERENCES]

    def as_example(self, option: int) -> Example:
        """One system's set."""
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
    """For each group, a number from 0 that it shares with the others on its source."""
    examples = {group.example: group for group in groups}
    numbers = source_numbers([[group.as_example(0) for group in examples.values()]])
    by_example = dict(zip(examples, numbers.tolist(), strict=True))
    return [by_example[group.example] for group in groups]


def group_of(row: dict[str, Any]) -> Group:
    """Read a line of groups.jsonl."""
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
