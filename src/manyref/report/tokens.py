"""Per-token scores as coloured text for a terminal."""

from rich.text import Text

from manyref.display.text import printable
from manyref.scoring.explaining import Explanation

_IMPROBABLE = -5.0  # a log-probability of about one chance in 150
_REDDEST = -10.0  # the log-probability that gets the strongest colour
_MOST_LISTED = 5


def coloured(explanation: Explanation) -> Text:
    """Colour a text's tokens, redder where they are less probable, and list the least probable ones below."""
    text = Text(f"{explanation.direction} {explanation.score:.3f}  ")
    shown = [token for token in explanation.tokens if token.text]
    for token in shown:
        heat = min(token.log_prob / _REDDEST, 1)
        colour = f"rgb(255,{round(245 - 165 * heat)},{round(225 - 175 * heat)})"
        text.append(printable(token.text), f"black on {colour}" if heat > 0.1 else "")
    improbable = [token for token in shown if token.log_prob < _IMPROBABLE]
    if worst := sorted(improbable, key=lambda token: token.log_prob)[:_MOST_LISTED]:
        figures = ", ".join(f"{printable(t.text.strip())} ({t.log_prob:.1f})" for t in worst)
        text.append(f"\n  least probable: {figures}", "dim")
    return text
