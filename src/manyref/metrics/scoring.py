"""`manyref.score`, and the set-up that every kind of scoring shares."""

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict, Unpack

from manyref.data.arguments import from_lists
from manyref.data.example import Example
from manyref.metrics.base import Metric
from manyref.metrics.engine import measure
from manyref.metrics.lone import score_lone_pair
from manyref.metrics.names import MetricLike, Parser
from manyref.metrics.scores import Score, Scores
from manyref.models.hardware import Hardware
from manyref.runtime.errors import InputError
from manyref.similarity.base import Run
from manyref.text.language import language_code

DEFAULT_METRICS = ("accuracy", "diversity", "overall", "bleu", "rougeL", "self-bleu", "distinct-2")

Metrics = MetricLike | Iterable[MetricLike] | None


class Settings(TypedDict, total=False):
    """The keyword arguments that every kind of scoring takes."""

    lang: str | None  # a code such as "de"; detected by default
    device: str  # auto, cpu, cuda, cuda:N or mps
    precision: str  # fp32, fp16 or bf16
    seed: int
    cache: bool  # whether neural scores are kept on disk
    ray: str | None  # a Ray cluster's address, or "local"


def start_run(systems: Sequence[Sequence[Example]], **settings: Unpack[Settings]) -> Run:
    """Check a run's settings."""
    for key in settings.keys() - Settings.__annotations__:
        raise TypeError(f"unexpected keyword argument {key!r}")
    lang, seed = settings.get("lang"), settings.get("seed", 0)
    if seed < 0:
        raise InputError(f"the seed cannot be negative, and is {seed}.")
    hardware = Hardware(settings.get("device", "auto"), settings.get("precision", "fp32"))
    language = language_code(lang) if lang else None
    return Run(systems, language, hardware, seed, settings.get("cache", True), settings.get("ray"))


def choose_metrics(metrics: Metrics, run: Run) -> list[Metric]:
    """The metrics named, or else the defaults that the examples allow."""
    if metrics is not None:
        return Parser().parse(metrics)
    defaults = Parser().parse(DEFAULT_METRICS)
    if any(example.references for examples in run.systems for example in examples):
        return defaults
    absent = [metric.name for metric in defaults if "references" in metric.needs]
    run.notes.append(
        f"There are no references, so {', '.join(absent)} are absent, and overall takes an "
        "output's quality from its word order and its relevance to the source."
    )
    return [metric for metric in defaults if metric.name not in absent]


def score(
    outputs: Any,
    references: Any = None,
    sources: Any = None,
    metrics: Metrics = None,
    **settings: Unpack[Settings],
) -> Scores:
    """Score one system. Each argument has one entry per example: a text or a list of texts.

    A metric is a name such as "self-bleu:order=3", or a function(output, reference).
    Bad input raises ValueError.
    """
    run = start_run([from_lists(outputs, references, sources)], **settings)
    if (scored := score_lone_pair(metrics, run)) is not None:
        return scored
    chosen = choose_metrics(metrics, run)
    measures = measure(chosen, run)
    scores = {m.name: Score.of(m, m.summarise(measures[m.name][0]), run.seed) for m in chosen}
    return Scores(scores, run.notes + [score.note for score in scores.values() if score.note])
