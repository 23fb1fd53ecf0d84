"""Splitting text into sentences by rule, for cased, lower-cased and tokenised text alike."""

import re

_ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof st jr sr vs gen gov sen rep lt col sgt capt rev mt inc ltd co corp "
    "jan feb aug sept oct nov dec fig approx".split()
)
_END = re.compile(
    r"""(?<![.!?…])([.!?…।؟]+)(?:["'”’)\]]| ''(?!\S))*(?=\s)|[。！？]+[”’」』）]*|\n"""
)
_LAST_WORD = re.compile(r"[\w.]*$")
_INITIALS = re.compile(r"(?:[^\W\d]\.)+[^\W\d]|[A-HJ-Z]")


def split_sentences(text: str) -> list[str]:
    """Split at line ends and at stops that do not end an abbreviation or an initial."""
    sentences, start = [], 0
    for end in _END.finditer(text):
        if end[1] == ".":
            word = _LAST_WORD.findall(text[max(start, end.start() - 12) : end.start()])[0]
            if word.lower() in _ABBREVIATIONS or _INITIALS.fullmatch(word):
                continue
        sentences.append(text[start : end.end()].strip())
        start = end.end()
    return [sentence for sentence in (*sentences, text[start:].strip()) if sentence]
