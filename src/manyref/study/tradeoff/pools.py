"""Making groups of options from one example's pool of outputs."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from manyref.data.example import Example, is_blank
from manyref.runtime.errors import InputError
from manyref.stats.types import Floats, Ints
from manyref.study.groups import Option, OptionGroup
from manyref.study.tradeoff.geometry import bands, signed_distances, thinned, trading_off
from manyref.study.tradeoff.preview import Layout

_COINCIDE = 1e-3  # two references that are closer than this count as one point

Vectors = Mapping[str, Floats]  # each text's unit embedding


@dataclass(frozen=True)
class Design:
    """How groups are made. Each field is the option of `manyref study prepare` with that name."""

    pair: tuple[int, int] = (1, 2)  # which two references, counted from 1
    fixed: int = 1
    tolerance: float = 0.025
    close: float = 0.9
    filtered: bool = True

    def __post_init__(self) -> None:
        if min(self.pair) < 1 or self.pair[0] == self.pair[1]:
            raise InputError("--pair takes two different reference numbers, counted from 1.")
        if self.fixed not in (1, 2):
            raise InputError(f"--fixed must be 1 or 2, and is {self.fixed}.")
        if not self.tolerance > 0:
            raise InputError(f"--tolerance must be above 0, and is {self.tolerance}.")
        if not -1 <= self.close <= 1:
            raise InputError(f"--close is a cosine, from -1 to 1, and cannot be {self.close}.")


def why_unfit(example: Example, vectors: Vectors, design: Design) -> str | None:
    """Return the reason why an example can give no groups, or None if it can."""
    if len(example.references) < max(design.pair):
        return f"it has no reference {max(design.pair)}"
    first, second = (vectors[example.references[n - 1]] for n in design.pair)
    if np.linalg.norm(first - second) < _COINCIDE:
        return "its two references coincide, so no plane lies between them"
    return None


class Pool:
    """One example's distinct outputs, placed in relation to two of its references."""

    def __init__(self, example: Example, name: str, vectors: Vectors, design: Design) -> None:
        self._example, self._name, self._vectors, self._design = example, name, vectors, design
        self._pair = [example.references[n - 1] for n in design.pair]
        spellings = {_plain(text): text for text in sorted(example.outputs, reverse=True)}
        self._texts = sorted(text for text in spellings.values() if not is_blank(text))
        self._anchors, points = self._points(self._pair), self._points(self._texts)
        cosines = points @ self._anchors.T  # (outputs, 2)
        self._fixed = self._fixed_outputs(cosines)
        # Each is (outputs,).
        self._accuracy = cosines.max(axis=1)
        self._diversity = 1 - (points @ self._points(self._fixed).T).max(axis=1)
        self._distances = signed_distances(points, *self._anchors)

    def groups(self, counts: Counter[str]) -> list[OptionGroup]:
        """Make a group from each band that holds a trade-off, and add what is removed to `counts`."""
        fixed = set(map(_plain, self._fixed))
        free = np.flatnonzero([_plain(text) not in fixed for text in self._texts])
        counts["outputs"] += len(self._example.outputs)
        counts["removed as blank or duplicate"] += len(self._example.outputs) - len(self._texts)
        counts["removed as the fixed output"] += len(self._texts) - len(free)
        groups = []
        for members in bands(self._distances[free], self._design.tolerance):
            band = free[members]
            chain = band[trading_off(self._accuracy[band], self._diversity[band])]
            if len(chain) == 1:  # a trade-off takes at least two outputs
                chain = chain[:0]
            chosen = thinned(chain)
            counts["removed as outside a trade-off"] += len(band) - len(chain)
            counts["removed to leave six options per group"] += len(chain) - len(chosen)
            if len(chosen):
                groups.append(self._group(chosen))
        return groups

    def layout(self) -> Layout:
        """Place the texts in two dimensions, for the preview."""
        texts = [*self._texts, *self._fixed]
        points = self._points(texts)
        along = signed_distances(points, *self._anchors)
        from_the_middle = ((points - self._anchors.mean(axis=0)) ** 2).sum(axis=1)
        across = np.sqrt((from_the_middle - along**2).clip(min=0))
        places = dict(zip(texts, np.column_stack([along, across]).tolist(), strict=True))
        reach = float(np.linalg.norm(self._anchors[0] - self._anchors[1])) / 2
        return Layout(reach, self._design.tolerance, places)

    def _points(self, texts: list[str]) -> Floats:
        """Return the embeddings of some texts, (texts, dimensions). The shape holds even for no texts."""
        dimensions = len(self._vectors[self._pair[0]])
        return np.array([self._vectors[text] for text in texts]).reshape(len(texts), dimensions)

    def _fixed_outputs(self, cosines: Floats) -> list[str]:
        """Choose the fixed output for the first reference, or one for each of the two.

        It is the output closest to that reference, or the reference itself if none is close enough.
        `cosines` is (outputs, 2).
        """
        fixed: list[str] = []
        for side, reference in enumerate(self._pair[: self._design.fixed]):
            order = np.argsort(-cosines[:, side])
            near = (self._texts[n] for n in order if cosines[n, side] >= self._design.close)
            fixed.append(next((text for text in near if text not in fixed), reference))
        return fixed

    def _group(self, chosen: Ints) -> OptionGroup:
        """Make the group of the outputs at some positions. Its id changes whenever its texts do."""
        figures = np.column_stack([self._accuracy, self._diversity, self._distances])
        options = [Option(self._texts[n], *figures[n].tolist()) for n in chosen]
        example, fixed, distances = self._example, self._fixed, self._distances[chosen]
        content = ascii((example.source, self._pair, fixed, [option.text for option in options]))
        others = [r for n, r in enumerate(example.references, 1) if n not in self._design.pair]
        return OptionGroup(
            id=f"{self._name}-{hashlib.sha256(content.encode()).hexdigest()[:10]}",
            example=self._name,
            source=example.source,
            references=self._pair + others,
            fixed=fixed[0] if len(fixed) == 1 else fixed,
            distance=float(distances.min() + distances.max()) / 2,
            options=options,
        )


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
