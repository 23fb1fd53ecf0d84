"""`manyref.Scorer`, which every kind of scoring runs through, and `manyref.score`."""

import dataclasses
import functools
import threading
from collections.abc import Iterable, Sequence
from typing import Any, Self, Unpack

import numpy as np

from manyref.data.arguments import table_from_lists
from manyref.data.example import Example
from manyref.data.systems import require
from manyref.data.table import Table
from manyref.data.thinking import without_thinking
from manyref.metrics.base import Metric, parts_of
from manyref.models.store import Models
from manyref.runtime.errors import InputError, listed, plural, require_extra
from manyref.scoring.engine import measure
from manyref.scoring.families import registered
from manyref.scoring.measurement import Measurement
from manyref.scoring.names import MetricLike, parse_metrics
from manyref.scoring.recipe import Builder
from manyref.scoring.scores import Sample, Scores, absence_notes, scores_of
from manyref.scoring.settings import Settings, start_run
from manyref.scoring.shortcut import Shortcut
from manyref.similarity.base import Part, Run

DEFAULT_METRICS = (
    "accuracy",
    "diversity",
    "modes",
    "overall",
    "bleu",
    "rougeL",
    "self-bleu",
    "distinct-2",
)

Metrics = MetricLike | Iterable[MetricLike] | None
Systems = Sequence[Sequence[Example]]

_LABELS = 4  # the most examples that a note names


class Scorer:
    """Scores many inputs with the same metrics, and holds their models until it is closed.

    The first input fixes all that depends on the data: the default metrics, the language, and
    weights such as idf. Later inputs are scored on the same scale. Threads may share a scorer.
    """

    def __init__(self, metrics: Metrics = None, **settings: Unpack[Settings]) -> None:
        self._run = dataclasses.replace(start_run([], **settings), models=Models())
        self._keep_thinking = settings.get("keep_thinking", False)
        self._recipes = None if metrics is None else parse_metrics(metrics)
        for recipe in self._recipes or ():  # options that conflict are refused now
            Builder().metric(recipe)
        self._lock, self._closed = threading.Lock(), False
        self._metrics: list[Metric] = []  # empty until they are prepared
        self._language: str | None = None  # the detected language, if a model was chosen by it
        self._shortcut: Shortcut | None = None

    @classmethod
    def for_one_call(cls, metrics: Metrics, **settings: Unpack[Settings]) -> Self:
        """A scorer whose models stay loaded after `close`, up to a limit, for the next such scorer."""
        scorer = cls(metrics, **settings)
        scorer._run.models = Models(remember=True)
        return scorer

    def score(self, outputs: Any, references: Any = None, sources: Any = None) -> Scores:
        """Score one system. Each argument has one entry per example: a text or a list of texts."""
        examples = table_from_lists(outputs, references, sources)
        if self._shortcut and (quick := self._shortcut.score(examples)):
            return quick
        found = self.measure([examples])
        sample = Sample(found.run.systems, found.run.seed)
        scores = scores_of(found, 0, sample)
        notes = found.run.notes + absence_notes(found.metrics, scores)
        return Scores(scores, sample.systems[0], notes)

    def metrics_for(self, systems: Systems) -> list[Metric]:
        """The metrics that some input would be scored with. This checks and loads nothing."""
        return self._metrics or self._build(list(map(Table.holding, systems)))

    def check(self, systems: Systems) -> list[Metric]:
        """Refuse input that the metrics cannot score, and return the metrics. This loads nothing."""
        tables = list(map(Table.holding, systems))
        metrics = self.metrics_for(tables)
        has_references = any(table.references.items for table in tables)
        for table in tables:
            if not table.outputs.sizes.all():
                require(table, "outputs", "every metric")
            for metric in metrics:
                if "source" in (needs := metric.needs) and not table.source.filled.all():
                    require(table, "source", metric.name)
                if "references" in needs and not has_references:
                    require(table, "references", metric.name)
        examples = Table.stacked(tables)
        for part in parts_of(metrics):
            part.check(examples)
        return metrics

    def start(
        self, systems: Systems, documents: list[str] | None = None
    ) -> tuple[Run, list[Metric]]:
        """Check the input, and prepare the metrics if it is the first. Return the run and the metrics.

        Every system must have the same examples in the same order. `documents` are the texts to fit
        weights to, in place of the run's references.
        """
        if self._closed:
            raise InputError("this Scorer is closed. Make a new one.")
        notes: list[str] = []
        tables = list(map(Table.holding, systems))
        if not self._keep_thinking:
            tables = _without_thinking(tables, notes)
        run = dataclasses.replace(self._run, systems=tables, notes=notes)
        if documents:
            run.documents = documents
        with self._lock:
            metrics = self.check(run.systems)
            if not self._metrics:
                self._prepare(metrics, run)
            elif self._language:
                run.notes += _other_language(run, self._language)
        run.notes += _gaps(tables, metrics)
        return run, metrics

    def measure(
        self, systems: Systems, references: bool = False, common_size: bool = False
    ) -> Measurement:
        """Measure systems that have the same examples, and if asked their references as one more."""
        run, metrics = self.start(systems)
        return measure(metrics, run, references, common_size)

    def close(self) -> None:
        """Free the models."""
        self._closed, self._shortcut = True, None
        self._run.models.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _build(self, tables: Sequence[Table]) -> list[Metric]:
        """Build the metrics. Their default quality is `accuracy` if half the examples have references."""
        referenced = sum(int(np.count_nonzero(table.references.sizes)) for table in tables)
        builder = Builder(references=2 * referenced >= sum(map(len, tables)))
        if self._recipes:
            return list(map(builder.metric, self._recipes))
        names = DEFAULT_METRICS if builder.references else ("quality", *DEFAULT_METRICS)
        metrics = map(builder.metric, parse_metrics(names))
        return [metric for metric in metrics if referenced or "references" not in metric.needs]

    def _prepare(self, metrics: list[Metric], run: Run) -> None:
        """Prepare the metrics. Those without a model go first, so their errors precede any download."""
        if run.ray:
            require_extra("ray", "ray")
        elif run.hardware.device not in ("auto", "cpu") and any(m.is_costly for m in metrics):
            run.hardware.resolved()
        for part in parts_of(sorted(metrics, key=lambda metric: metric.is_costly)):
            part.prepare(run)
        self._metrics = metrics
        self._language = None if run.lang else vars(run).get("language")  # if a part asked
        self._shortcut = None if run.ray else Shortcut(metrics, run.seed)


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
    names = [metrics] if isinstance(metrics, str) else metrics
    named = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if named and (lasting := _lasting_scorer(tuple(names), len(registered), **settings)):  # type: ignore[arg-type]
        return lasting.score(outputs, references, sources)
    with Scorer.for_one_call(metrics, **settings) as scorer:
        return scorer.score(outputs, references, sources)


