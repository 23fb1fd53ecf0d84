"""A file that has been read: its examples, and an account of how they were found."""

import re
from dataclasses import dataclass, field

from manyref.data.example import Example, is_blank
from manyref.data.layouts import Layout
from manyref.runtime.errors import plural

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|average|mean):?\s*", re.IGNORECASE)
_NAMED = 4  # systems that a description names


@dataclass
class File:
    """A file's examples, one per row.

    `used` has the columns that filled each role, and `fields` all that the rows have. `remarks`
    says what else was decided, such as how the file was joined.
    """

    name: str
    kind: str
    examples: list[Example]
    used: dict[str, list[str]] = field(default_factory=dict)
    layouts: list[Layout] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def drop_totals(self) -> None:
        """Leave out the row of totals under a spreadsheet, which would count as a blank output."""
        last = self.examples[-1]
        if len(self.examples) < 2 or not last.outputs or not is_blank("".join(last.outputs)):
            return
        labels = [last.id, last.system, last.source, *last.columns.values()]
        if last.references:  # the word may stand under the references, if they are the first column
            is_alone = last.id is None and last.source is None and any(last.columns.values())
            labels = list(last.references) if is_alone else []
        if any(_TOTAL.fullmatch(str(label)) for label in labels):
            self.examples.pop()
            self.remarks.append("the row of totals left out")

    def describe(self) -> str:
        """One line that says how the file was read."""
        titles = [layout.title for layout in self.layouts if layout.name not in self.kind.lower()]
        titles = list(dict.fromkeys(titles))
        kind = f"{self.kind} ({', '.join(titles)})" if titles else self.kind
        roles = [
            f"{role} from {' + '.join(map(_short, names))}"
            for role, names in self.used.items()
            if names and names != [role]
        ]
        parts = [self._counts(), ", ".join(roles), *self.remarks]
        return f"{self.name} as {kind}: {'; '.join(filter(None, parts))}"

    def _counts(self) -> str:
        examples = self.examples
        systems = list(dict.fromkeys(example.system for example in examples))
        repeats = {example.repeat for example in examples} - {None}
        outputs = sum(len(example.outputs) for example in examples)
        if not outputs:
            references = sum(len(example.references) for example in examples)
            sources = sum(1 for example in examples if example.source is not None)
            counts = [(references, "reference"), (sources, "source")]
            return ", ".join(plural(*count) for count in counts if count[0]) or "no texts"
        keys = [example.identity for example in examples]
        count = len(set(keys) - {None}) + keys.count(None) // len(systems) // (len(repeats) or 1)
        text = f"{plural(count, 'example')}, {plural(outputs, 'output')}"
        if len(systems) > 1:
            names = ", ".join(systems[:_NAMED]) + (", ..." if len(systems) > _NAMED else "")
            text += f", {plural(len(systems), 'system')} ({names})"
        return f"{text}, {plural(len(repeats), 'repeat')}" if repeats else text


def _short(path: str) -> str:
    """A column's name, or the field that a layout's long path starts from."""
    if built := re.fullmatch(r"\{\w+: (\w+)\}", path):
        return built[1]
    return path.partition(" || ")[0]
