"""A comparison as files: the HTML report, the plot and the table."""

from pathlib import Path

from manyref.display.text import decimals_for
from manyref.report.browser_data import browser_data
from manyref.report.pages import render
from manyref.report.plots import MEDIA_TYPES, data_url, figure_bytes, inline_svg, save_figure
from manyref.report.tables import TABLE_FORMATS
from manyref.report.tradeoff_plot import tradeoff_figure
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath, write_text
from manyref.tradeoff.results import Comparison


def check_export_name(path: Path) -> str:
    """The format that a name asks for. Refuses one that cannot be written."""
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
    elif (figure := tradeoff_figure(comparison)) is not None:
        save_figure(figure, Path(path))
    else:
        raise InputError(f"cannot draw {path}: the plot needs an accuracy and a diversity metric.")


def report_page(comparison: Comparison) -> str:
    """One offline HTML file."""
    figure = tradeoff_figure(comparison)
    return render(
        "report.html",
        comparison=comparison,
        verdict=lambda part: part.verdict,
        decimals={
            m: decimals_for(s[m].value for s in comparison.everyone) for m in comparison.systems[0]
        },
        plot=figure and inline_svg(figure),
        plot_files={k: data_url(figure_bytes(figure, k), media) for k, media in MEDIA_TYPES.items()}
        if figure
        else {},
        table_files={
            k: data_url(write(comparison).encode(), "text/plain;charset=utf-8")
            for k, write in TABLE_FORMATS.items()
        },
        data=browser_data(comparison),
    )
