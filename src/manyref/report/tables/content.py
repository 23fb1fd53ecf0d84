"""What the page's table, the Markdown and the LaTeX share: the cells, and what their marks mean."""

import re
from typing import NamedTuple

from manyref.display.text import number, printable
from manyref.report.ordering import headings, short_names, signatures
from manyref.runtime.errors import listed, plural
from manyref.stats.intervals import MIN_SOURCES
from manyref.tradeoff.results import Comparison
from manyref.tradeoff.showing import metric_decimals
from manyref.tradeoff.verdict import too_few

_IN_PAPERS = {
    **{name: name.upper() for name in ("bleu", "meteor", "nli", "sbert", "comet", "bleurt")},
    **{f"rouge{kind}".lower(): f"ROUGE-{kind}" for kind in ("1", "2", "3", "4", "L", "Lsum")},
    **{f"{model}score".lower(): f"{model}Score" for model in ("BERT", "BART", "Mover")},
    "chrf": "chrF",
    "cider": "CIDEr-D",
}


class Cell(NamedTuple):
    """One score as a table shows it.

    `leads` means that it is the best, or not significantly behind the best.
    """

    value: str
    interval: tuple[str, str] | None
    leads: bool


def column_of(comparison: Comparison, metric: str) -> list[Cell]:
    """Return one metric's cell for each system, and then for the references."""
    decimals, cells = metric_decimals(comparison, metric), []
    for score in (system[metric] for system in comparison.everyone):
        ends = number(score.low, decimals), number(score.high, decimals)
        interval = None if score.low is None else ends
        cells.append(Cell(number(score.value, decimals), interval, score.leads))
    return cells


def paper_titles(comparison: Comparison) -> dict[str, str]:
    """Spell each metric's heading as papers do, such as "Self-BLEU ↓" for self-bleu."""
    own = headings(comparison)
    return {m.name: _title(own[m.name], m.higher_is_better) for m in comparison.measured}


def _title(heading: str, higher_is_better: bool) -> str:
    family, colon, options = heading.partition(":")
    title = re.sub(r"[A-Za-z]\w*", lambda word: _IN_PAPERS.get(word[0].lower(), word[0]), family)
    if not title.startswith("chrF"):
        title = title[0].upper() + title[1:]
    if colon:
        title += f": {options}"
    return title if higher_is_better else f"{title} ↓"


def caption(comparison: Comparison, intervals: str, leaders: str) -> list[str]:
    """Say in sentences what a table holds.

    `intervals` and `leaders` name the marks that the table uses for them, such as "Brackets" and
    "Bold".
    """
    scores = [system[metric] for system in comparison.everyone for metric in comparison.metrics]
    examples = plural(comparison.systems[0].examples, "example")
    shared = " that all systems share" if comparison.lacking else ""
    sentences = [f"Scores on {examples}{shared}."]
    if any(score.low is not None for score in scores):
        sentences.append(f"{intervals} are 95% intervals.")
    elif comparison.sources < MIN_SOURCES:
        sentences.append(
            f"There are no intervals, because there are {too_few(comparison.sources)}."
        )
    if any(score.leads for score in scores):
        sentences.append(
            f"{leaders} marks the best system and those not significantly behind it (paired "
            "t-test, Holm's correction)."
        )
    if doubted := [headings(comparison)[m] for m in comparison.metrics if m in comparison.doubts]:
        sentences.append(
            f"No system is marked on {listed(doubted)}, which this run cannot rely on."
        )
    if any(not score.higher_is_better for score in scores):
        sentences.append("↓ means that lower is more diverse.")
    sentences.append("Outputs are counted per example, and words per output.")
    if comparison.common_size is not None:
        sentences.append("Sets of different sizes are compared at a common size.")
    if any(system.repeats for system in comparison.systems):
        sentences.append("A system that was run several times has the mean of its runs.")
    if any(score.value is None for score in scores):
        sentences.append("A dash means undefined.")
    return sentences + [metric.caution for metric in comparison.measured if metric.caution]


def signature_lines(comparison: Comparison) -> list[str]:
    """Put each signature on one line, so that it can stand in a comment."""
    return [" ".join(printable(text).split()) for text in signatures(comparison).values()]


def shortened(comparison: Comparison) -> list[str]:
    """Give a sentence with the full name of each metric whose heading leaves its options out."""
    names, titles = short_names(comparison), paper_titles(comparison)
    long = [metric for metric in comparison.metrics if names[metric] != metric]
    return [f"{titles[metric].removesuffix(' ↓')} is {metric}." for metric in long]
