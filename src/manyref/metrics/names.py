"""The grammar of metric names: `name[:key=value,...]`."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from manyref.metrics.base import Metric
from manyref.metrics.corpus import Corpus, CorpusSelf
from manyref.metrics.counts import Distinct, Entropy
from manyref.metrics.overall import Overall
from manyref.metrics.recommended import RecommendedAccuracy, RecommendedDiversity
from manyref.metrics.reductions import Accuracy, Coverage, SelfSimilarity
from manyref.metrics.vendi import Vendi
from manyref.runtime.errors import InputError, suggest
from manyref.runtime.options import Option, options_of, take
from manyref.similarity.base import Similarity
from manyref.similarity.custom import Custom, PairFunction
from manyref.similarity.registry import Entry, similarities

MAX_ORDER = 20
REDUCTIONS: dict[str, type[Metric]] = {
    "": Accuracy,
    "coverage-": Coverage,
    "self-": SelfSimilarity,
    "vendi-": Vendi,
    "corpus-": Corpus,
    "corpus-self-": CorpusSelf,
}
RECOMMENDED: dict[str, type[Metric]] = {
    "accuracy": RecommendedAccuracy,
    "diversity": RecommendedDiversity,
    "overall": Overall,
}
COUNTS: dict[str, type[Metric]] = {"distinct": Distinct, "entropy": Entropy}

# A value runs to the next ",key=", so it may hold commas and colons; quotes protect anything.
_OPTION = re.compile(
    r"""\s*([\w-]+)\s*=\s*("[^"]*"|'[^']*'|.*?)\s*(?:,(?=\s*[\w-]+\s*=)|$)""", re.DOTALL
)

MetricLike = str | PairFunction


class Family(NamedTuple):
    """What a name without options stands for."""

    name: str
    metric: type[Metric]
    fields: dict[str, Any]
    similarity: Entry | None = None

    @property
    def options(self) -> dict[str, Option]:
        """The options that it takes."""
        return (options_of(self.similarity[0]) if self.similarity else {}) | options_of(self.metric)


def family_of(name: str) -> Family:
    """Look up a name without options, in any letter case."""
    if found := re.fullmatch(r"(corpus-)?(distinct|entropy)-(\d{1,9})", name.lower()):
        if not 1 <= int(found[3]) <= MAX_ORDER:
            raise InputError(f"the order must be from 1 to {MAX_ORDER}.")
        return Family(
            found[0], COUNTS[found[2]], {"order": int(found[3]), "pooled": bool(found[1])}
        )
    if name.lower() in RECOMMENDED:
        return Family(name.lower(), RECOMMENDED[name.lower()], {})
    prefix = max(filter(name.lower().startswith, REDUCTIONS), key=len)
    for known, entry in similarities().items():
        if prefix + known.lower() == name.lower():
            return Family(prefix + known, REDUCTIONS[prefix], {}, entry)
    names = [
        *RECOMMENDED,
        *(p + s for s in similarities() for p in REDUCTIONS),
        *(f"{c}-2" for c in COUNTS),
    ]
    raise InputError(f"unknown metric.{suggest(name, names)} `manyref metrics` lists them all.")


def parse_options(text: str) -> dict[str, str]:
    """Split `key=value,...`."""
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


def with_option(name: str, key: str, value: str) -> str:
    """A metric's name with one more option."""
    if not re.fullmatch(r"[^\s=\"'][^=]*", value):
        quote = "'" if '"' in value else '"'
        value = quote + value + quote
    return f"{name}{',' if ':' in name else ':'}{key}={value}"


def with_options(name: str, options: Mapping[str, str]) -> str:
    """A metric's name with several more options."""
    for key, value in options.items():
        name = with_option(name, key, value)
    return name


class Parser:
    """Builds the metrics of one run. Those with equal similarities share one object."""

    def __init__(self, defaults: Callable[[Family], Mapping[str, str]] = lambda family: {}) -> None:
        """`defaults` gives options for the metrics that take them and do not set them."""
        self._defaults = defaults
        self._shared: dict[Hashable, Similarity] = {}

    def parse(self, metrics: MetricLike | Iterable[MetricLike]) -> list[Metric]:
        """One metric for each distinct name or function."""
        listed = [metrics] if isinstance(metrics, str) or callable(metrics) else list(metrics)
        if not listed:
            raise InputError("no metric is named. Name at least one, such as bleu.")
        parsed = [self.metric(metric) for metric in dict.fromkeys(listed)]
        if len({metric.name for metric in parsed}) < len(parsed):
            raise InputError("two functions have one name. Name them with manyref.register.")
        return parsed

    def metric(self, typed: MetricLike) -> Metric:
        """Build one metric."""
        if callable(typed):
            name = getattr(typed, "__name__", "custom")
            return Accuracy(name=name, family="custom", similarity=Custom(call=typed))
        if not isinstance(typed, str):
            raise InputError(f"a metric is a name or a function, not {typed!r}.")
        try:
            name, _, rest = typed.partition(":")
            return self._build(typed, family_of(name.strip()), parse_options(rest))
        except InputError as error:
            raise InputError(f"metric {typed!r}: {error}") from None

    def _build(self, name: str, family: Family, typed: Mapping[str, str]) -> Metric:
        for key in sorted(typed.keys() - family.options.keys()):
            raise InputError(
                f"unknown option {key!r}.{suggest(key, family.options)} "
                f"{family.name} takes {', '.join(family.options)}."
            )
        fields, options = dict(family.fields), {**self._defaults(family), **typed}
        if family.similarity:
            cls, preset = family.similarity
            similarity = cls(**preset | take(cls, options))
            fields["similarity"] = self._share(similarity)
            if "refs" not in typed and typed.get("against", similarity.against) == "source":
                options.pop("refs", None)
        metric = family.metric(
            name=name, family=family.name, **fields | take(family.metric, options)
        )
        metric.share(self._share)
        if isinstance(metric, Overall) and metric.quality_metric:
            metric.use_quality(self.metric(metric.quality_metric))
        return metric

    def _share(self, similarity: Similarity) -> Similarity:
        return self._shared.setdefault(similarity.identity, similarity)
