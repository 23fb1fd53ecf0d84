"""The *reader*: a small model that reads each output with its source.

Linear *heads* turn its states into estimates. `fitting/adapter.py` tunes the English model to this
job, and `fitting/reader.py` then fits the heads. docs/evidence.md says how well they do.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file
from scipy.special import expit, softmax

from manyref.models.loading.hub import Checkpoint, locate
from manyref.models.loading.identity import is_model
from manyref.models.loading.tokenizer import split_windows
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Part, Run, Texts
from manyref.similarity.neural import fingerprint
from manyref.similarity.nli import Entailment
from manyref.stats.heads import apply_head
from manyref.stats.types import Floats
from manyref.text.language import language_of
from manyref.text.words import content_stems

if TYPE_CHECKING:
    from manyref.models.encoders.readers import Network

ENGLISH, MULTILINGUAL = "google/flan-t5-base", Entailment.multilingual
FITTED = Path(__file__).with_name("fitted")
ADAPTER = FITTED / "adapter.safetensors"  # a small fitted change to the English model's weights
KINDS = ("answer", "beside the point", "refusal", "echo", "salad")
# The languages that the multilingual models were trained on, and have enough text of.
KNOWN_LANGUAGES = frozenset(
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr "
    "ms my nb nl nn no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh".split()
)
_HEADS = {ENGLISH: "english", MULTILINGUAL: "multilingual"}  # the names of their files

# The tokens of a long text that are read closely, from its start and from its end.
_SOURCE_ENDS, _OUTPUT_ENDS = (32, 64), (96, 32)
_WINDOW = 64  # tokens; what follows an output's start is skimmed in windows of at most this size
_BLOCK = 4000  # pairs whose states are held at a time
RAMBLING_WORDS = (20, 35)  # an output cannot ramble up to the first length, and can from the second
_LONG = 60  # content words, beyond which an output's length says no more
ONE_ANSWER = 0.8  # the chance above which a source is taken to have one right answer
_SALAD_SHARES = (0.08, 0.35)  # of a long output: from the first it loses, and at the second all


class Reading(NamedTuple):
    """The reader's estimates for one output."""

    answers: float  # the chance that it is an answer to the source, and not junk
    salad: float  # the chance that its words make no sense together
    grade: float  # the rating from 0 to 1 that people would give it
    whole: float  # 1, or less if it falls apart after its start
    rambles: float = 0.0  # the chance that it is long, fluent and on the topic, but says little


_UNREAD = Reading(answers=1.0, salad=0.0, grade=1.0, whole=1.0)


