"""The overall score: mean quality, and the diversity of the outputs that have it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manyref.alikeness.base import Alikeness
from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured
from manyref.metrics.qualities import OnQuality
from manyref.quality.base import Quality
from manyref.runtime.errors import InputError
from manyref.runtime.options import option, spelled
from manyref.similarity.base import Run
from manyref.stats.diversity import maximum_diversity, overall_score, useful_diversity
from manyref.stats.types import Floats

MAX_CAP = 20  # the most different answers that earn credit. It keeps a large set's cost linear
USUAL_WEIGHT = 0.5
_ONE_ANSWER = 1.001  # references whose effective number is under this all say the same


@dataclass(kw_only=True, eq=False)
class OnSet(OnQuality):
    """A metric that judges a whole set, by one quality and one measure of alikeness."""

    axis = "overall"
    needs_unit_scale = True
    grows_with_outputs = True

    quality: Quality = option(
        None,
        "the quality or similarity that rates each output; by default accuracy, or quality if"
        " there are no references",
    )
    alikeness: Alikeness

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Rate and encode every output."""
        self.alikeness.prefetch(groups, pairs.texts)
        super().prefetch(groups, pairs)


@dataclass(kw_only=True, eq=False)
class Overall(OnSet):
    """One score from 0 to 1 that is high only if the answers to a prompt are both good and different."""

    weight: float | None = option(None, "the weight of diversity, 0.5 by default", 0, 1)
    fit: str | None = option(None, "take the weight from a study's folder, after `study fit`")

    def __post_init__(self) -> None:
        if self.fit and self.weight is not None:
            raise InputError("give weight or fit, not both.")
        self._fitted = _fitted_weight(Path(self.fit)) if self.fit else None
        given = self._fitted.weight if self._fitted else self.weight
        self._weight = USUAL_WEIGHT if given is None else given

    @property
    def uses(self) -> set[str]:
        """References are read where they exist, since their diversity caps that of the outputs."""
        return super().uses | {"references"}

    @property
    def basis(self) -> str:
        """A sentence that names the score's two terms, and says where the quality comes from."""
        return f"It rests on overall, which weighs quality and diversity. Quality is {self.quality.basis}"

    @property
    def terms(self) -> str:
        """The settings of the prepared quality and alikeness. A fitted weight holds only for these."""
        return spelled({k: v for k, v in self.settings().items() if k not in ("weight", "fit")})

    def prepare(self, run: Run) -> None:
        """Refuse a weight that was fitted to other terms."""
        if self._fitted and self._fitted.terms != self.terms:
            raise InputError(
                f"the weight in {self.fit} was fitted to other terms than those of {self.name} in "
                f"this run, which are {self.terms}. Run `manyref study fit` on the study again."
            )

    def settings(self) -> dict[str, Any]:
        """The signature has the weight itself, and not the folder that it came from."""
        fit = {"fit": "simulated"} if self._fitted and self._fitted.simulated else {}
        others = {k: v for k, v in super().settings().items() if k not in ("weight", "fit")}
        return {"weight": self._weight} | fit | others

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Encode the references too, where there are enough of them to set a cap."""
        if capped := [group for group in groups if group.references.shape[1] > 1]:
            self.alikeness.prefetch(capped, pairs.texts, references=True)
        super().prefetch(groups, pairs)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Weigh each row's mean quality against the diversity of its good outputs."""
        if not group.outputs.size:
            return Measured(np.zeros(len(group.at)))
        quality = self.quality.unit_scores(group, pairs)
        best, count = best_of_copies(group, quality), group.outputs.shape[1]
        useful = np.full(len(group.at), np.nan)
        asks_for_one = self.quality.asks_for_one_answer(group, pairs)
        for n, row in enumerate(group.rows):
            if np.isnan(quality[n]).any():
                continue
            # Where one answer is right, giving many different ones must not pay.
            if asks_for_one[n]:
                useful[n] = quality[n].mean()
                continue
            references = group.references[n] if len(row.references) > 1 else group.references[n, :0]
            ids = np.concatenate([group.outputs[n], references])
            kernel = self.alikeness.kernel(pairs.texts, ids, int(group.source[n]))
            cap = float(min(group.size + row.missing, MAX_CAP))
            answers = 1.0  # the effective number of different references
            if len(references):
                answers = maximum_diversity(kernel, range(count, len(ids)), max(cap, 2.0))
                cap = min(cap, answers)
            is_gold = row.references and all(map(self.quality.has_one_answer, row.references))
            if is_gold and answers < _ONE_ANSWER:  # here the references show one right answer
                useful[n] = quality[n].mean()
            else:
                useful[n] = useful_diversity(kernel, range(count), best[n], cap)
        return Measured(overall_score(quality.mean(axis=1), useful, self._weight))


def best_of_copies(group: Group, quality: Floats) -> Floats:
    """Turn a quality per output, (rows, size), into each distinct output's highest, (rows, n)."""
    best = np.zeros((len(group.at), group.outputs.shape[1] + 1))  # blanks go to the last column
    np.fmax.at(best, (np.arange(len(best))[:, None], group.slots), quality)
    return best[:, :-1]


class _Fitted(NamedTuple):
    """What a study's fit.json says."""

    weight: float
    simulated: bool  # whether simulated ratings gave it
    terms: str | None


def _fitted_weight(place: Path) -> _Fitted:
    path = place / "fit.json" if place.is_dir() else place
    try:
        fitted = json.loads(path.read_bytes())
        return _Fitted(float(fitted["weight"]["value"]), fitted["simulated"], fitted.get("terms"))
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} holds no weight. `manyref study fit` must decide one first."
        ) from None
