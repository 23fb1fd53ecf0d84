"""Synonyms from WordNet's database files."""

import functools
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from manyref.runtime.errors import InputError

# WordNet's rules of detachment: the inflections that each part of speech may shed.
_ENDINGS = {
    "noun": "s> ses>s ves>f xes>x zes>z ches>ch shes>sh men>man ies>y",
    "verb": "s> ies>y es>e es> ed>e ed> ing>e ing>",
    "adj": "er> est> er>e est>e",
    "adv": "",
}
_FILES = [name for pos in _ENDINGS for name in (f"index.{pos}", f"data.{pos}", f"{pos}.exc")]


def find_wordnet(folder: str | None = None) -> Path:
    """Find WordNet in the given folder, or else in WNSEARCHDIR, NLTK's data or the system's."""
    given = folder or os.environ.get("WNSEARCHDIR")
    for place in _inside(Path(given).expanduser()) if given else _usual_places():
        if zipfile.is_zipfile(place) or all((place / name).is_file() for name in _FILES):
            return place
    raise InputError(
        f"METEOR needs WordNet, which is not {f'in {given}' if given else 'installed'}. Run "
        "`apt install wordnet-base` or `python -m nltk.downloader wordnet`, or name its folder "
        "with meteor:wordnet=FOLDER."
    )


def _inside(folder: Path) -> list[Path]:
    return [folder / part for part in ("", "dict", "corpora/wordnet", "corpora/wordnet.zip")]


def _usual_places() -> Iterator[Path]:
    shares = [Path(sys.prefix, "share"), Path("/usr/share"), Path("/usr/local/share")]
    nltk = [Path(path) for path in os.environ.get("NLTK_DATA", "").split(os.pathsep) if path]
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home fails for a user with no home)
    homes = (home, Path(os.environ.get("APPDATA", sys.prefix)), Path(sys.prefix), *shares)
    for folder in (*nltk, *(h / "nltk_data" for h in homes), *(s / "wordnet" for s in shares)):
        yield from _inside(folder)


class WordNet:
    """One copy of the database, as a folder or NLTK's zip file."""

    def __init__(self, place: Path) -> None:
        root = zipfile.Path(place, "wordnet/") if place.is_file() else place
        try:
            self._files = {name: (root / name).read_bytes() for name in _FILES}
        except (OSError, KeyError) as error:
            raise InputError(
                f"{place} is not a whole copy of WordNet. Install it again."
            ) from error
        found = re.search(rb"WordNet (\d[\d.]*)", self._files["data.adv"][:4000])
        self.version = found[1].decode() if found else "unknown"
        self._index = {pos: self._by_first_word(f"index.{pos}") for pos in _ENDINGS}
        self._irregular = {pos: self._by_first_word(f"{pos}.exc") for pos in _ENDINGS}
        self._synonyms: dict[str, frozenset[str]] = {}

    def _by_first_word(self, name: str) -> dict[str, str]:
        lines = (line.partition(" ") for line in self._files[name].decode().splitlines())
        return {word: rest for word, _, rest in lines if word}

    def synonyms(self, word: str) -> frozenset[str]:
        """The one-word lemmas of every synset that holds the word or a base form of it."""
        if word not in self._synonyms:
            lemmas = (lemma for pos in _ENDINGS for lemma in self._lemmas(word, pos))
            self._synonyms[word] = frozenset(lemma for lemma in lemmas if "_" not in lemma)
        return self._synonyms[word]

    def _lemmas(self, word: str, pos: str) -> Iterator[str]:
        if word in self._irregular[pos]:
            bases = self._irregular[pos][word].split()
        else:
            rules = (rule.split(">") for rule in _ENDINGS[pos].split())
            bases = [word.removesuffix(old) + new for old, new in rules if word.endswith(old)]
        data = self._files[f"data.{pos}"]
        for base in {word, *bases} & self._index[pos].keys():
            entry = self._index[pos][base].split()
            for offset in map(int, entry[-int(entry[1]) :]):
                *_, count, rest = data[offset : data.index(b"|", offset)].decode().split(" ", 4)
                words = rest.split(" ", 2 * int(count, 16))[:-1:2]
                yield from (lemma.partition("(")[0] for lemma in words)


load_wordnet = functools.cache(WordNet)
