"""Rendering HTML templates. Every value is escaped, and a page needs no other file."""

import functools
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from manyref.display.text import number
from manyref.runtime.errors import listed, plural
from manyref.runtime.version import VERSION


@functools.cache
def _environment(package: str) -> Environment:
    loader = ChoiceLoader(
        [PackageLoader(name) for name in dict.fromkeys([package, "manyref.report"])]
    )
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "plural": plural, "listed": listed}
    environment.globals["version"] = VERSION
    return environment


def render(template: str, package: str = "manyref.report", /, **values: Any) -> str:
    """Fill a template from the `templates` folder of `package`, or of this one."""
    return _environment(package).get_template(template).render(values)
