"""The style that all figures share, and saving them as SVG, PNG or PDF."""

import base64
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b4fb5")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar sign in a name does not start a formula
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
}


@contextmanager
def styled(families: Sequence[str] = ()) -> Iterator[None]:
    """Draw figures in manyref's style within this block, whatever the user's Matplotlib settings.

    `families` are the fonts to try first.
    """
    style: dict[Any, Any] = (
        mpl.rcParamsDefault | _STYLE | {"font.family": [*families, "sans-serif"]}
    )
    # A PDF font of type 42 must be TrueType, which the machine's other fonts may not be.
    if len(families) > 1:
        style["pdf.fonttype"] = 3
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def figure_bytes(
    figure: Figure, kind: str, families: Sequence[str] = (), about: str = "", **saving: Any
) -> bytes:
    """Save a figure as SVG, PNG or PDF, with `about` in its metadata.

    `families` are the fonts it was drawn in.
    """
    metadata: dict[str, Any] = {
        "svg": {"Description": about, "Date": None},
        "pdf": {"Subject": about, "CreationDate": None},
        "png": {"Description": about},
    }
    buffer = io.BytesIO()
    with styled(families):
        figure.savefig(buffer, format=kind, metadata=metadata[kind], **saving)
    return buffer.getvalue()


def inline_svg(figure: Figure) -> Markup:
    """Return a figure as an <svg> element for a page, cropped to what it shows."""
    return svg_element(figure_bytes(figure, "svg", bbox_inches="tight"))


def svg_element(file: bytes) -> Markup:
    """Take the <svg> element out of a file from Matplotlib, which has already escaped its text."""
    svg = file.decode()
    return Markup(re.sub("(?s)<metadata>.*?</metadata>", "", svg[svg.index("<svg") :]))


def data_url(content: bytes, media_type: str) -> str:
    """Return a link that holds a whole file."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
