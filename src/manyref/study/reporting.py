"""`manyref study report`, for a study of either kind."""

from pathlib import Path
from typing import Any, Unpack

from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath
from manyref.scoring.scorer import Metrics
from manyref.scoring.settings import Settings
from manyref.study.comparison.analysis import analyse_comparison
from manyref.study.comparison.reporting import comparison_findings
from manyref.study.findings import Findings, rater_figures
from manyref.study.folder import Kind
from manyref.study.ratings import Collected
from manyref.study.tradeoff.analysis import analyse_tradeoff
from manyref.study.tradeoff.reporting import tradeoff_findings


def analyse(
    folder: StrPath, metrics: Metrics = None, **settings: Unpack[Settings]
) -> dict[str, Any]:
    """Compute the figures of the report, in the form that `--json` prints."""
    study = Collected.load(Path(folder))
    if study.kind is Kind.COMPARISON:
        return rater_figures(study) | analyse_comparison(study, metrics, **settings)
    if metrics is not None:
        raise InputError(
            "only the report of a `study compare` takes metrics. For this study, run `manyref study "
            "export`, and then `manyref meta` on benchmark.jsonl."
        )
    overall = study.criteria.get("overall")
    return rater_figures(study) | analyse_tradeoff(overall, settings.get("seed", 0))


def findings(analysis: dict[str, Any]) -> Findings:
    """Put the result of `analyse` into sentences and tables."""
    if Kind(analysis["format"]) is Kind.COMPARISON:
        return comparison_findings(analysis)
    return tradeoff_findings(analysis)
