"""Small sets of answers on which a verdict must come out right."""

import pytest

import manyref
from manyref.quality.recommended import JUNK

pytestmark = pytest.mark.large


@pytest.fixture
def scores(data):
    def of(case, metric):
        """Each system's values, one per output."""
        examples = manyref.read(data.parent / f"cases/answers/{case}.jsonl")
        return {s.name: s[metric].per_output[0] for s in manyref.compare(examples, metric).systems}

    return of


@pytest.mark.parametrize(
    ("case", "junk"), [("refusal", ["refuses", "other_question"]), ("name-one", ["no_answer"])]
)
def test_junk_is_far_behind(scores, case, junk):
    found = scores(case, "quality")
    assert min(found["good"]) > 0.7
    assert all(sum(found[name]) / len(found[name]) < JUNK for name in junk)


@pytest.mark.parametrize("case", ["sum", "fact"])
def test_right_answers_are_near_1_and_wrong_ones_near_0(scores, case):
    for name, values in scores(case, "accuracy").items():
        assert min(values) > 0.95 if name.startswith("right") else max(values) < 0.1


@pytest.mark.parametrize("case", ["german", "chinese"])
def test_the_right_answers_lead_in_other_languages(scores, case):
    means = {name: sum(own) / len(own) for name, own in scores(case, "accuracy").items()}
    assert means.pop("good") > 0.3 + max(means.values())
