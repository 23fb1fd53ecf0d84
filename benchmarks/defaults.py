"""The default run, with every default metric and the references' row, against bert-score's accuracy."""

import manyref
from benchmarks.encoders import bert_score
from benchmarks.harness import race
from manyref.similarity.bertscore import BertScore
from tests import oracles, shared


def run():
    rows = [row for row in shared.rows("systems/comve_llm_sets") if len(row["outputs"]) == 3]
    peer = bert_score(oracles.bert_scorer(BertScore.english, 17))
    one = [row for row in rows if row["system"] == "default"][:92]
    yield race(
        "the default run, 1 system / bert-score's accuracy", manyref.compare, peer, one, 1, None
    )
    ids = [row["id"] for row in rows]
    common = [i for i in dict.fromkeys(ids) if ids.count(i) == 3][:30]
    three = [row for row in rows if row["id"] in common]
    yield race(
        "the default run, 3 systems / bert-score's accuracy",
        manyref.compare,
        peer,
        three,
        1,
        None,
        1,
        [],
    )
