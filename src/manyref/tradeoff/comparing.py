"""`manyref.compare`, which compares several systems on the examples that they share."""

import contextlib
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from manyref.data.alignment import Alignment, align, source_numbers
from manyref.data.arguments import table_from_rows
from manyref.data.columns import normalise
from manyref.data.example import normalised
from manyref.data.table import Table
from manyref.data.tokenised import tokenisation_notes
from manyref.display.text import natural_order
from manyref.metrics.base import Metric
from manyref.runtime.errors import InputError, listed, plural
from manyref.scoring.measurement import Measurement
from manyref.scoring.scorer import Metrics, Scorer
from manyref.scoring.settings import Settings
from manyref.stats.intervals import MIN_SOURCES
from manyref.tradeoff.decision import decide
from manyref.tradeoff.doubts import unchecked_answers
from manyref.tradeoff.gate import gate_failures
from manyref.tradeoff.mismatches import reconcile
from manyref.tradeoff.results import Comparison, check_among
from manyref.tradeoff.summarising import summarise
from manyref.tradeoff.verdict import too_few

MAX_SLICES = 200
_NO_LABEL = "(none)"  # the slice of the examples that have no value in the column


def compare(
    examples: Any,
    metrics: Metrics | Scorer = None,
    *,
    by: str | None = None,
    axes: tuple[str, str] | None = None,
    common_size: bool = True,
    baseline: str | None = None,
    fail_if_worse: str | None = None,
    **settings: Unpack[Settings],
) -> Comparison:
    """Compare the systems in `examples`: the result of `read`, dicts like its rows, or a frame.

    `metrics` may be a `Scorer`. `by` repeats the comparison for each value of a column. `axes`
    names the accuracy and the diversity metric of the Pareto front, by default the first of each.
    With `common_size`, a system gains nothing by giving more outputs than the others, or fewer.
    `baseline` is the system to give differences from. Each system that is behind it on the metric
    `fail_if_worse` gets an entry in the result's `failures`.
    """
    alignment = align(table_from_rows(examples))
    names = [name for name, runs in alignment.runs.items() for _ in runs]
    mismatches = reconcile([run for runs in alignment.runs.values() for run in runs])
    systems = mismatches.systems
    slices = _slices(systems, by) if by else {}
    with _scorer(metrics, **settings) as scorer:
        chosen = scorer.metrics_for(systems)
        axes = _axes(chosen, axes)
        _check_baseline(alignment, systems, chosen, baseline, fail_if_worse)
        references = bool(systems[0].references.items)
        found = scorer.measure(systems, references, common_size)
        unchecked = unchecked_answers(found)

    def part_at(at: list[int] | None) -> Comparison:
        """The comparison on the examples at some positions, or on all of them."""
        part = summarise(found, names, at)
        part.baseline = baseline
        part.unchecked = float(np.mean(unchecked if at is None else unchecked[at]))
        decide(part, axes, mismatches)
        return part

    comparison = part_at(None)
    comparison.lacking = alignment.lacking(alignment.runs)
    comparison.by, comparison.slices = by, {label: part_at(at) for label, at in slices.items()}
    comparison.notes[:0] = [
        *alignment.notes,
        *mismatches.notes,
        *_size_notes(found),
        *tokenisation_notes(Table.stacked(systems)),
        *found.run.notes,
    ]
    if baseline and fail_if_worse:
        lacking = alignment.lacking([baseline])
        comparison.failures = gate_failures(comparison, baseline, fail_if_worse, lacking)
    return comparison


def _scorer(
    metrics: Metrics | Scorer, **settings: Unpack[Settings]
) -> contextlib.AbstractContextManager[Scorer]:
    if not isinstance(metrics, Scorer):
        return Scorer.for_one_call(metrics, **settings)
    if settings:
        raise InputError(f"a Scorer has its own settings. Give it {listed(settings)} instead.")
    return contextlib.nullcontext(metrics)


def _check_baseline(
    alignment: Alignment,
    systems: Sequence[Table],
    metrics: Sequence[Metric],
    baseline: str | None,
    gate: str | None,
) -> None:
    """Refuse, before any model loads, a baseline or a gate that cannot work."""
    if baseline is None:
        if gate is not None:
            raise InputError("--fail-if-worse needs a system to compare with. Add --baseline.")
        return
    check_among(baseline, list(alignment.runs), "system")
    if len(alignment.runs) == 1:
        raise InputError(f"{baseline} is the only system, so there is none to compare with it.")
    if gate is not None:
        check_among(gate, [metric.name for metric in metrics], "metric")
        sources = int(source_numbers(systems).max()) + 1
        if sources < MIN_SOURCES and not alignment.lacking([baseline]):
            raise InputError(f"cannot gate on {gate}: {too_few(sources)}.")


def _axes(metrics: Sequence[Metric], named: tuple[str, str] | None) -> tuple[str, str] | None:
    """The accuracy and the diversity metric of the front. `overall` may stand in for accuracy."""
    accuracy = [m.name for axis in ("accuracy", "overall") for m in metrics if m.axis == axis]
    diversity = [m.name for m in metrics if m.axis == "diversity"]
    if named is None:
        return (accuracy[0], diversity[0]) if accuracy and diversity else None
    if len(named) != 2 or named[0] not in accuracy or named[1] not in diversity:
        raise InputError(
            f"the axes must be one of the run's accuracy metrics {accuracy}, then one of its "
            f"diversity metrics {diversity}."
        )
    return named[0], named[1]


def _slices(systems: Sequence[Table], by: str) -> dict[str, list[int]]:
    """The positions of the examples that have each value of a column."""
    slices: dict[str, list[int]] = {}
    found = (table.cells([normalise(by)]) for table in systems)
    columns = [cells for own in found for cells in own.values()]
    for position, cells in enumerate(zip(*columns, strict=True)):
        labels = {normalised(str(cell).strip()) for cell in cells if cell is not None} - {""}
        if len(labels) > 1:
            raise InputError(
                f"{systems[0][position].label}: the systems give {by!r} different values, {sorted(labels)}. "
                "Give --by a column that describes the example, not the system."
            )
        slices.setdefault(min(labels, default=_NO_LABEL), []).append(position)
    if slices.keys() <= {_NO_LABEL}:
        raise InputError(
            f"no example has a column {by!r}. They have {list(systems[0][0].columns)}."
        )
    if len(slices) > MAX_SLICES:
        raise InputError(
            f"{by!r} has {len(slices):,} values, and the limit is {MAX_SLICES}. Group them."
        )
    return {label: slices[label] for label in sorted(slices, key=natural_order)}


def _size_notes(found: Measurement) -> list[str]:
    """A note on the examples where the systems differ in their number of outputs, if that matters."""
    sizes = found.sizes[: len(found.run.systems)]
    uneven = int((sizes != sizes[0]).any(axis=0).sum())
    affected = [m.name for m in found.metrics if m.grows_with_outputs or m.axis == "diversity"]
    if not uneven or not affected:
        return []
    outcome = (
        "are not comparable"
        if found.common is None
        else "are compared at a common size: a larger set is sampled where more outputs would "
        "help, and a missing output counts as a repeat"
    )
    return [
        f"The number of outputs differs between systems in {plural(uneven, 'example')}. The "
        f"metrics that depend on it ({', '.join(affected)}) {outcome}."
    ]
