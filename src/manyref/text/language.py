"""The language of a text or of a run, which decides between English and multilingual models."""

import functools
import heapq
import math
import re
import zlib
from collections.abc import Collection, Iterable
from typing import Any

from manyref.runtime.errors import InputError

_SAMPLE = 200  # so many of a run's texts decide its language
_SAMPLED = 300  # the characters that are read of each of them
_LOOKED_AT = 1000  # the characters that are read to find the language of a single text
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff]")
_LETTER = re.compile(r"[^\W\d_]")
_WORD = re.compile(r"[^\W\d_]{2,}")
# Code, formulas and addresses are in no language.
_NOT_PROSE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`|(?<!\S)\S*[_=(){}\[\]<>/\\@]\S*", re.DOTALL)
_CLEAR = 3.0  # the log odds from which one language is clearly likelier than another
# A text with this share of English stop words is English, where about 40% is usual.
_ENGLISH_STOP_WORDS = 1 / 4
# A text with fewer words, or a smaller share of lower-case ones, may be just a name or a term.
_LEAST_WORDS, _LEAST_LOWER_CASE = 3, 0.4
_LEAST_SHARE = 1 / 5  # the sources' language counts only if this share of the outputs is in it
_NO_LANGUAGE = "zxx"
# A short text in a major language is often taken for a close relative. So these languages get a
# head start, in log odds, and the regional ones are left out.
_MAJOR, _HEAD_START = frozenset("ar de en es fr hi id it nl pt ru zh".split()), 2.0
_REGIONAL = frozenset("an ary arz ext gcf gcr lb lij pcm vec wa wuu yue".split())

STOP_WORDS = frozenset(
    "a about above after again all also am an and any are as at be because been before being "
    "below between both but by can could did do does doing down during each few for from further "
    "had has have having he her here hers herself him himself his how i if in into is it its "
    "itself just me more most my myself of off on once only or other our ours ourselves out over "
    "own s same she should so some such than that the their theirs them themselves then there "
    "these they this those through to too under until up very was we were what when where which "
    "while who whom why will with would you your yours yourself".split()
)

# The stop words that are common words in German, Dutch, Scandinavian, Romance or Slavic languages too.
_SHARED = frozenset(
    "all also am an as at be by do for had has have he her in is me my of on or over so to was we will".split()
)


def language_code(typed: str) -> str:
    """The language's own code in a tag such as "de", "EN" or "pt-BR"."""
    found = re.fullmatch(r"([a-z]{2,3})([-_][a-z0-9]+)*", typed.strip().lower())
    if not found:
        raise InputError(f"the language {typed!r} is not a code. Use one such as en, de or zh.")
    return "en" if found[1] == "eng" else found[1]


def language_of(text: str) -> str | None:
    """The language that a text is clearly in, or None, as for a name, a number or code."""
    return _language_of_start(text[:_LOOKED_AT])


def detect_language(texts: Iterable[str], sources: Iterable[str] = ()) -> str:
    """The language of a run's texts, which is English unless a sample is clearly in another.

    If the texts show no language, as short gold answers do not, their sources decide.
    """
    return _identify(" ".join(_sample(texts))) or _identify(" ".join(_sample(sources))) or "en"


def answer_language(outputs: Iterable[str], sources: Iterable[str]) -> str:
    """The language that the outputs of a run without references should be in.

    This is the sources' language, unless nearly all outputs are in another, as translations are.
    """
    sample, asked_in = _sample(outputs), _identify(" ".join(_sample(sources)))
    overall = _identify(" ".join(sample)) or asked_in or "en"
    if asked_in and asked_in != overall:
        answered = sum(language_of(text) == asked_in for text in sample)
        if answered >= _LEAST_SHARE * len(sample):
            return asked_in
    return overall


def is_foreign(text: str, expected: Collection[str]) -> bool:
    """Whether a text is clearly in none of the expected languages."""
    language = language_of(text)
    if language is None or language in expected:
        return False
    odds = _log_odds(_prose(text[:_LOOKED_AT]))
    if not all(code in odds for code in expected):  # the identifier lacks an expected language
        return False
    return all(odds[language] - odds[code] >= _CLEAR for code in expected)


def foreign_share(texts: Iterable[str], language: str) -> float:
    """The share of a sample of the texts that is clearly in another language."""
    sample = _sample(texts)
    return sum(is_foreign(text, [language]) for text in sample) / max(1, len(sample))


def names_language(text: str, language: str) -> bool:
    """Whether a text mentions a language by name, in English or in the text's own language."""
    from babel import Locale, localedata

    lowered = text.casefold()
    for own in {"en", language_of(text) or "en"}:
        name = Locale(own).languages.get(language) if localedata.exists(own) else None
        if name:
            # Outside English the ending varies: "Englisch" and "Englische", or "英语" and "英文".
            stem = name if own == "en" else name[: -1 if len(name) < 7 else -2]
            if stem.casefold() in lowered:
                return True
    return False


@functools.lru_cache(maxsize=4096)
def _language_of_start(start: str) -> str | None:
    return _identify(_prose(start))


def _sample(texts: Iterable[str]) -> list[str]:
    """The prose at the start of some of the texts. The choice does not depend on their order."""
    chosen = heapq.nsmallest(
        _SAMPLE, set(texts), key=lambda text: (zlib.crc32(text.encode()), text)
    )
    return [_prose(text[:_SAMPLED]) for text in chosen]


def _prose(text: str) -> str:
    return text if _in_other_script(text) else _NOT_PROSE.sub(" ", text)


def _in_other_script(text: str) -> bool:
    return len(_NOT_LATIN.findall(text)) > max(1, len(_LETTER.findall(text)) / 2)


def _identify(prose: str) -> str | None:
    """The language of some prose, or None if it is too short or too unclear to tell."""
    if not _in_other_script(prose):
        words = _WORD.findall(prose)
        if len(words) < _LEAST_WORDS:
            return None
        stop_words = [word for word in map(str.lower, words) if word in STOP_WORDS]
        are_many = len(stop_words) >= _ENGLISH_STOP_WORDS * len(words)
        if are_many and not _SHARED.issuperset(stop_words):
            return "en"
        if sum(map(str.islower, words)) < _LEAST_LOWER_CASE * len(words):
            return None
    odds = _log_odds(prose)
    best = max(odds, key=lambda code: odds[code] + (_HEAD_START if code in _MAJOR else 0))
    if best == "en" or (best != _NO_LANGUAGE and odds[best] - odds["en"] >= _CLEAR):
        return best
    return None


def _log_odds(prose: str) -> dict[str, float]:
    return {code: math.log(chance + 1e-30) for code, chance in _identifier().rank(prose)}


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(set(identifier.labels) - _REGIONAL)
    return identifier
