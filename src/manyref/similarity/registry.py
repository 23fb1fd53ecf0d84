"""Every built-in similarity, by the name that users type."""

from manyref.similarity.bartscore import BartScore, Prism
from manyref.similarity.base import Similarity
from manyref.similarity.bertscore import BertScore
from manyref.similarity.bleu import Bleu
from manyref.similarity.chrf import Chrf, ChrfPlusPlus
from manyref.similarity.cider import Cider
from manyref.similarity.custom import Custom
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
    "cider": Cider,
    "bertscore": BertScore,
    "sbert": SentenceBert,
    "moverscore": MoverScore,
    "bartscore": BartScore,
    "prism": Prism,
    "nli": Entailment,
    "learned": Learned,
    "custom": Custom,
}
