"""Porter's (1980) stemmer, with the amendments that NLTK applies by default.

ROUGE and METEOR figures in the literature depend on that variant, which no other library has.
"""

import functools

_IRREGULAR = {
    "skies": "sky",
    "dying": "die",
    "lying": "lie",
    "tying": "tie",
    "innings": "inning",
    "outings": "outing",
    "cannings": "canning",
    **{w: w for w in "sky news inning outing canning howe proceed exceed succeed".split()},
}


def _rules(table: str) -> list[tuple[str, str]]:
    return [(old, new) for old, _, new in (rule.partition(">") for rule in table.split())]


_STEP_2 = _rules(
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e "
    "ousli>ous ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous "
    "aliti>al iviti>ive biliti>ble fulli>ful"
)
_STEP_3 = _rules("icate>ic ative alize>al iciti>ic ical>ic ful ness")
_STEP_4 = _rules("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize")


def _shape(word: str) -> str:
    """Spell a word with a "c" for each consonant and a "v" for each vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape[-1:] == "c") else "c"
    return shape


def _measure(word: str) -> int:
    """Porter's measure of a word: how often a consonant follows a vowel."""
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    shape = _shape(word)
    return shape == "vc" or (shape.endswith("cvc") and word[-1] not in "wxy")


def _replace(word: str, rules: list[tuple[str, str]], above: int) -> str:
    """Apply the first rule whose suffix matches, if the stem's measure is above `above`."""
    for old, new in rules:
        if word.endswith(old):
            return word[: -len(old)] + new if _measure(word[: -len(old)]) > above else word
    return word


def _strip_plural(word: str) -> str:
    if word.endswith(("sses", "ies")):
        return word[:-1] if len(word) == 4 and word.endswith("ies") else word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _strip_tense(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return _replace(word, [("eed", "ee")], 0)
    base = word.removesuffix("ed") if word.endswith("ed") else word.removesuffix("ing")
    if base == word or "v" not in _shape(base):
        return word
    if base.endswith(("at", "bl", "iz")):
        return base + "e"
    if base[-1:] == base[-2:-1] and _shape(base)[-1] == "c":
        return base if base[-1] in "lsz" else base[:-1]
    return base + "e" if _measure(base) == 1 and _ends_short(base) else base


@functools.lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """The stem of a lower-case word."""
    if word in _IRREGULAR or len(word) <= 2:
        return _IRREGULAR.get(word, word)
    word = _strip_tense(_strip_plural(word))
    if word.endswith("y") and len(word) > 2 and _shape(word)[-2] == "c":
        word = word[:-1] + "i"
    word = _replace(word, [("alli", "al")], 0)
    if word.endswith("logi") and _measure(word[:-3]) > 0:
        word = word[:-1]
    word = _replace(_replace(word, _STEP_2, 0), _STEP_3, 0)
    word = _replace(word, [("ion", "")] if word.endswith(("sion", "tion")) else _STEP_4, 1)
    if word.endswith("e") and _measure(word[:-1]) > (1 if _ends_short(word[:-1]) else 0):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word
