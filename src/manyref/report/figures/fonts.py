"""Fonts for users' names, which can be in any script."""

import functools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from manyref.display.text import printable
from manyref.runtime.progress import log

USUAL_FAMILY = "DejaVu Sans"
_REGULAR_WEIGHT = 400


@dataclass(frozen=True)
class Lettering:
    """The font families that are needed to draw some text, and the characters that no font has."""

    families: tuple[str, ...]
    missing: frozenset[str]

    @classmethod
    def of(cls, text: str, kind: str) -> "Lettering":
        """Choose the fonts for a text in a file of one kind.

        In an SVG no character counts as missing, since the viewer chooses the fonts.
        """
        families, missing = _cover(frozenset(_one_line(text)))
        if kind == "svg":
            return cls(families, frozenset())
        if missing:
            _warn_once(missing)
        return cls(families, missing)

    def shown(self, text: str) -> str:
        """Put a text on one line, and spell each character that has no font as its code, so it is not a box."""
        return "".join(f"[U+{ord(c):04X}]" if c in self.missing else c for c in _one_line(text))

    def width(self, text: str, size: float) -> float:
        """Return the width of a line, in points."""
        return _width(text, self.families) * size


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


@functools.lru_cache(maxsize=4096)
def _width(text: str, families: tuple[str, ...]) -> float:
    font = FontProperties(family=list(families), size=1)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


@functools.lru_cache(maxsize=64)
def _cover(characters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """Return the font families that have these characters, and the characters that none has."""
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


@functools.cache
def _warn_once(missing: frozenset[str]) -> None:
    log.warning(
        "No font on this machine has the character %r, so a PNG or PDF plot shows its code. "
        "Install a font that has it, such as Debian's fonts-noto-cjk, or save the plot as SVG.",
        min(missing),
    )


def _fonts() -> Iterator[tuple[str, str]]:
    """Yield each font family with its file, starting with the usual one."""
    yield USUAL_FAMILY, str(font_manager.findfont(USUAL_FAMILY))
    for font in _machine_fonts():
        yield font.name, font.fname


@functools.cache
def _machine_fonts() -> list[font_manager.FontEntry]:
    """List the machine's upright fonts, starting with those of regular weight and without serifs."""
    manager, installed = font_manager.fontManager, set(font_manager.findSystemFonts())
    # Matplotlib keeps its list on disk, and does not notice a font that is installed later.
    for path in sorted(installed - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            manager.addfont(path)

    def is_usable(font: font_manager.FontEntry) -> bool:
        draws_boxes = "lastresort" in font.name.lower().replace(" ", "")
        return font.fname in installed and font.style == "normal" and not draws_boxes

    def preference(font: font_manager.FontEntry) -> tuple[int, bool, str]:
        weight = font_manager.weight_dict.get(str(font.weight)) or int(font.weight)
        return abs(weight - _REGULAR_WEIGHT), "Sans" not in font.name, font.name

    return sorted(filter(is_usable, manager.ttflist), key=preference)
