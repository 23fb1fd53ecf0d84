"""A study's ratings as files that name nobody."""

import json
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path
from typing import Any

from manyref.report.files import csv_text
from manyref.runtime.files import StrPath, write_text
from manyref.study.ratings import by_criterion, open_store
from manyref.study.store import Store


def benchmark_text(store: Store) -> str:
    """Rows for `manyref meta`: each set of outputs, with its mean normalised ratings."""
    rows: dict[str, dict[str, Any]] = {}
    for name, criterion in by_criterion(store).items():
        for (group, n), mean in zip(criterion.options, criterion.means.tolist(), strict=True):
            outputs = [*group.earlier, group.options[n].text]
            row: dict[str, Any] = {
                "id": f"{group.id}-{n + 1}",
                "source": group.source,
                "references": group.references,
                "outputs": outputs,
            }
            row = rows.setdefault(
                str(row["id"]),
                row | {"distance": group.distance, "simulated": store.simulated, "human": {}},
            )
            row["human"][f"simulated_{name}" if store.simulated else name] = mean
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values())


def ratings_text(store: Store) -> str:
    """A line a rating, as typed. A rater is a number."""
    header = "rater excluded simulated group source fixed option accuracy diversity distance criterion rating".split()
    simulated = store.simulated
    rows = (
        [
            f"r{r.rater}",
            r.excluded,
            simulated,
            r.group.id,
            r.group.source,
            "\n".join(r.group.earlier),
            *astuple(r.group.options[r.option]),
            r.criterion,
            r.value,
        ]
        for r in store.ratings()
    )
    return "\ufeff" + csv_text([header, *rows])  # the mark tells spreadsheets that this is UTF-8


EXPORTS: dict[str, Callable[[Store], str]] = {
    "benchmark.jsonl": benchmark_text,
    "ratings.csv": ratings_text,
}


def export(folder: StrPath) -> list[Path]:
    """Write both files in the study's folder."""
    store = open_store(Path(folder))
    for name, text in EXPORTS.items():
        write_text(Path(folder, name), text(store))
    return [Path(folder, name) for name in EXPORTS]
