"""The table as CSV, Markdown and LaTeX."""

import csv
import os
import re
import shutil
import subprocess

import pytest

from manyref.report.tables.latex import as_latex
from manyref.report.tables.plain import as_csv, as_markdown
from tests.report.runs import EVIL, MODES, OVERALL, compared, rows_of

METRICS = ["rouge1", MODES, OVERALL, "bleu", "rougeL", "self-bleu", "distinct-2"]


@pytest.fixture(scope="module")
def comparison():
    rows = rows_of("=good", 0.1) + rows_of(EVIL, 0.5) + rows_of("[wild]", 0.99)
    return compared(rows, METRICS)


def test_csv(comparison):
    first = next(csv.DictReader(as_csv(comparison).splitlines()))
    score = comparison["=good"]["bleu"]
    assert (first["system"], first["bleu signature"]) == ("'=good", score.signature)
    assert [float(first[f"bleu{end}"]) for end in ("", " low", " high")] == [
        score.value,
        score.low,
        score.high,
    ]


@pytest.mark.parametrize(
    ("write", "interval"),
    [(as_markdown, r"\(([\d.]+) to ([\d.]+)\)"), (as_latex, r"\[([\d.]+), ([\d.]+)\]")],
)
def test_intervals_have_their_own_ends_and_marks_are_explained(comparison, write, interval):
    text = write(comparison)
    shown = set(re.findall(interval, text))
    for score in (score for system in comparison.systems for score in system.values()):
        ends = {(f"{score.low:.{n}f}", f"{score.high:.{n}f}") for n in range(5)}
        assert ends & shown
    for words in ("95", "Bold marks the best", "lower is more diverse", "not standard", "ROUGE-L"):
        assert words in text
    assert comparison["=good"]["self-bleu"].signature in text
    assert "<img" not in text.replace(r"\<img", "")


def test_too_few_examples_get_no_marks():
    few = compared(rows_of("a", 0.1, count=3) + rows_of("b", 0.9, count=3))
    for text in (as_markdown(few), as_latex(few)):
        assert "too few examples to test" in text
        assert not any(mark in text for mark in ("**", "textbf", "Bold", "95\\%", "95%"))


def test_latex_says_when_it_needs_another_compiler(comparison):
    assert "XeLaTeX" not in as_latex(comparison)
    assert "XeLaTeX" in as_latex(compared(rows_of("千问", 0.5, count=1), ["rouge1"]))
    assert "XeLaTeX" in as_latex(compared(rows_of("a", 0.5, count=1, 质量=1), ["column:质量"]))


def crowded():
    names = [f"maker/A_Very_Long_WWMM_Name-{n}/" + "checkpoint" * (n % 6) for n in range(30)]
    metrics = ["self-bleu:form=negation", "self-bleu:order=2,lowercase=true,form=negation"]
    metrics += ["rougeL:stem=true,part=recall,refs=mean", "corpus-bleu", "entropy-2", "chrf"]
    return compared([row for name in names for row in rows_of(name, 0.5, count=20)], metrics)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["10pt", "12pt", "twocolumn"])
def test_latex_compiles_and_fits_the_page(comparison, options, tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex is absent")
    tables = as_latex(comparison) + as_latex(crowded())
    document = rf"\documentclass[{options}]{{article}}\begin{{document}}x {tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    command = "pdflatex -draftmode -interaction=nonstopmode -no-shell-escape paper.tex".split()
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout
    assert not re.findall("Overfull.*|Float too large.*", run.stdout)
