"""Figures in one style, as SVG, PNG or PDF."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure

from manyref.runtime.files import atomic

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b4fb5")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with a dollar sign is a name
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebf0",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "manyref",
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "savefig.bbox": "tight",
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in this block, whatever the user's own matplotlib settings."""
    with mpl.rc_context(mpl.rcParamsDefault | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """A figure as a file of one kind."""
    buffer = io.BytesIO()
    with styled():
        figure.savefig(buffer, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def inline_svg(figure: Figure) -> Markup:
    """A figure for a page. Matplotlib escapes the text in it."""
    svg = figure_bytes(figure, "svg").decode()
    return Markup(svg[svg.index("<svg") :])


def data_url(content: bytes, media_type: str) -> str:
    """A file inside a link."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure in the format that its name asks for."""
    with atomic(path) as draft:
        draft.write_bytes(figure_bytes(figure, path.suffix[1:].lower()))
