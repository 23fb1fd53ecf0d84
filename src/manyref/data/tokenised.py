"""Noticing text that a tokeniser has split, which scores differently from ordinary text."""

import re

from manyref.data.table import Table

_SAMPLE = 300  # examples
_LOOKED_AT = 2000  # characters of a text
_BPE = re.compile(r"\w@@(?: |$)|(?:^| )[▁Ġ]\w|\w ##[^\W\d_]")
_BPE_SHARE = 0.1  # of the texts
_SPLIT_PUNCTUATION = re.compile(r"\w [.,](?: |$)|\w (?:n't|'s|&apos;s|@-@) ")
_JOINED_PUNCTUATION = re.compile(r"[^\W\d_]{2}[.,](?: |$)")
_LEAST_SPLIT = 2  # texts, so that one slip of the keyboard is not reported


def tokenisation_notes(examples: Table) -> list[str]:
    """A note for the outputs, and one for the references, if they look tokenised or split by BPE."""
    sample = examples[:: max(1, len(examples) // _SAMPLE)]
    groups: dict[str, list[str]] = {}
    for example in sample:
        groups.setdefault(f"outputs of {example.system}", []).extend(example.outputs[:2])
    groups["references"] = [text for example in sample for text in example.references[:2]]
    found: dict[str, list[str]] = {}
    for name, texts in groups.items():
        if look := _look([text[:_LOOKED_AT] for text in texts]):
            found.setdefault(look, []).append(name)
    return [
        f"The {' and the '.join(names)} look {look}. Metrics expect ordinary text, so join the "
        "pieces first."
        for look, names in found.items()
    ]


def _look(texts: list[str]) -> str | None:
    def having(pattern: re.Pattern[str]) -> int:
        return sum(1 for text in texts if pattern.search(text))

    if having(_BPE) > _BPE_SHARE * len(texts):
        return "split into subwords by BPE or the like (as in 'ket@@ tle')"
    split = having(_SPLIT_PUNCTUATION)
    if split >= min(_LEAST_SPLIT, len(texts)) and split > having(_JOINED_PUNCTUATION):
        return "tokenised (as in 'it is hot .')"
    return None
