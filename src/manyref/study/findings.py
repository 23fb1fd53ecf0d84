"""A study's report, for a terminal and as a page, and the parts that both kinds of study share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from manyref.display.tables import WIDTH, text_table
from manyref.display.text import number, printable, wrapped
from manyref.report.pages import render
from manyref.runtime.errors import plural
from manyref.scoring.scores import defined
from manyref.stats.reliability import icc, krippendorff_alpha
from manyref.study.folder import Kind
from manyref.study.ratings import Collected

SIMULATED = "SIMULATED RATINGS: they say nothing about what people think."

_AGREEMENT = (
    "Both figures are 1 when raters agree perfectly, and near 0 when they agree no more than by "
    "chance. ICC (the intraclass correlation, ICC(1,k)) says how reliable the mean of an option's "
    "ratings is. If it is below 0.5, more raters per group would help. Alpha (Krippendorff's) says "
    "how well single ratings agree. For both, each rater's ratings are rescaled to the same mean "
    "and spread, so that a generous rater and a strict one can agree."
)


@dataclass
class Section:
    """One table of the report, with a paragraph on how to read it. The first row is the heading."""

    title: str
    rows: list[list[str]]
    explanation: str
    shares: Sequence[dict[str, Any]] = ()  # for each row, a share and its interval, drawn as a bar
    plots: Sequence[Markup] = ()


@dataclass
class Findings:
    """A study's conclusions in sentences, and the tables behind them."""

    lines: list[str]
    sections: list[Section]
    notice: str  # says that the ratings are simulated, and is otherwise empty

    @classmethod
    def of(cls, analysis: dict[str, Any], lines: list[str], sections: list[Section]) -> "Findings":
        """Add the findings on the raters themselves to those of one kind of study."""
        if analysis["checks"]:
            checks = (
                f"The raters failed {analysis['failed_checks']:,} of "
                f"{plural(analysis['checks'], 'attention check')}. The analysis leaves out "
                f"{analysis['excluded']:,} of {plural(analysis['raters'], 'rater')} for that."
            )
            lines = [*lines, checks]
        sections = [*sections, _agreement_section(analysis["agreement"])]
        filled = [section for section in sections if len(section.rows) > 1]
        return cls(lines, filled, SIMULATED if analysis["simulated"] else "")

    def text(self, width: int) -> str:
        """Lay out the report for a terminal of this width."""
        parts = [wrapped("\n".join([self.notice, *self.lines]).strip(), width)]
        for section in self.sections:
            table = text_table(section.rows, width)
            explanation = wrapped(section.explanation, min(width, WIDTH))
            parts.append(f"{printable(section.title)}\n{table}\n{explanation}")
        return "\n\n".join(parts)

    def page(self) -> str:
        """Render the report as one HTML file that works offline."""
        return render("findings.html", "manyref.study", **vars(self))


def rater_figures(study: Collected) -> dict[str, Any]:
    """Count the raters and their attention checks, and measure how well they agree on each criterion."""
    agreement: dict[str, dict[str, Any]] = {}
    for name, criterion in study.criteria.items():
        agreement[name] = {"ratings": len(criterion.values)}
        scales = {"": criterion.scores}
        if study.kind is Kind.TRADEOFF:
            scales["_of_logs"] = criterion.values
        for suffix, values in scales.items():
            units = [unit.tolist() for unit in criterion.units(values)]
            agreement[name][f"icc{suffix}"] = defined(icc(units))
            agreement[name][f"alpha{suffix}"] = defined(krippendorff_alpha(units))
    return {
        "format": study.kind.value,
        "simulated": study.simulated,
        "raters": len(study.raters),
        "excluded": len([rater for rater in study.raters if rater.excluded]),
        "checks": sum(rater.checks for rater in study.raters),
        "failed_checks": sum(rater.failed for rater in study.raters),
        "agreement": agreement,
    }


def _agreement_section(agreement: dict[str, dict[str, Any]]) -> Section:
    headings, explanation = {"icc": "ICC", "alpha": "alpha"}, _AGREEMENT
    if any("icc_of_logs" in figures for figures in agreement.values()):
        headings |= {"icc_of_logs": "ICC of raw logs", "alpha_of_logs": "alpha of raw logs"}
        explanation += " The last two columns use the logarithms of the ratings without that rescaling, as papers do."
    rows = [
        [name, f"{figures['ratings']:,}", *(number(figures[key], 2) for key in headings)]
        for name, figures in agreement.items()
    ]
    heading = ["criterion", "ratings", *headings.values()]
    return Section("Do the raters agree with each other?", [heading, *rows], explanation)