@functools.lru_cache(maxsize=256)
def _lasting_scorer(
    names: tuple[str, ...], registrations: int, **settings: Unpack[Settings]
) -> Scorer | None:
    """A scorer that can serve every call, or None if these metrics depend on their first input.

    Registering a function can change what a name means, so `registrations` is in the cache's key.
    """
    classes = [part.cls for recipe in parse_metrics(names) for part in recipe.tree()]
    if any(cls.costly or cls.prepare is not Part.prepare for cls in classes):
        return None
    return Scorer(names, **settings)


def _other_language(run: Run, first: str) -> list[str]:
    """A note if a later input is not in the language that the first input chose the models by."""
    now = dataclasses.replace(run, notes=[]).language
    note = (
        f"These texts look like {now!r}, but this Scorer keeps the models for {first!r}, the "
        "language of its first input. Set lang= to choose."
    )
    return [] if now == first else [note]


def _without_thinking(tables: list[Table], notes: list[str]) -> list[Table]:
    if not any(table.outputs.has_tags for table in tables):
        return tables
    answers, note = without_thinking(Table.stacked(tables))
    if note is None:
        return tables
    notes.append(note)
    count = len(tables[0])
    return [answers.take(range(start, start + count)) for start in range(0, len(answers), count)]


def _gaps(tables: Sequence[Table], metrics: Sequence[Metric]) -> list[str]:
    """Notes on blank outputs, and on examples without references."""
    notes = []
    lengths = (table.outputs.lengths for table in tables)
    if blanks := sum(len(own) - int(np.count_nonzero(own)) for own in lengths):
        notes.append(
            f"{plural(blanks, 'blank output')}: each scores the floor for accuracy, and counts as "
            "a repeat for diversity."
        )
    if all(table.references.sizes.all() for table in tables):
        return notes
    if needing := [metric.name for metric in metrics if "references" in metric.needs]:
        lacks = np.array([table.references.sizes == 0 for table in tables])
        bare = np.flatnonzero(lacks.any(axis=0))
        labels = [tables[int(lacks[:, n].argmax())][n].label for n in bare[:_LABELS]]
        labels += [""] * (len(bare) - len(labels))  # these are only counted
        notes.append(
            f"Left out of {listed(needing)}: {plural(len(bare), 'example')} with no reference, "
            f"{listed(labels, most=_LABELS)}."
        )
    return notes
