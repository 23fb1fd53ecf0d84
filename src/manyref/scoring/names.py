"""The grammar of metric names: `name[:key=value,...]`."""

import re
from collections.abc import Iterable, Mapping

from manyref.runtime.addresses import without_credentials
from manyref.runtime.errors import InputError, suggest
from manyref.runtime.options import options_of
from manyref.scoring import families
from manyref.scoring.recipe import Recipe
from manyref.similarity.custom import Function, import_function

# A value runs to the next ",key=", so it may hold commas and colons; quotes protect anything.
_OPTION = re.compile(
    r"""\s*([\w-]+)\s*=\s*("[^"]*"|'[^']*'|.*?)\s*(?:,(?=\s*[\w-]+\s*=)|$)""", re.DOTALL
)

MetricLike = str | Function | Recipe


def parse_metrics(metrics: MetricLike | Iterable[MetricLike]) -> list[Recipe]:
    """A recipe for each distinct name or function."""
    single = isinstance(metrics, str | Recipe) or callable(metrics)
    given: list[MetricLike] = [metrics] if single else list(metrics)  # type: ignore[list-item,arg-type]
    if not given:
        raise InputError("no metric is named. Name at least one, such as bleu.")
    distinct = {metric if isinstance(metric, str) else id(metric): metric for metric in given}
    recipes = [parse_metric(metric) for metric in distinct.values()]
    if len({recipe.fields["name"] for recipe in recipes}) < len(recipes):
        raise InputError("two functions have one name. Name them with manyref.register.")
    return recipes


def parse_metric(metric: MetricLike) -> Recipe:
    """The recipe of one name or function."""
    if isinstance(metric, Recipe):
        return metric
    if callable(metric):
        recipe = families.function_recipe(metric).with_fields(call=metric)
        name = getattr(metric, "__name__", "custom")
        return families.in_form("", "custom", recipe).with_fields(name=name)
    if not isinstance(metric, str):
        raise InputError(f"a metric is a name or a function, not {metric!r}.")
    try:
        return _parse(metric).with_fields(name=metric)
    except InputError as error:
        raise InputError(without_credentials(f"metric {metric!r}: {error}")) from None


def parse_quality(quality: str | Function) -> Recipe:
    """The recipe of the quality that a name or a function stands for."""
    named = "quality" if isinstance(quality, str) and quality.lower() == "free" else quality
    metric = parse_metric(named)
    if metric.cls is not families.QUALITY_FORMS[""]:
        raise InputError(
            f"{quality} does not score each output, so it cannot be the quality. Use accuracy, "
            "quality, column:NAME or a similarity such as rougeL."
        )
    recipe: Recipe = metric.fields["quality"]
    return recipe


def _parse(typed: str) -> Recipe:
    name, _, rest = (part.strip() for part in typed.partition(":"))
    prefix, scorer = families.split_form(name)
    recipe = families.family_of(name)
    if scorer == "column":
        if not rest:
            raise InputError("name the column, as in column:passed.")
        return recipe.with_defaults({"column": rest})

    options = parse_options(rest)
    if scorer == "custom" and "function" in options:
        function = families.function_recipe(import_function(options["function"]))
        recipe = families.in_form(prefix, scorer, function)
    if "quality" in options and "quality" in options_of(recipe.cls):
        recipe = recipe.with_fields(quality=parse_quality(options.pop("quality")))
    if "model" in options or ("url" in options and "url" not in recipe.options):
        recipe = families.with_judge(recipe)
    known = recipe.options
    if unknown := [key for key in options if key not in known]:
        raise InputError(
            f"unknown option {unknown[0]!r}.{suggest(unknown[0], known)} "
            f"{recipe.fields['label']} takes {', '.join(known) or 'none'}."
        )
    return recipe.with_options(options)


def parse_options(text: str) -> dict[str, str]:
    """Split `key=value,key=value` into a dict."""
    typed: dict[str, str] = {}
    at = 0
    while at < len(text.rstrip()):
        found = _OPTION.match(text, at)
        if not found:
            raise InputError(
                f"cannot read {text[at:]!r}. Write options as name:key=value,key=value."
            )
        key, value, at = found[1].lower().replace("-", "_"), found[2], found.end()
        if key in typed:
            raise InputError(f"{key} is given twice. Keep one.")
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        typed[key] = value[1:-1] if quoted else value
    return typed


def with_options(name: str, options: Mapping[str, str]) -> str:
    """A metric's name with more options. A value is quoted where the grammar needs that."""
    for key, value in options.items():
        if not re.fullmatch(r"[^\s=\"'][^=]*", value):
            value = f"'{value}'" if '"' in value else f'"{value}"'
        name += f"{',' if ':' in name else ':'}{key}={value}"
    return name
