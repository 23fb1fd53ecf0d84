"""Linear heads: small fitted layers that turn a network's states into estimates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyref.stats.types import Floats


def apply_head(features: NDArray[Any], head: NDArray[Any]) -> Floats:
    """Multiply features, (items, features), by a head whose last row is its bias."""
    return np.asarray(features @ head[:-1] + head[-1])
