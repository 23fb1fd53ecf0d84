"""`manyref study export`: writing a study's ratings to files that identify no rater."""

import json
from collections.abc import Callable, Hashable
from dataclasses import astuple
from pathlib import Path
from typing import Any

from manyref.report.files import csv_text
from manyref.runtime.files import StrPath, write_text
from manyref.study.folder import Kind
from manyref.study.groups import Group, OptionGroup
from manyref.study.ratings import Collected, item_key

_OPTION_COLUMNS = {
    Kind.TRADEOFF: ["fixed", "option", "accuracy", "diversity", "distance"],
    Kind.COMPARISON: ["example", "system"],
}


def benchmark_text(study: Collected) -> str:
    """Return benchmark.jsonl, which has each set of outputs with its mean rating as a z-score."""
    rows: dict[Hashable, dict[str, Any]] = {}
    for name, criterion in study.criteria.items():
        means = criterion.means(criterion.scores).tolist()
        for item, mean in zip(criterion.options, means, strict=True):
            unrated = _benchmark_row(*item) | {"simulated": study.simulated, "human": {}}
            row = rows.setdefault(item_key(*item), unrated)
            row["human"][f"simulated_{name}" if study.simulated else name] = mean
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values())


def _benchmark_row(group: Group, option: int) -> dict[str, Any]:
    example = group.as_example(option)
    if not isinstance(group, OptionGroup):
        return example.to_row()
    texts = {"source": example.source, "references": example.references, "outputs": example.outputs}
    return {"id": example.id, **texts, "distance": group.distance}


def ratings_text(study: Collected) -> str:
    """Return ratings.csv, which has a line for each rating as it was typed."""
    first, last = ["rater", "excluded", "simulated", "group", "source"], ["criterion", "rating"]
    rows: list[list[Any]] = [first + _OPTION_COLUMNS[study.kind] + last]
    for rater, group, option, criterion, value, excluded in study.ratings:
        if isinstance(group, OptionGroup):
            rated = ["\n".join(group.earlier), *astuple(group.options[option])]
        else:
            rated = [group.example, group.options[option].system]
        who = [f"r{rater}", excluded, study.simulated]
        rows.append([*who, group.id, group.source, *rated, criterion, value])
    return "\ufeff" + csv_text(rows)  # a byte order mark tells spreadsheets that it is UTF-8


EXPORTS: dict[str, Callable[[Collected], str]] = {
    "benchmark.jsonl": benchmark_text,
    "ratings.csv": ratings_text,
}


def export(folder: StrPath) -> list[Path]:
    """Write both files into the study's folder, and return their paths."""
    study = Collected.load(Path(folder))
    for name, text in EXPORTS.items():
        write_text(Path(folder, name), text(study))
    return [Path(folder, name) for name in EXPORTS]
