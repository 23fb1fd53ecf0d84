"""Accuracy and diversity of text generators that give several outputs."""

import importlib
from typing import TYPE_CHECKING, Any

from manyref.runtime.errors import InputError
from manyref.runtime.version import VERSION

if TYPE_CHECKING:
    from manyref.data.example import Example
    from manyref.data.reader import read
    from manyref.generation.generating import generate
    from manyref.generation.training import train
    from manyref.meta.evaluation import meta_evaluate
    from manyref.report.comparison import export
    from manyref.scoring.explaining import explain
    from manyref.scoring.families import register
    from manyref.scoring.scorer import Scorer, score
    from manyref.scoring.scores import Score, Scores
    from manyref.tradeoff.comparing import compare
    from manyref.tradeoff.reranking import rerank
    from manyref.tradeoff.results import Comparison
    from manyref.tradeoff.rewarding import reward_function

__version__ = VERSION
__all__ = [
    "Comparison",
    "Example",
    "InputError",
    "Score",
    "Scorer",
    "Scores",
    "compare",
    "explain",
    "export",
    "generate",
    "meta_evaluate",
    "read",
    "register",
    "rerank",
    "reward_function",
    "score",
    "train",
]

# Imported on first use, so that `import manyref` and `--help` are instant.
_HOMES = {
    "Comparison": "tradeoff.results",
    "Example": "data.example",
    "Score": "scoring.scores",
    "Scores": "scoring.scores",
    "compare": "tradeoff.comparing",
    "explain": "scoring.explaining",
    "export": "report.comparison",
    "generate": "generation.generating",
    "train": "generation.training",
    "rerank": "tradeoff.reranking",
    "reward_function": "tradeoff.rewarding",
    "meta_evaluate": "meta.evaluation",
    "read": "data.reader",
    "register": "scoring.families",
    "score": "scoring.scorer",
    "Scorer": "scoring.scorer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'manyref' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"manyref.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
