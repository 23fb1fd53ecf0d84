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
    """A choice of recipe: its field `given` in a run with references, and otherwise `otherwise`."""


@dataclass(frozen=True)
class Recipe:
    """A part's class and the values of its fields. A value may be the recipe of another part."""

    cls: type[Part]
    fields: Mapping[str, Any] = field(default_factory=dict)
    typed: Mapping[str, Any] = field(default_factory=dict)  # the user's options, which override

    def tree(self) -> Iterator["Recipe"]:
        """Yield the recipes inside this one, innermost first, and then this one."""
        for value in self.fields.values():
            if isinstance(value, Recipe):
                yield from value.tree()
        yield self

    @property
    def options(self) -> dict[str, Option]:
        """The options of this recipe's part, and of all the parts inside it."""
        return {k: option for part in self.tree() for k, option in options_of(part.cls).items()}

    def with_fields(self, **fields: Any) -> "Recipe":
        """A copy of the recipe, with some of its own fields set."""
        return dataclasses.replace(self, fields={**self.fields, **fields})

    def with_options(self, options: Mapping[str, str]) -> "Recipe":
        """A copy in which each part has those typed options that it takes and does not have yet."""
        return self._changed(
            lambda part: dataclasses.replace(part, typed={**take(part.cls, options), **part.typed})
        )

    def with_defaults(self, defaults: Mapping[str, Any], kind: type[Part] = Part) -> "Recipe":
        """A copy in which each part of a kind has these fields set. Typed options override them."""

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
