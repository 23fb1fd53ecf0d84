"""Recipes: descriptions of metrics, which cost nothing until they are built."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from manyref.metrics.base import Metric
from manyref.runtime.addresses import without_credentials
from manyref.runtime.errors import InputError
from manyref.runtime.options import Option, options_of, take
from manyref.similarity.base import Part


class IfReferences(Part):
    """Marks a recipe that stands for its field `given` with references, and else `otherwise`."""


@dataclass(frozen=True)
class Recipe:
    """A part's class and the values of its fields. A value may be the recipe of another part."""

    cls: type[Part]
    fields: Mapping[str, Any] = field(default_factory=dict)
    typed: Mapping[str, Any] = field(default_factory=dict)  # the user's options, which come first

    def tree(self) -> Iterator["Recipe"]:
        """The recipes inside it, innermost first, and last itself."""
        for value in self.fields.values():
            if isinstance(value, Recipe):
                yield from value.tree()
        yield self

    @property
    def options(self) -> dict[str, Option]:
        """The options of all its parts."""
        return {k: option for part in self.tree() for k, option in options_of(part.cls).items()}

    def with_fields(self, **fields: Any) -> "Recipe":
        """The same, with these fields of its own set."""
        return dataclasses.replace(self, fields={**self.fields, **fields})

    def with_options(self, options: Mapping[str, str]) -> "Recipe":
        """Give typed options to every part that takes them and does not have them yet."""
        return self._changed(
            lambda part: dataclasses.replace(part, typed={**take(part.cls, options), **part.typed})
        )

    def with_defaults(self, defaults: Mapping[str, Any], kind: type[Part] = Part) -> "Recipe":
        """Set fields in every part of a kind that has them. Typed options still come first."""

        def change(part: Recipe) -> Recipe:
            own = {field.name for field in dataclasses.fields(part.cls)} & defaults.keys()
            if issubclass(part.cls, kind):
                return part.with_fields(**{name: defaults[name] for name in own})
            return part

        return self._changed(change)

    def _changed(self, change: Callable[["Recipe"], "Recipe"]) -> "Recipe":
        inner = {k: v._changed(change) for k, v in self.fields.items() if isinstance(v, Recipe)}
        return change(self.with_fields(**inner))


class Builder:
    """Builds the metrics of one scorer. Equal parts become one object, and so share their work."""

    def __init__(self, references: bool = True) -> None:
        self.references = references
        self._built: dict[object, Part] = {}

    def metric(self, recipe: Recipe) -> Metric:
        """Build a metric, or refuse options that do not go together."""
        try:
            metric = self._part(recipe)
        except InputError as error:
            name = without_credentials(recipe.fields["name"])
            raise InputError(f"metric {name!r}: {error}") from None
        assert isinstance(metric, Metric)
        return metric

    def _part(self, recipe: Recipe) -> Part:
        if recipe.cls is IfReferences:
            return self._part(recipe.fields["given" if self.references else "otherwise"])
        values = {name: option.default for name, option in options_of(recipe.cls).items()}
        for name, value in {**recipe.fields, **recipe.typed}.items():
            values[name] = self._part(value) if isinstance(value, Recipe) else value
        # A user's function may be an object that cannot be hashed.
        key = (recipe.cls, frozenset((k, id(v) if callable(v) else v) for k, v in values.items()))
        if key not in self._built:
            self._built[key] = recipe.cls(**values)
        return self._built[key]
