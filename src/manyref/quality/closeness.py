"""A similarity as a quality: how close an output is to its references, or to its source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from manyref.chunks.chunk import Group
from manyref.chunks.grid import Grid, against_references, against_source
from manyref.chunks.pairs import Pairs
from manyref.quality.base import Quality
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Against, Similarity
from manyref.stats.types import Floats

Refs = Literal["max", "mean", "joint"]


def target_of(similarity: Similarity, against: Against | None) -> Against:
    """Choose what outputs are compared with: the user's choice, or else the similarity's usual one."""
    if against == "references" and similarity.against == "source":
        raise InputError("these settings compare with the source. Drop against=references.")
    return against or similarity.against


@dataclass(kw_only=True, eq=False)
class Closeness(Quality):
    """An output gets its best score over the references, or for cider their mean."""

    own_needs = ("references",)

    similarity: Similarity
    refs: Refs | None = option(
        None,
        "how the scores against several references combine. The default is max, or mean for "
        "cider, and joint is the standard BLEU of several references",
    )
    against: Against | None = option(None, "what an output is compared with")
    usual_refs: Refs = "max"  # where `refs` is not given

    def __post_init__(self) -> None:
        self.against = target_of(self.similarity, self.against)
        if self.against == "source" and self.refs:
            raise InputError("refs has no effect when the source is compared. Drop it.")
        if self.refs == "joint" and not self.similarity.joins:
            raise InputError("only bleu has refs=joint. Use refs=max or refs=mean.")
        if self.against == "references":
            usual = "mean" if self.similarity.averages_references else self.usual_refs
            self.refs = self.refs or usual

    @property
    def needs(self) -> set[str]:
        """An example needs the references or the source, whichever its outputs are compared with."""
        return {self.against or "references"}

    @property
    def basis(self) -> str:
        """Name the similarity in the verdict, and what the outputs are compared with."""
        return f"each output's {self.label} against the {self.against}."

    def grid(self, group: Group) -> Grid:
        """Plan which pairs of texts to score."""
        return against_source(group) if self.against == "source" else against_references(group)

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Score the pairs of all the groups at once."""
        pairs.prefetch(self.similarity, map(self.grid, groups))

    def scores(self, group: Group, pairs: Pairs) -> Floats:
        """Combine each output's scores over the references. A blank gets the similarity's lowest."""
        reduce = {"joint": pairs.joint, "mean": pairs.mean}.get(self.refs or "", pairs.best)
        return group.per_output(reduce(self.similarity, self.grid(group)), self.similarity.floor)

    def to_unit(self, scores: Floats) -> Floats:
        """Rescale the scores by the similarity's own range."""
        return self.similarity.to_unit(scores)
