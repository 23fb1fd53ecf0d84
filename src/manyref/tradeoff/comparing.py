"""`manyref.compare`: several systems on the examples that they share."""

from collections.abc import Sequence
from typing import Any, Unpack

from manyref.data.arguments import from_rows
from manyref.data.columns import normalise
from manyref.data.example import Example
from manyref.data.systems import align
from manyref.metrics.base import Measures, Metric
from manyref.metrics.engine import measure
from manyref.metrics.scores import Score
from manyref.metrics.scoring import Metrics, Settings, choose_metrics, start_run
from manyref.runtime.errors import InputError, plural
from manyref.stats.intervals import NORMAL_ABOVE, mean_intervals
from manyref.text.tokens import tokenize
from manyref.tradeoff.decision import decide
from manyref.tradeoff.results import Comparison, System

MAX_SLICES = 200
_TEXTS_A_PASS = 5000


def compare(
    examples: Any,
    metrics: Metrics = None,
    *,
    by: str | None = None,
    axes: tuple[str, str] | None = None,
    common_size: bool = True,
    **settings: Unpack[Settings],
) -> Comparison:
    """Compare the systems in `examples`: the result of `read`, dicts like its rows, or a frame.

    `by` repeats the comparison for each value of a column. `axes` names the accuracy and the
    diversity metric of the Pareto front, by default the first of each. With `common_size`, metrics
    that grow with the number of outputs see equally many from each system.
    """
    systems, left_out = align(from_rows(examples))
    run = start_run(list(systems.values()), **settings)
    first = run.systems[0]
    if left_out:
        run.notes.append(left_out)
    chosen = choose_metrics(metrics, run)
    axes = _axes(chosen, axes)
    slices = _slices(run.systems, by) if by else {}
    run.notes += _differences(run.systems, chosen, common_size)
    human = all(example.references for example in first)
    measures = measure(chosen, run, human, common_size)
    rows = list(systems.items())
    if human:
        rows.append(("references", list(first)))

    comparison = _summarise(rows, human, chosen, measures, axes, run.seed)
    comparison.notes = run.notes + comparison.notes
    comparison.by, comparison.measured = by, chosen
    for label, at in slices.items():
        part = [(name, [examples[n] for n in at]) for name, examples in rows]
        sliced = {name: values[:, at] for name, values in measures.items()}
        comparison.slices[label] = _summarise(part, human, chosen, sliced, axes, run.seed)
    return comparison


def _summarise(
    rows: list[tuple[str, list[Example]]],
    human: bool,
    metrics: Sequence[Metric],
    measures: dict[str, Measures],
    axes: tuple[str, str] | None,
    seed: int,
) -> Comparison:
    everyone = []
    for number, (name, examples) in enumerate(rows):
        scores = {m.name: Score.of(m, m.summarise(measures[m.name][number]), seed) for m in metrics}
        own = human and number == len(rows) - 1
        texts = [text for e in examples for text in (e.references if own else e.outputs)]
        everyone.append(
            System(
                scores,
                name=name,
                rows=examples,
                outputs=len(texts) / len(examples),
                length=_mean_length(texts),
            )
        )
    # One set of resamples serves every score, drawn over the examples in an order of their own.
    every = [score for system in everyone for score in system.values()]
    influences = [score.summary.influence for score in every]
    if len(first := rows[0][1]) <= NORMAL_ABOVE:
        order = sorted(range(len(first)), key=lambda n: repr(first[n].key))
        influences = [influence[order] for influence in influences]
    intervals = mean_intervals(influences, seed)
    for score, interval in zip(every, intervals, strict=True):
        score.interval = interval
    comparison = Comparison(everyone[: len(everyone) - human], everyone[-1] if human else None)
    decide(comparison, axes, next((m.name for m in metrics if m.axis == "overall"), None), seed)
    comparison.notes = _absences(comparison)
    return comparison


def _mean_length(texts: list[str]) -> float:
    parts = (texts[n : n + _TEXTS_A_PASS] for n in range(0, len(texts), _TEXTS_A_PASS))
    return sum(len(tokenize(part, "alphanumeric").hashes) for part in parts) / len(texts)


def _absences(comparison: Comparison) -> list[str]:
    whom: dict[str, list[str]] = {}
    for system in comparison.systems:
        for note in filter(None, (score.note for score in system.values())):
            whom.setdefault(note, []).append(system.name)
    notes = [
        n if len(names) == len(comparison.systems) else f"{', '.join(names)}: {n}"
        for n, names in whom.items()
    ]
    if (human := comparison.references) is not None and (
        lone := sum(len(e.references) < 2 for e in human.rows)
    ):
        notes.append(
            f"The references' row leaves out {plural(lone, 'example')} with one reference, "
            "wherever a metric compares references with each other."
        )
    return notes


def _axes(metrics: Sequence[Metric], named: tuple[str, str] | None) -> tuple[str, str] | None:
    accuracy, diversity = (
        [m.name for m in metrics if m.axis == a] for a in ("accuracy", "diversity")
    )
    accuracy += [m.name for m in metrics if m.axis == "overall"]  # all there is without references
    if named is None:
        return (accuracy[0], diversity[0]) if accuracy and diversity else None
    if len(named) != 2 or named[0] not in accuracy or named[1] not in diversity:
        raise InputError(
            f"the axes must be one of the run's accuracy metrics {accuracy}, then one of its "
            f"diversity metrics {diversity}."
        )
    return named[0], named[1]


def _slices(systems: Sequence[Sequence[Example]], by: str) -> dict[str, list[int]]:
    """The positions of the examples that have each value of a column."""
    slices: dict[str, list[int]] = {}
    for position, row in enumerate(zip(*systems, strict=True)):
        cells = (v for e in row for k, v in e.columns.items() if normalise(str(k)) == normalise(by))
        labels = {str(cell).strip() for cell in cells if cell is not None} - {""}
        if len(labels) > 1:
            raise InputError(
                f"{row[0].label}: the systems give {by!r} different values, {sorted(labels)}. "
                "Give --by a column that describes the example, not the system."
            )
        slices.setdefault(min(labels, default="(none)"), []).append(position)
    if list(slices) == ["(none)"]:
        raise InputError(
            f"no example has a column {by!r}. They have {list(systems[0][0].columns)}."
        )
    if len(slices) > MAX_SLICES:
        raise InputError(
            f"{by!r} has {len(slices):,} values, and the limit is {MAX_SLICES}. Group them."
        )
    return dict(sorted(slices.items()))


def _differences(
    systems: Sequence[Sequence[Example]], metrics: Sequence[Metric], cut: bool
) -> list[str]:
    """Notes on where the systems' examples are not alike."""
    if len(systems) == 1:
        return []
    notes = []
    rows = list(zip(*systems, strict=True))
    uneven = sum(len({len(example.outputs) for example in row}) > 1 for row in rows)
    if uneven and (affected := ", ".join(m.name for m in metrics if m.grows_with_outputs)):
        remedy = "are compared at each example's common number" if cut else "are not comparable"
        notes.append(
            f"The number of outputs differs between systems in {plural(uneven, 'example')}. "
            f"Metrics that depend on it ({affected}) {remedy}."
        )
    if differing := sum(len({frozenset(e.references) for e in row}) > 1 for row in rows):
        notes.append(
            f"The systems have different references in {plural(differing, 'example')}. Each is "
            "scored against its own, and the references' row uses the first system's."
        )
    return notes
