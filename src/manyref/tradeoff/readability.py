"""Refusing to choose among outputs by the default quality, in a language that it cannot read."""

import statistics
from collections.abc import Sequence

from manyref.data.example import Example
from manyref.metrics.base import Metric
from manyref.quality.reader import KNOWN_LANGUAGES
from manyref.quality.recommended import Sensible
from manyref.runtime.errors import InputError
from manyref.text.language import language_of

MANY = 0.25  # the share of the examples above which a fault concerns the whole input
_SAMPLED = 5  # outputs that show the language of an example without a source


def check_readable(rating: Metric, examples: Sequence[Example], otherwise: str = "") -> None:
    """Refuse examples in which a prepared metric's quality could not tell an answer from junk.

    `otherwise` is a sentence that offers one more remedy.
    """
    quality = rating.parts["quality"]
    if not isinstance(quality, Sensible):
        return
    languages = (language_of(e.source or " ".join(e.outputs[:_SAMPLED])) for e in examples)
    unread = [language for language in languages if not quality.reading.knows(language)]
    if len(unread) <= MANY * len(examples):
        return
    commonest = statistics.mode(unread)
    remedy = f"Set lang to {commonest}, or give" if commonest in KNOWN_LANGUAGES else "Give"
    raise InputError(
        f"many examples are in {commonest!r}, where the default quality cannot tell an answer from "
        f"junk. {remedy} a judge or column:NAME as the quality. {otherwise}".strip()
    )
