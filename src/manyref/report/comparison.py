"""Writing a comparison to a file: the HTML report, the plot or the table."""

from pathlib import Path

from manyref.report.figures.sheet import Plot
from manyref.report.figures.sweep import sweep_plot, swept_settings
from manyref.report.figures.tradeoff import tradeoff_plot
from manyref.report.ordering import main_metrics
from manyref.report.page.views import report_page
from manyref.report.plots import MEDIA_TYPES
from manyref.report.tables.formats import TABLE_FORMATS
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath, atomic, write_text
from manyref.tradeoff.results import Comparison


def check_export_name(path: Path) -> str:
    """Return the format that a file's name asks for, and refuse one that cannot be written."""
    kind, known = path.suffix[1:].lower(), ["html", *MEDIA_TYPES, *TABLE_FORMATS]
    if kind not in known:
        raise InputError(f"cannot write {path}. End its name in .{', .'.join(known)}.")
    return kind


def export(comparison: Comparison, path: StrPath) -> None:
    """Write the report (.html), the plot (.svg, .png, .pdf) or the table (.csv, .md, .tex)."""
    kind = check_export_name(Path(path))
    if kind == "html":
        write_text(path, report_page(comparison))
    elif kind in TABLE_FORMATS:
        write_text(path, TABLE_FORMATS[kind](comparison))
    else:
        with atomic(path) as draft:
            draft.write_bytes(_plot(comparison, path).file(kind))


def _plot(comparison: Comparison, path: StrPath) -> Plot:
    if comparison.axes:
        return tradeoff_plot(comparison)
    if comparison.metrics and (settings := swept_settings(comparison)):
        return sweep_plot(comparison, settings[0], main_metrics(comparison)[0])
    raise InputError(f"cannot draw {path}: the plot needs an accuracy and a diversity metric.")
