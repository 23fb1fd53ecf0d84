"""What `study report` and `export` find in simulated ratings of a trade-off study."""

import json
from pathlib import Path

import pytest
from pytest import approx

from manyref.study.reporting import analyse, findings
from manyref.study.simulating import simulate
from tests.studies import make_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study") / "real", 120, groups_per_rater=20)


@pytest.mark.slow
def test_report_recovers_a_known_boundary(cli, study, write, page):
    cli("study", "simulate", study, "--out", "sim", "--boundary", 0.12)
    analysis = json.loads(cli("study", "report", "sim", "--json").out)
    assert (analysis["holds"], analysis["simulated"]) == (True, True)
    assert analysis["boundary"]["value"] == approx(0.12, abs=0.02)
    for row in analysis["weights"]:
        assert row["accuracy"]["value"] == approx(0.5 + 1.5 * (row["distance"] - 0.12), abs=0.05)
    assert analysis["agreement"]["accuracy"]["icc"] > 0.7
    page.goto(Path("sim/report.html").resolve().as_uri())
    assert "SIMULATED" in page.inner_text(".panel")
    assert "simulated" in cli("study", "serve", "sim", status=2).err

    cli("study", "export", "sim")
    results = json.loads(cli("meta", "sim/benchmark.jsonl", "-m", "self-bleu", "--json").out)[
        "results"
    ]
    assert {(r["aspect"], r["examples"]) for r in results} == {
        (f"simulated_{c}", 360) for c in ("accuracy", "diversity", "overall")
    }


@pytest.mark.slow
def test_random_ratings_decide_nothing(study, tmp_path):
    for seed in range(3):
        simulate(study, tmp_path / str(seed), seed=seed)
        analysis = analyse(tmp_path / str(seed))
        assert (analysis["holds"], analysis["boundary"]) == (False, None)
        assert abs(analysis["agreement"]["overall"]["alpha"]) < 0.1
    simulate(study, tmp_path / "again", seed=seed)
    assert analyse(tmp_path / "again") == analysis

    assert [row["accuracy"] for row in analysis["weights"]] == [None] * 9
    page = findings(analysis).page()
    assert (page.count("<svg"), page.count("<td>undefined</td>")) == (1, 9)  # no plot of the weight
    for explained in ("ICC (the intraclass", "Alpha (Krippendorff", "|d| is 0 for"):
        assert explained in page
