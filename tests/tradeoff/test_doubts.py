"""When the verdict names no pick."""

import numpy as np
import pytest

import manyref
from manyref.quality.recommended import Sensible


@pytest.fixture
def compare(models, monkeypatch):
    """One good answer, repeated, against varied ones. Each output's text sets its quality."""

    def rate(self, answers, pairs):
        return np.array([int(pairs.texts[answer.output].split()[0]) / 100 for answer in answers])

    monkeypatch.setattr(Sensible, "rate", rate)
    monkeypatch.setattr(Sensible, "doubt", None)
    metrics = ["quality:reader=none", f"overall:reader=none,encoder={models('bert')}"]

    def compared(varied):
        rows = [
            {"id": n, "system": system, "source": f"Pick {n}.", "outputs": list(map(str, outputs))}
            for n in range(20)
            for system, outputs in (("steady", [90] * 5), ("varied", varied))
        ]
        return manyref.compare(rows, metrics, cache=False)

    return compared


@pytest.mark.slow
def test_poor_answers_do_not_win_by_differing(compare):
    found = compare([61, 62, 63, 64, 65])
    overall = found.overall.name
    assert found["varied"][overall].value > found["steady"][overall].value
    assert found.pick is None and "0.63 against 0.90" in found.basis


@pytest.mark.slow
def test_good_answers_win_by_differing_even_beside_some_junk(compare):
    assert compare([81, 82, 83, 84, 0]).pick == "varied"
