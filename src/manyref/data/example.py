"""An example holds one system's outputs for one source, with that source's references."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from manyref.runtime.errors import InputError

MAX_TEXT_LENGTH = 1_000_000
MAX_OUTPUTS = 1_000_000

_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f\xad\u200b-\u200f\u2060\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def is_blank(text: str) -> bool:
    """Whether a text holds only white space and invisible characters."""
    return _VISIBLE.search(text) is None


def normalised(text: str) -> str:
    """A text in Unicode's composed form, so that an accent typed apart from its letter matches.

    Half an emoji, as a cut-off API response leaves it, cannot be encoded, so it is replaced.
    """
    return text if text.isascii() else unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text))


class Message(NamedTuple):
    """One message of a chat. `role` is "system", "user", "assistant" or "tool"."""

    role: str
    content: str


@dataclass(slots=True)
class Example:
    """One system's outputs for one source, with the references.

    `columns` keeps the other fields of the example's row, and `place` says where that row was read.
    `repeat` names the run, if a system was run several times on the same examples. `messages` is
    the chat that the source came from, with its system message.
    """

    outputs: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    source: str | None = None
    id: str | None = None
    system: str = "system"
    columns: Mapping[str, Any] = field(default_factory=dict)
    place: str = field(default="", compare=False)
    repeat: str | None = None
    messages: tuple[Message, ...] | None = None

    def __post_init__(self) -> None:
        if len(self.outputs) > MAX_OUTPUTS:
            raise InputError(f"{self.label}: more than the limit of {MAX_OUTPUTS:,} outputs.")
        self.outputs = self._checked(self.outputs)
        self.references = tuple(filter(_VISIBLE.search, self._checked(self.references)))
        if self.source is not None:
            self.source = None if is_blank(self.source) else self._checked(self.source)[0]

    @classmethod
    def unchecked(cls, *values: Any) -> "Example":
        """Make an example quickly, from a value for each field that is known to be clean."""
        new = object.__new__(cls)
        (
            new.outputs,
            new.references,
            new.source,
            new.id,
            new.system,
            new.columns,
            new.place,
            new.repeat,
            new.messages,
        ) = values
        return new

    def _checked(self, texts: str | Iterable[str]) -> tuple[str, ...]:
        texts = (texts,) if isinstance(texts, str) else tuple(texts)
        joined = "".join(texts)
        if len(joined) > MAX_TEXT_LENGTH and max(map(len, texts)) > MAX_TEXT_LENGTH:
            raise InputError(
                f"{self.label}: a text is longer than the limit of {MAX_TEXT_LENGTH:,} "
                "characters. Split it into parts."
            )
        return texts if joined.isascii() else tuple(map(normalised, texts))

    @property
    def label(self) -> str:
        """A phrase that names the example in a message, such as "a.csv, line 3 (id 17)"."""
        if self.id is None:
            return self.place or "an example"
        return f"{self.place} (id {self.id})" if self.place else f"example {self.id}"

    def to_row(self) -> dict[str, Any]:
        """The example as a row that `read` accepts."""
        fields = {
            "id": self.id,
            "system": self.system,
            "repeat": self.repeat,
            "source": self.source,
            "messages": self.messages and [message._asdict() for message in self.messages],
            "references": list(self.references),
            "outputs": list(self.outputs),
        }
        row = {name: value for name, value in fields.items() if value is not None}
        for name, value in self.columns.items():
            # Another column must not take the place of a field, now or when the row is read back.
            row[f"other_{name}" if name in fields else name] = value
        return row
