"""`study fit`, on simulated raters whose weight is known."""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

import manyref
from manyref.study.fitting import fit
from manyref.study.simulating import simulate
from tests.studies import make_comparison, make_study, system_rows

pytestmark = pytest.mark.slow
TEXTS = ([["rain fell", "rain"]], [["rain", "a pipe burst"]], ["Why is it wet?"])


@pytest.fixture
def metric(judged):
    return f"overall:quality=rouge1,{judged}"


@pytest.fixture(params=["trade-off", "comparison"])
def study(request, tmp_path):
    if request.param == "trade-off":
        return make_study(tmp_path / "real", 60, groups_per_rater=20)
    rows = [row | {"references": ["rain fell on the wet road"]} for row in system_rows(60)]
    return make_comparison(tmp_path / "real", rows)


def overall(metric):
    return manyref.score(*TEXTS, metric)[metric].value


@pytest.mark.parametrize(
    ("study", "weight"), [("trade-off", 0.2), ("comparison", 0.7)], indirect=["study"]
)
def test_a_known_weight_is_recovered(cli, study, write, metric, weight):
    cli(
        "study", "simulate", study, "--out", "sim", "--weight", weight, "--noise", 0.1, "-m", metric
    )
    assert "SIMULATED" in cli("study", "fit", "sim", "-m", metric).out
    result = json.loads(Path("sim/fit.json").read_text())
    assert result["weight"]["low"] < weight < result["weight"]["high"]
    assert result["weight"]["value"] == approx(weight, abs=0.04)
    held = result["held_out"]
    assert held["overall"] > max(held["accuracy"], held["diversity"])
    assert overall(f"{metric},fit=sim") == overall(f"{metric},weight={result['weight']['value']}")
    with pytest.raises(ValueError, match="study fit"):  # a weight holds only for its own terms
        overall(f"{metric.replace('rouge1', 'chrf')},fit=sim")


def test_random_ratings_decide_nothing(study, tmp_path, metric):
    simulate(study, tmp_path / "sim")
    assert fit(tmp_path / "sim", metric)["weight"] is None
    with pytest.raises(ValueError, match="holds no weight"):
        overall(f"{metric},fit={tmp_path / 'sim'}")


def test_a_released_study_is_fitted_to_todays_terms(cli, write, metric):
    shutil.unpack_archive(Path(__file__).with_name("released_study.zip"))
    released = {"format": 1, "simulated": False, "weight": {"value": 0.3, "low": 0.2, "high": 0.4}}
    write("study/fit.json", json.dumps(released))
    with pytest.raises(ValueError, match="study fit"):
        overall(f"{metric},fit=study")
    result = json.loads(cli("study", "fit", "study", "-m", metric, "--json").out)
    assert "rouge1" in result["terms"]
    assert result["held_out"]["overall"] is not None
    assert "has its weight" in cli("study", "fit", "study", "-m", "overall:weight=1", status=2).err
