"""Taking Markdown and LaTeX's decoration off an answer, and leaving what it says."""

import re
import unicodedata

# Emphasis opens before a word and closes after one, so 2*3*4 and 2**3 are left alone.
_EMPHASIS = re.compile(r"(?<![\w*)])(\*{1,3}|_{1,3})(?=[^\s*_])([^\n*]{1,300}?)(?<=\S)\1(?![\w*])")
_HEADING_OR_QUOTE = re.compile(r"^\s*(?:#{1,6} |> (?=[A-Z*]))")
_LINK = re.compile(r"\[([^\[\]]+)\]\(https?:[^()\s]*\)")
_TEXT_COMMAND = re.compile(
    r"\\(?:text(?:bf|it|rm|normal)?|math(?:rm|bf|it)|mbox|bm)\s*\{([^{}]{0,300})\}"
)
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_RAISED = re.compile(f"[{_SUPERSCRIPTS}]+")
_LOWERED = str.maketrans(_SUPERSCRIPTS, "0123456789-")
# Spellings that say the same, each with the one that is kept.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:left|right|displaystyle|[bB]igg?)(?![a-zA-Z])|\\!|`", ""),
        (r"(?<=\d)(?:\{,\}|(?:\\,|\u202f|\u2009)(?=\d{3}))", ","),
        (r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3}),(\d\d?)(?![\d,.]\d)", r"\1\2.\3"),  # as in 1.200,50
        (r"(?<=\d) per cent\b", "%"),
        (r"(?<!\\)\\[,;: ]|\\q?quad|~", " "),
        (r"\\(?:begin|end)\{(?:align|aligned|equation)\*?\}|&(?= ?=)", " "),
        (r"\\[dt]frac", r"\\frac"),
        (r"\^\{?\\circ\}?|\\degree", "°"),
        (r"\\([%$])", r"\1"),
        (r"(?=[¼-¾⅐-⅞])", " "),  # or else 1½ would become 11/2
    )
]
_SIGNS = str.maketrans({"−": "-", "–": "-", "⁄": "/", "’": "'"})
_DELIMITERS = re.compile(r"(?<!\\)\\[()\[\]]|\$\$")
_DOLLAR_MATH = re.compile(r"\$([^$]+)\$(?!\d)")
_EDGES = ' \t\r\n"“”*_'


def without_emphasis(text: str) -> str:
    """A text without the marks of bold and italics."""
    return _EMPHASIS.sub(r"\2", text)


def plain(answer: str) -> str:
    """An answer without emphasis, the delimiters and spacing of LaTeX, quotes or a full stop."""
    answer = _LINK.sub(r"\1", _HEADING_OR_QUOTE.sub("", answer))
    answer = _TEXT_COMMAND.sub(r" \1", without_emphasis(answer))
    answer = _DELIMITERS.sub(" ", answer.replace(r"\$", "＄"))  # NFKC turns that sign back
    answer = _DOLLAR_MATH.sub(r"\1", answer)
    answer = _RAISED.sub(lambda raised: f"^{{{raised[0].translate(_LOWERED)}}}", answer)
    for pattern, replacement in _REWRITES:
        answer = pattern.sub(replacement, answer)
    answer = unicodedata.normalize("NFKC", answer).translate(_SIGNS)
    return " ".join(answer.split()).lstrip(_EDGES).rstrip(_EDGES + ".。,;")
