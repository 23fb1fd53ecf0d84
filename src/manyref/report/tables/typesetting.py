"""Escaping users' text for LaTeX, and measuring it so that a table can be laid out in advance."""

import functools
import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.ft2font import FT2Font

from manyref.display.text import printable

_ESCAPES = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*`"},  # so they start no argument or ligature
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
    """Escape a text, and let a line break inside its long words, such as paths."""

    def word(found: re.Match[str]) -> str:
        pieces = re.findall(r"[^/_=,:-]{1,10}[/_=,:-]?|.", found[0]) if len(found[0]) > 14 else []
        return r"\hspace{0pt plus 1pt}".join(map(escaped, pieces or [found[0]]))

    return re.sub(r"\S+", word, " ".join(text.split()))


def signed(figures: str) -> str:
    """Give numbers true minus signs, and turn the mark of an absent number into a dash."""
    return "--" if figures == "-" else figures.replace("-", "$-$")


def escaped(text: str) -> str:
    """Escape a text so that LaTeX prints it as it is."""
    escaped = "".join(_ESCAPES.get(character, character) for character in printable(text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def width_of(text: str, em: float) -> float:
    """Estimate a text's width in points, at `em` points per em.

    It is measured in Computer Modern, so it also fits in the narrower Times.
    """
    minus_signs = len(re.findall(r"(?<![\w-])-\d", text))  # half an em wider than hyphens
    return em * (sum(map(_ems, text)) + minus_signs / 2)


@functools.cache
def _ems(character: str) -> float:
    """Return a character's width in ems. A character that cannot be looked up in the font gets a full em."""
    if not re.fullmatch(r"[A-Za-z0-9 .,:;=/@()\[\]-]", character):
        return 1.0
    font = FT2Font(str(Path(mpl.get_data_path(), "fonts", "ttf", "cmr10.ttf")))
    font.set_size(100, 72)
    return float(font.load_char(ord(character)).linearHoriAdvance) / 2**16 / 100
