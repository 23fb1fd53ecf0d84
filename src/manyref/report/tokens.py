"""Per-token scores as coloured text for a terminal."""

from rich.text import Text

from manyref.display.text import printable
from manyref.scoring.explaining import Explanation

_IMPROBABLE = -5.0  # about one chance in 150


def coloured(explanation: Explanation) -> Text:
    """The scored text, redder where it is less probable, and then a list of its worst tokens."""
    text = Text(f"{explanation.direction} {explanation.score:.3f}  ")
    shown = [token for token in explanation.tokens if token.text]
    for token in shown:
        heat = min(-token.log_prob / 10, 1)
        colour = f"rgb(255,{round(245 - 165 * heat)},{round(225 - 175 * heat)})"
        text.append(printable(token.text), f"black on {colour}" if heat > 0.1 else "")
    worst = sorted((t for t in shown if t.log_prob < _IMPROBABLE), key=lambda t: t.log_prob)[:5]
    if worst:
        figures = ", ".join(f"{printable(t.text.strip())} ({t.log_prob:.1f})" for t in worst)
        text.append(f"\n  least probable: {figures}", "dim")
    return text
