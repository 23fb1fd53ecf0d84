"""Users' text in LaTeX: escaped, and measured so that a table can be laid out beforehand."""

import functools
import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.ft2font import FT2Font

from manyref.display.text import printable

_ESCAPES = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*`"},  # no optional argument, and no ligature
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "↓": r"$\downarrow$",
    "\xa0": "~",
    "\n": " ",
}


def breakable(text: str) -> str:
    """Escaped text in which a line can also break inside a long word, such as a path."""

    def word(found: re.Match[str]) -> str:
        pieces = re.findall(r"[^/_=,:-]{1,10}[/_=,:-]?|.", found[0]) if len(found[0]) > 14 else []
        return r"\hspace{0pt plus 1pt}".join(map(escaped, pieces or [found[0]]))

    return re.sub(r"\S+", word, " ".join(text.split()))


def signed(figures: str) -> str:
    """Numbers with true minus signs, or a dash for one that is absent."""
    return "--" if figures == "-" else figures.replace("-", "$-$")


def escaped(text: str) -> str:
    """Text that LaTeX sets as it is."""
    escaped = "".join(_ESCAPES.get(character, character) for character in printable(text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def width_of(text: str, em: float) -> float:
    """The width of a text in Computer Modern, which is wider than Times, at `em` points per em."""
    minus_signs = len(re.findall(r"(?<![\w-])-\d", text))  # each half an em wider than a hyphen
    return em * (sum(map(_ems, text)) + minus_signs / 2)


@functools.cache
def _ems(character: str) -> float:
    """A character's width. One that the font has in another place, or lacks, gets a full em."""
    if not re.fullmatch(r"[A-Za-z0-9 .,:;=/@()\[\]-]", character):
        return 1.0
    font = FT2Font(str(Path(mpl.get_data_path(), "fonts", "ttf", "cmr10.ttf")))
    font.set_size(100, 72)
    return float(font.load_char(ord(character)).linearHoriAdvance) / 2**16 / 100
