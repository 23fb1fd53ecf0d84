"""Figures published with BERTScore (Zhang et al. 2020), by model name without its owner."""

import csv
from importlib import resources


def _rows(name: str) -> list[dict[str, str]]:
    text = resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


# The layer that agreed best with people on WMT16.
LAYERS = {row["model"]: int(row["layer"]) for row in _rows("bertscore_layers.csv")}

# By language and model, the mean precision, recall and f of unrelated sentences at that layer.
BASELINES = {(row["language"], row["model"]): row for row in _rows("bertscore_baselines.csv")}
