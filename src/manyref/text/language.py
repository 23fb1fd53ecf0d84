"""The language of a run, which decides between English and multilingual models."""

import functools
import heapq
import re
import zlib
from collections.abc import Iterable
from typing import Any

from manyref.runtime.errors import InputError

_SAMPLE = 200
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff]")
_LETTER = re.compile(r"[^\W\d_]")

STOP_WORDS = frozenset(
    "a about above after again all also am an and any are as at be because been before being "
    "below between both but by can could did do does doing down during each few for from further "
    "had has have having he her here hers herself him himself his how i if in into is it its "
    "itself just me more most my myself of off on once only or other our ours ourselves out over "
    "own s same she should so some such than that the their theirs them themselves then there "
    "these they this those through to too under until up very was we were what when where which "
    "while who whom why will with would you your yours yourself".split()
)


def language_code(typed: str) -> str:
    """The bare code in a tag such as "de", "EN" or "pt-BR"."""
    found = re.fullmatch(r"([a-z]{2,3})([-_][a-z0-9]+)*", typed.strip().lower())
    if not found:
        raise InputError(f"the language {typed!r} is not a code. Use one such as en, de or zh.")
    return "en" if found[1] == "eng" else found[1]


def detect_language(texts: Iterable[str]) -> str:
    """English, unless a sample of the texts, chosen by content, is clearly something else."""
    chosen = heapq.nsmallest(
        _SAMPLE, set(texts), key=lambda text: (zlib.crc32(text.encode()), text)
    )
    sample = " ".join(text[:300] for text in chosen)
    other_script = len(_NOT_LATIN.findall(sample)) > len(_LETTER.findall(sample)) / 2
    words = re.findall(r"\w\w+", sample.lower())
    # English prose is about 40% stop words; other languages share a few, such as "in" and "so".
    if not other_script and sum(word in STOP_WORDS for word in words) >= len(words) / 4:
        return "en"
    language, confidence = _identifier().classify(sample)
    clear = confidence > 0.9 and language not in (
        "zxx",
        "pcm",
        "sco",
    )  # no language, or near English
    return str(language) if other_script or clear else "en"


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