@dataclass(kw_only=True, eq=False)
class Reader(Part):
    """Reads a source and an output together. Each pair goes through the model once."""

    cost = "flan-t5-base, 990 MB"
    costly = True

    reader: str | None = option(
        None, "a copy of the model that reads each answer, or none to do without it"
    )

    def prepare(self, run: Run) -> None:
        """Choose the model by the language, and find its files."""
        self.language, self._hardware, self._models = run.language, run.quick_hardware, run.models
        self.checkpoint: Checkpoint | None = None
        if (self.reader or "").lower() == "none":
            return
        self.checkpoint = locate(
            self.reader or (ENGLISH if self.language == "en" else MULTILINGUAL)
        )
        names = [name for model, name in _HEADS.items() if is_model(self.checkpoint, model)]
        if not names:
            raise InputError(
                f"reader= takes a copy of {ENGLISH} or {MULTILINGUAL}, for which manyref has "
                f"fitted weights, and {self.reader} is neither. For another model, use judge."
            )
        self.heads_name = names[0]

    def settings(self) -> dict[str, Any]:
        """Name the model, its heads and the outputs' expected language, for the signature."""
        if self.checkpoint is None:
            return {"reader": "none", "lang": self.language}
        # The heads are fitted after the adapter, so they change whenever it does.
        heads = np.concatenate([head.ravel() for _, head in sorted(self._heads.items())])
        return {
            "reader": f"{self.checkpoint.name}@{self.checkpoint.revision[:12]}",
            "heads": fingerprint(heads),
            "lang": self.language,
            "precision": self._hardware.precision,
        }

    def knows(self, language: str | None) -> bool:
        """Whether the model can read a language. It can read a text that shows none, such as a name."""
        if language is None or self.checkpoint is None:
            return True
        return language == "en" if self.heads_name == "english" else language in KNOWN_LANGUAGES

    def read(self, pairs: Sequence[tuple[str, str]], texts: Texts) -> list[Reading]:
        """Read each source, which may be empty, with its output. `texts` remembers the results."""
        if self.checkpoint is None:
            return [_UNREAD] * len(pairs)
        known: dict[tuple[str, str], Reading] = texts.shared((self, "readings"), dict)
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in known]:
            for start in range(0, len(new), _BLOCK):
                some = new[start : start + _BLOCK]
                known.update(zip(some, self._read(some), strict=True))
        return [known[pair] for pair in pairs]

    @property
    def finds_one_answer(self) -> bool:
        """Whether it can tell which sources have one right answer. Only the English reader can."""
        return self.checkpoint is not None and "one_answer" in self._heads

    def have_one_answer(self, sources: Sequence[str], texts: Texts) -> list[bool]:
        """Tell whether each source has one right answer, as a sum or a question of fact does.

        The answer is no wherever the reader cannot tell. `texts` remembers the results.
        """
        if not self.finds_one_answer:
            return [False] * len(sources)
        known: dict[str, bool] = texts.shared((self, "one answer"), dict)
        unread = (source for source in dict.fromkeys(sources) if source and source not in known)
        if new := [source for source in unread if self.knows(language_of(source))]:
            chances = expit(apply_head(self.source_features(new), self._heads["one_answer"]))
            known.update(zip(new, (chances > ONE_ANSWER).tolist(), strict=True))
        return [known.get(source, False) for source in sources]

    def source_features(self, sources: Sequence[str]) -> Floats:
        """Return the model's states for each source alone, (sources, features)."""
        excerpts = [_ends(ids, *_SOURCE_ENDS) for ids in self.tokenize(sources)]
        return self.network.read([([], ids) for ids in excerpts]).astype(np.float64)

    def features(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """Return the inputs of the heads, (pairs, features): the model's states, then `overlap`."""
        states = self.network.read(self.excerpts(pairs))
        if self.heads_name != "english":  # only English has a list of stop words
            return states.astype(np.float64)
        return np.hstack([states, [overlap(*pair) for pair in pairs]])

    def excerpts(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[list[int], list[int]]]:
        """Return the tokens of each source and output, without the middle of a long one."""
        sources = self.tokenize([source for source, _ in pairs])
        outputs = self.tokenize([output for _, output in pairs])
        return [
            (_ends(source, *_SOURCE_ENDS), _ends(output, *_OUTPUT_ENDS))
            for source, output in zip(sources, outputs, strict=True)
        ]

    def windows(self, outputs: Sequence[str]) -> list[tuple[list[list[int]], int]]:
        """Cut what follows each long output's start into windows, and count the output's tokens."""
        return [
            (split_windows(ids[_OUTPUT_ENDS[0] :], _WINDOW, "windows"), len(ids))
            if len(ids) > sum(_OUTPUT_ENDS)
            else ([], len(ids))
            for ids in self.tokenize(outputs)
        ]

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token ids. A text that is not empty gets at least one."""
        from manyref.models.loading.networks import load_tokenizer

        assert self.checkpoint is not None
        tokenizer = load_tokenizer(self._models, self.checkpoint)
        distinct = list(dict.fromkeys(texts))
        encoded = dict(zip(distinct, tokenizer.encode(distinct), strict=True))
        return [(encoded[text] or tokenizer.suffix) if text else [] for text in texts]

    @property
    def network(self) -> "Network":
        """The network, which is loaded at its first use."""
        from manyref.models.encoders.readers import load_reader

        assert self.checkpoint is not None
        return load_reader(self._models, self.checkpoint, self._hardware.resolved(), ADAPTER)

    @property
    def _heads(self) -> dict[str, Floats]:
        return _load_heads(self.heads_name)

    def _read(self, pairs: Sequence[tuple[str, str]]) -> list[Reading]:
        outputs = [output for _, output in pairs]
        return readings(self.features(pairs), self._heads, outputs, self._wholeness(outputs))

    def _wholeness(self, outputs: Sequence[str]) -> Floats:
        """Rate each output from 1 down to 0, as more of it lies in windows of word salad."""
        split = self.windows(outputs)
        shares = np.zeros(len(outputs))
        if windows := [window for own, _ in split for window in own]:
            salad = expit(apply_head(self.network.skim(windows), self._heads["window"]))
            sizes = [len(window) / size for own, size in split for window in own]
            owners = [n for n, (own, _) in enumerate(split) for _ in own]
            np.add.at(shares, owners, salad * sizes)
        return np.interp(shares, _SALAD_SHARES, (1, 0))


def readings(
    features: Floats, heads: dict[str, Floats], outputs: Sequence[str], whole: Floats
) -> list[Reading]:
    """Apply the heads to `Reader.features`."""
    chances = softmax(apply_head(features, heads["kind"]), axis=1)
    grades = apply_head(features, heads["grade"]).clip(0, 1)
    rambles = np.zeros(len(outputs))
    if "rambling" in heads:  # only English has that head
        long = np.interp([len(output.split()) for output in outputs], RAMBLING_WORDS, (0, 1))
        rambles = long * expit(apply_head(features, heads["rambling"]))
    answers, salad = chances[:, KINDS.index("answer")], chances[:, KINDS.index("salad")]
    columns = (answers, salad, grades, whole, rambles)
    return [Reading(*row) for row in np.stack(columns, axis=1).tolist()]


def overlap(source: str, output: str) -> list[float]:
    """Measure how far an output repeats its source's words, as four features.

    A long answer usually repeats some, and a terse answer need not.
    """
    asked, answered = content_stems(source), content_stems(output)
    shared = len(asked & answered)
    taken_up = math.sqrt(shared / max(1, min(len(asked), len(answered))))
    length = math.log(1 + min(len(answered), _LONG))
    return [taken_up, length, taken_up * length, (shared / max(1, len(answered))) ** 2]


def _ends(ids: list[int], first: int, last: int) -> list[int]:
    return ids if len(ids) <= first + last else ids[:first] + ids[-last:]


@functools.cache
def _load_heads(name: str) -> dict[str, Floats]:
    heads = load_file(FITTED / f"{name}.safetensors")
    return {key: head.astype(np.float64) for key, head in heads.items()}
