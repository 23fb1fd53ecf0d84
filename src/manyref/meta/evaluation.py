"""`manyref.meta_evaluate`: metrics against human ratings, with intervals and paired tests."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from manyref.data.columns import Columns
from manyref.meta.protocols import Level
from manyref.meta.rated import load_rated
from manyref.meta.results import Evaluation, Result
from manyref.meta.trial import Trial
from manyref.runtime.errors import plural
from manyref.runtime.files import StrPath
from manyref.scoring.names import MetricLike


def meta_evaluate(
    data: Any,
    metrics: MetricLike | Sequence[MetricLike],
    *,
    statistics: Sequence[str] = (),
    level: Level | None = None,
    human: Sequence[str] = (),
    limit: int | None = None,
    sample: int | None = None,
    data_dir: StrPath | None = None,
    columns: Columns | None = None,
    format: str | Sequence[str] | None = None,
    seed: int = 0,
    **settings: Any,
) -> Evaluation:
    """Measure how well metrics agree with people.

    `data` is a data set's name, a file, a list of those, or rated rows. `settings` are those of
    `score`, such as `device`. docs/meta.md describes the rest.
    """
    several = isinstance(data, list | tuple) and all(isinstance(item, str | Path) for item in data)
    sets = [
        load_rated(item, data_dir, columns, human, limit, sample, seed, format)
        for item in (data if several else [data])
    ]
    if len({rated.name for rated in sets}) < len(sets):
        for rated, item in zip(sets, data, strict=True):
            rated.name = str(item)
    trials = [Trial(rated, metrics, statistics, level, seed=seed, **settings) for rated in sets]
    evaluation = Evaluation()
    for trial in trials:
        results = trial.results(trial.scores())
        evaluation.results += results
        evaluation.notes += [
            f"{trial.rated.name}: {note}" for note in (*trial.notes, *_notes(trial, results))
        ]
    return evaluation


def _notes(trial: Trial, results: list[Result]) -> list[str]:
    notes = [
        f"{m.name} is negated, so that agreement is positive."
        for m in trial.metrics
        if not m.higher_is_better
    ]
    for result in results:
        what = f"{result.metric} on {result.aspect}"
        if result.value is None:
            notes.append(f"{what} is undefined: the scores or ratings are constant or absent.")
        elif missing := len(trial.rated.rows) - result.examples:
            notes.append(f"{what} leaves out {plural(missing, 'row')} with no score or rating.")
    return list(dict.fromkeys(notes))
