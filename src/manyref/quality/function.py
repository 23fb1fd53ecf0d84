"""A user's own function of one output as a quality."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.chunks.pairs import Pairs
from manyref.quality.base import Answer, RatedQuality
from manyref.similarity.custom import UserFunction
from manyref.stats.types import Floats


@dataclass(kw_only=True, eq=False)
class FunctionQuality(UserFunction, RatedQuality):
    """Your own function(output), which may also take `source` and `references` by name."""

    @property
    def needs(self) -> set[str]:
        """The parameters that the function has no default for."""
        return {name for name in self.uses if self.requires(name)}

    @property
    def uses(self) -> set[str]:
        """Those of the source and the references that the function takes."""
        return {name for name in ("source", "references") if self.takes(name)}

    @property
    def basis(self) -> str:
        """Names the user's function, for the verdict's explanation."""
        return f"your function {self.function_name}."

    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """Call the function once for each distinct answer."""
        texts, uses, scores = pairs.texts, self.uses, []
        for answer in answers:
            known = {
                "source": None if answer.source is None else texts[answer.source],
                "references": [texts[reference] for reference in answer.references],
            }
            scores.append(self.checked(texts[answer.output], **{n: known[n] for n in uses}))
        return np.array(scores)

    def to_unit(self, scores: Floats) -> Floats:
        """Scale the scores so that the function's floor is 0 and its ceiling is 1."""
        return ((scores - self.floor) / (self.ceiling - self.floor)).clip(0, 1)
