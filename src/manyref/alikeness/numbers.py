"""Writing numbers as digits, so that "forty-two" and "42" are one word."""

import re
import unicodedata

from text_to_num import alpha2digit

_SPELLED = ("da", "de", "en", "es", "fr", "it", "nl", "pt")  # the languages that text2num knows
_SMALLEST = 1.5  # a lone "one" is more often a pronoun or an article than a number
_HAN_FIGURE = "[零〇一二两三四五六七八九十百千万]"
_HAN_NUMBER = re.compile(f"(?:[二两三四五六七八九十]|一{_HAN_FIGURE}){_HAN_FIGURE}{{0,15}}")
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000}


def with_digits(text: str, language: str) -> str:
    """The text with its spelled-out numbers as digits."""
    if language in _SPELLED:
        text = alpha2digit(text, language, _SMALLEST)
    return _HAN_NUMBER.sub(lambda found: str(_han_value(found[0])), text)


def _han_value(numeral: str) -> int:
    """The value of a Chinese or Japanese numeral, such as 四十二, or of digits such as 一九六九."""
    total = digits = 0
    for character in numeral.replace("两", "二"):
        if character == "万":
            total, digits = (total + digits) * 10_000, 0
        elif character in _HAN_UNITS:
            total, digits = total + (digits or 1) * _HAN_UNITS[character], 0
        else:
            digits = digits * 10 + int(unicodedata.numeric(character))
    return total + digits
