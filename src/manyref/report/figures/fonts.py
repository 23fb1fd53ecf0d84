"""Fonts for users' names, which can be in any script."""

import functools
import importlib.metadata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from manyref.display.text import printable

USUAL_FAMILY = "DejaVu Sans"
_CJK_PACKAGE, _CJK_FILE = "noto-cjk-sans-jp-regular", "NotoSansCJKjp-Regular.otf"


@dataclass(frozen=True)
class Lettering:
    """The font families that draw some text, and the characters that none of them has."""

    families: tuple[str, ...]
    missing: frozenset[str]

    @classmethod
    def of(cls, text: str, kind: str) -> "Lettering":
        """For a file of one kind. An SVG misses nothing, since its viewer chooses the fonts."""
        families, missing = _cover(frozenset(_one_line(text)))
        return cls(families, frozenset() if kind == "svg" else missing)

    def shown(self, text: str) -> str:
        """A text on one line. A character without a font is spelled as its code, never as a box."""
        return "".join(f"[U+{ord(c):04X}]" if c in self.missing else c for c in _one_line(text))

    def width(self, text: str, size: float) -> float:
        """The width of a line, in points."""
        return _width(text, self.families) * size


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


@functools.lru_cache(maxsize=4096)
def _width(text: str, families: tuple[str, ...]) -> float:
    font = FontProperties(family=list(families), size=1)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


@functools.lru_cache(maxsize=64)
def _cover(characters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    families: list[str] = []
    missing = set(characters)
    for family, path in _fonts():
        face = FT2Font(path)
        found = {character for character in missing if face.get_char_index(ord(character))}
        if found or not families:
            families.append(family)
        missing -= found
        if not missing:
            break
    return tuple(families), frozenset(missing)


def _fonts() -> Iterator[tuple[str, str]]:
    """Each family with its file: the usual one, Chinese, Japanese and Korean, then the machine's."""
    yield USUAL_FAMILY, str(font_manager.findfont(USUAL_FAMILY))
    yield _cjk_font()
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        # Matplotlib's other fonts are for formulas, or draw the very boxes.
        is_matplotlibs = Path(font.fname).is_relative_to(mpl.get_data_path())
        is_regular = font.style == "normal" and font.weight in (400, "normal")
        if is_regular and not is_matplotlibs and Path(font.fname).exists():
            yield font.name, font.fname


@functools.cache
def _cjk_font() -> tuple[str, str]:
    files = importlib.metadata.files(_CJK_PACKAGE) or ()
    path = next(str(file.locate()) for file in files if file.name == _CJK_FILE)
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name, path
