"""The recommended alikeness. It compares what answers the source, not the wording around it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from manyref.alikeness.base import Alikeness
from manyref.alikeness.entailment import Partners, SecondOpinion, partners_among, total_shifts
from manyref.alikeness.grouping import BLOCK, Chances, blocks_of, total_alikeness
from manyref.alikeness.weights import fitted_file
from manyref.chunks.chunk import NO_TEXT, Group
from manyref.models.guest import inference
from manyref.models.loading.hub import file_digest, locate
from manyref.models.loading.identity import is_model
from manyref.runtime.options import option
from manyref.similarity.base import Run, Texts
from manyref.stats.types import Floats, Ints

if TYPE_CHECKING:
    from manyref.alikeness.encoding import Encoded
    from manyref.alikeness.network import Network
    from manyref.alikeness.signals import Profile

ENGLISH = "sentence-transformers/paraphrase-MiniLM-L12-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PARAPHRASES = "sentence-transformers/sentence-t5-base"  # the second encoder, for English
_WEIGHTS = {ENGLISH: "english", MULTILINGUAL: "multilingual"}
ANY_ENCODER = "layout"  # the weights for every other encoder
_CHARACTERS_AT_ONCE = 200_000  # the states of every word are held for this much text

_Answer = tuple[int, int]  # the ids of an answer and of its source


@dataclass(kw_only=True, eq=False)
class ContentAlikeness(Alikeness):
    """The chance that two outputs give the same answer, by the words that answer the source."""

    cost = "paraphrase-MiniLM-L12-v2, 130 MB; sentence-t5-base, 220 MB"
    costly = True

    second_opinion: SecondOpinion = field(default_factory=SecondOpinion)
    encoder: str | None = option(None, "a sentence-embedding model in place of the default ones")

    def prepare(self, run: Run) -> None:
        """Choose the encoders and find their files. They are loaded at their first use."""
        self._language, self._models, self._hardware = run.language, run.models, run.quick_hardware
        english = not self.encoder and run.language == "en"
        self._first = locate(self.encoder or (ENGLISH if english else MULTILINGUAL))
        self._second = locate(PARAPHRASES) if english else None
        fitted = (weights for name, weights in _WEIGHTS.items() if is_model(self._first, name))
        self._weights = next(fitted, ANY_ENCODER)

    def settings(self) -> dict[str, Any]:
        """Name the encoders, the fitted weights and the language, for the signature."""
        checkpoints = filter(None, (self._first, self._second))
        return {
            "answers": "+".join(f"{c.name}@{c.revision[:12]}" for c in checkpoints),
            "focus": f"{self._weights}@{file_digest(fitted_file(self._weights))[:12]}",
            "lang": self._language,
            "precision": self._hardware.precision,
        }

    def settings_of_totals(self) -> dict[str, Any]:
        """Name the entailment model, for the signature."""
        return self.second_opinion.settings()

    def prefetch(self, groups: Sequence[Group], texts: Texts, references: bool = False) -> None:
        """Read each distinct answer once."""
        answers = []
        for group in groups:
            ids = np.hstack([group.outputs, group.references]) if references else group.outputs
            if ids.shape[1] > 1:
                for row, source in zip(ids.tolist(), group.source.tolist(), strict=True):
                    answers += [(text, source) for text in row]
        self._profiles(texts, answers)

    def chances(self, texts: Texts, ids: Ints, source: int) -> Chances:
        """Compute a small set's whole table at once, and a large set's blocks when asked for them."""
        from manyref.alikeness.network import alikeness_at

        if len(ids) == 1:
            return lambda rows, columns: np.ones((len(rows), len(columns)))
        profiles = self._profiles(texts, [(text, source) for text in ids.tolist()])

        @inference()
        def block(rows: Sequence[int], columns: Sequence[int]) -> Floats:
            sides = ([profiles[n] for n in side] for side in (rows, columns))
            alike = alikeness_at(self._network.distances(*sides)).double().numpy()
            return np.where(ids[list(rows), None] == ids[list(columns)], 1.0, alike)

        if len(ids) > BLOCK:
            return lambda rows, columns: np.block(
                [[block(some, others) for others in blocks_of(columns)] for some in blocks_of(rows)]
            )
        table = block(range(len(ids)), range(len(ids)))
        table = (table + table.T) / 2
        return lambda rows, columns: table[list(rows)][:, list(columns)]

    def totals(self, texts: Texts, group: Group) -> Floats:
        """Sum the alikeness, after pairs of sentences have had their second opinion."""
        summed, sets = np.empty(group.outputs.shape), []
        for n, (ids, source) in enumerate(zip(group.outputs, group.source.tolist(), strict=True)):
            chances = self.chances(texts, ids, source)
            summed[n] = total_alikeness(chances, group.repeats[n])
            sets.append(self._partners(texts, ids, source, chances))
        for n, shifts in enumerate(self.second_opinion.shifts(sets, texts)):
            summed[n] += total_shifts(sets[n].places, shifts, group.repeats[n])
        return summed

    def _partners(self, texts: Texts, ids: Ints, source: int, chances: Chances) -> Partners:
        from manyref.alikeness.network import KINDS
        from manyref.alikeness.signals import gist_closeness

        places = partners_among([texts[n] for n in ids.tolist()])
        profiles = self._profiles(texts, [(text, source) for text in ids.tolist()])
        sentences = np.array([profile.kinds[KINDS.index("sentence")] for profile in profiles])
        return Partners(
            places,
            ids[places],
            alike=np.array([chances([a], [b])[0, 0] for a, b in places.tolist()]),
            meaning=np.array(
                [gist_closeness(profiles[a], profiles[b]) for a, b in places.tolist()]
            ),
            sentences=sentences[places].mean(axis=1),
        )

    def encode(self, answers: Sequence[tuple[str, str | None]], texts: Texts) -> list["Encoded"]:
        """Run the encoders over pairs of an answer and its source."""
        from manyref.alikeness.encoding import encode
        from manyref.models.encoders.encoder import load_encoder
        from manyref.models.encoders.sentence import load_sentence_encoder

        hardware = self._hardware.resolved()
        first = load_encoder(self._models, self._first, hardware)
        second = None
        if self._second:
            second = load_sentence_encoder(self._models, self._second, hardware)
        return encode(answers, self._language, first, second, texts.shared((first, "states"), dict))

    @property
    def _network(self) -> "Network":
        from manyref.alikeness.network import fitted_network

        return fitted_network(self._weights)

    def _profiles(self, texts: Texts, answers: list[_Answer]) -> list["Profile"]:
        known: dict[_Answer, Profile] = texts.shared((self, "profiles"), dict)
        new = [answer for answer in dict.fromkeys(answers) if answer not in known]
        for part in _parts(texts, new):
            pairs = [(texts[n], None if source == NO_TEXT else texts[source]) for n, source in part]
            encoded = self.encode(pairs, texts)
            with inference():
                profiles = self._network.profiles(encoded, *self._network.weigh(encoded))
            known.update(zip(part, profiles, strict=True))
        return [known[answer] for answer in answers]


def _parts(texts: Texts, answers: list[_Answer]) -> Iterator[list[_Answer]]:
    """Split the answers into parts of a bounded size, keeping those to one source together."""
    part: list[_Answer] = []
    size = 0
    for answer in sorted(answers, key=lambda answer: answer[1]):
        part.append(answer)
        if (size := size + len(texts[answer[0]])) > _CHARACTERS_AT_ONCE:
            yield part
            part, size = [], 0
    if part:
        yield part
