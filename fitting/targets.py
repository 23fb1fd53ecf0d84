"""What the reader should make of a row."""

import numpy as np

from fitting.rows import Answer
from manyref.quality.reader import KINDS, RAMBLING_WORDS

REAL_GRADE = 0.85  # of a real answer that nobody rated, whether terse or long
OVERLAP_SCALE = 15  # the few features of `overlap` are held back far less than the many states
_KIND_OF = {"real": "answer", "refusal": "refusal", "echo": "echo", "salad": "salad"}
_RAMBLING_WEIGHTS = {"prose": 3, "people": 3, "weak": 1.5}  # plain prose must not be mistaken


def kind_index(row: Answer) -> int:
    """The place in `KINDS` of a real answer or of junk."""
    return KINDS.index(_KIND_OF.get(row.kind, "beside the point"))


def is_long(row: Answer) -> bool:
    """Whether an output has enough words to ramble."""
    return len(row.output.split()) >= RAMBLING_WORDS[0]


def rambling_target(row: Answer) -> np.ndarray:
    """A long answer's weight, as a good one or as one that rambles, (2,). Other rows have none."""
    if not is_long(row):
        return np.zeros(2)
    is_kind = np.array([row.kind == "real", row.kind == "rambling"])
    return np.where(is_kind, _RAMBLING_WEIGHTS.get(row.dataset, 1.0), 0.0)
