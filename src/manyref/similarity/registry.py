"""Every similarity, by the name that users type."""

import re
from typing import Any

from manyref.runtime.errors import InputError
from manyref.similarity.bartscore import BartScore, Prism
from manyref.similarity.base import Against, Similarity
from manyref.similarity.bertscore import BertScore
from manyref.similarity.bleu import Bleu
from manyref.similarity.chrf import Chrf, ChrfPlusPlus
from manyref.similarity.custom import Custom, PairFunction
from manyref.similarity.learned import Learned
from manyref.similarity.meteor import Meteor
from manyref.similarity.moverscore import MoverScore
from manyref.similarity.nli import Entailment
from manyref.similarity.rouge import Rouge1, Rouge2, RougeL, RougeLsum
from manyref.similarity.sbert import SentenceBert

BUILT_IN: dict[str, type[Similarity]] = {
    "bleu": Bleu,
    "chrf": Chrf,
    "chrf++": ChrfPlusPlus,
    "rouge1": Rouge1,
    "rouge2": Rouge2,
    "rougeL": RougeL,
    "rougeLsum": RougeLsum,
    "meteor": Meteor,
    "bertscore": BertScore,
    "sbert": SentenceBert,
    "moverscore": MoverScore,
    "bartscore": BartScore,
    "prism": Prism,
    "nli": Entailment,
    "learned": Learned,
    "custom": Custom,
}
_RESERVED = ("accuracy", "diversity", "overall", "self", "coverage", "vendi", "corpus", "column")

Entry = tuple[type[Similarity], dict[str, Any]]  # a class, and the fields preset for this name
_registered: dict[str, Entry] = {}


def similarities() -> dict[str, Entry]:
    """The built-in similarities, then the user's."""
    return {name: (cls, {}) for name, cls in BUILT_IN.items()} | _registered


def register(
    name: str,
    function: PairFunction,
    *,
    floor: float = 0.0,
    ceiling: float = 1.0,
    symmetric: bool = False,
    against: Against = "references",
) -> None:
    """Make `function(output, reference)` a similarity: `name`, `self-name` and the rest."""
    taken = {known.lower() for known in (*BUILT_IN, *_RESERVED)}
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or name.lower() in taken:
        raise InputError(
            f"{name!r} cannot name a similarity. Use a new word of letters and digits."
        )
    fields: dict[str, Any] = {
        "call": function,
        "floor": floor,
        "ceiling": ceiling,
        "symmetric": symmetric,
        "against": against,
    }
    Custom(**fields)  # refuses a bad range now
    _registered[name] = (Custom, fields)
