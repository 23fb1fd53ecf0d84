"""`accuracy`: whether an output is right, as far as its references show.

`python -m fitting.accuracy` fits the weights, and docs/evidence.md says how well they do.
"""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.quality.agreement import (
    Case,
    GoldMatch,
    StatementMatch,
    gold_matches,
    openness,
    statement_matches,
)
from manyref.quality.base import Answer, RatedQuality
from manyref.quality.gold import final_part, is_gold
from manyref.quality.matcher import Matcher
from manyref.quality.reader import FITTED, KNOWN_LANGUAGES, Reading
from manyref.quality.recommended import JUNK, Sensible, is_echo, soundness, source_text
from manyref.similarity.base import Texts
from manyref.similarity.neural import fingerprint
from manyref.stats.types import Floats
from manyref.text.language import is_foreign, language_of
from manyref.text.repetition import freshness
from manyref.text.words import words_of

_DENIED = (0.3, 0.9)  # the chances of a contradiction between which a gold answer loses its credit
# A contradiction is a negated reference, and not just another answer, as its share of the
# reference's words passes from the first of these to the second. It then loses this much.
_NEGATION_WORDS, _NEGATION_LOSS = (0.55, 0.8), 0.7
# An output with this share of a reference's words, but at most this share of its pairs of words,
# has these times the odds of being word salad.
_SCRAMBLED_WORDS, _SCRAMBLED_PAIRS, _SCRAMBLED_ODDS = 0.85, 0.5, 30
# An output that guesses keeps its share of right guesses, to this power, so guessing never pays.
_GUESSING = 2
_LEAST_SALAD = 4  # words; fewer may be a name that the reader has never seen


class Weights(NamedTuple):
    """The numbers that `combine` uses, which are fitted to people's ratings."""

    gold: Sequence[float]  # a logistic regression on `GoldMatch.features`, with its bias last
    closeness_power: float
    support_slope: float
    open_credit: float  # the most that an answer earns which no reference resembles
    consensus: float  # without a source, the weight of closeness to all the references


class Signals(NamedTuple):
    """What the models and the rules found out about one output."""

    gold: GoldMatch | None
    statement: StatementMatch | None
    openness: float  # from 0 where one answer is right, to 1 where many are
    quality: float | None  # None if there is no source that the reader can judge it by
    kept: float  # the share of its score that it keeps, if it is no loop, copy or salad


@dataclass(kw_only=True, eq=False)
class Accuracy(RatedQuality):
    """Whether each output is right, as far as the reference answers show, from 0 to 1."""

    own_needs = ("references",)
    noise = 0.01

    sensible: Sensible
    matcher: Matcher

    @property
    def basis(self) -> str:
        """Say in the verdict that it rests on the references, and on a small model in open tasks."""
        return (
            "agreement with the references. Where they show that many answers are right, a small "
            "model credits any sensible one, and it cannot check facts."
        )

    @property
    def doubt(self) -> str | None:
        """Allow no verdict in a language that the default models do not know."""
        language = self.sensible.reading.language
        if language in KNOWN_LANGUAGES or self.matcher.encoder:
            return None
        return (
            f"The default models do not know the language {language!r}. For a pick, add "
            "-m overall:quality=chrf, or give encoder= a model that does."
        )

    def has_one_answer(self, reference: str) -> bool:
        """Whether a lone reference is a gold answer. A sentence is only one of many right answers."""
        return is_gold(final_part(reference))

    def asks_for_one_answer(self, group: Group, pairs: Pairs) -> list[bool]:
        """Find the rows whose several gold answers are only names for one right answer."""
        tasks = [(row.source or "", tuple(map(final_part, row.references))) for row in group.rows]
        return self._are_aliases(tasks, pairs.texts)

    def settings(self) -> dict[str, Any]:
        """Name the models and the fitted weights, for the signature."""
        weights = fitted_weights()
        return super().settings() | {"weights": fingerprint(np.r_[weights.gold, weights[1:]])}

    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """Give 1 to an output that is a reference, and combine the signals of any other."""
        scores = np.ones(len(answers))
        new = [n for n, answer in enumerate(answers) if answer.output not in answer.references]
        signals = self.signals([answers[n] for n in new], pairs)
        scores[new] = [combine(own, fitted_weights()) for own in signals]
        return scores

    def signals(self, answers: Sequence[Answer], pairs: Pairs) -> list[Signals]:
        """Find each output's signals. The models skip an output that a rule has already given 0."""
        texts = pairs.texts
        cases = {answer: _case(answer, texts) for answer in answers}
        kept = {answer: self._kept(case) for answer, case in cases.items()}
        live = [answer for answer in cases if kept[answer]]
        live_cases = [cases[answer] for answer in live]
        gold = gold_matches(live_cases, self.matcher)
        statements = statement_matches(live_cases, self.matcher, texts)
        opens = openness(live_cases, self.matcher, texts)
        are_aliases = self._are_aliases([(c.source, c.references) for c in live_cases], texts)
        sound = self._soundness(live, list(map(statements.get, live_cases)), texts)
        judged = [with_source for _, with_source in self.sensible.readings(live, texts)]
        qualities = self.sensible.rate([answer._replace(references=()) for answer in live], pairs)
        found = {}
        for n, answer in enumerate(live):
            has_quality = judged[n] and self.sensible.reading.checkpoint is not None
            if has_quality and _offers_gold(cases[answer]):  # so a refusal may mention it too
                sound[n] *= min(1.0, qualities[n] / JUNK)
            found[answer] = Signals(
                gold.get(cases[answer]),
                statements.get(cases[answer]),
                0.0 if are_aliases[n] else opens[n],
                qualities[n] if has_quality else None,
                kept[answer] * sound[n],
            )
        return [found.get(answer, Signals(None, None, 0.0, 0.0, 0.0)) for answer in answers]

    def _are_aliases(self, tasks: list[tuple[str, tuple[str, ...]]], texts: Texts) -> list[bool]:
        """For each source with its references, whether those are gold answers that all mean the same.

        "USA" and "America" look like two answers. Only the source shows that there is just one.
        """
        sources = [
            source if len(references) > 1 and all(map(is_gold, references)) else ""
            for source, references in tasks
        ]
        return self.sensible.reading.have_one_answer(sources, texts)

    def _kept(self, case: Case) -> float:
        """Return the share of its score that an output keeps after the checks that need no model.

        An output is not marked down for a fault that a reference has too.
        """
        if is_echo(case.output, case.source) and not any(
            is_echo(reference, case.source) for reference in case.references
        ):
            return 0.0
        if is_foreign(case.output, self._languages(case)):
            return 0.0
        fresh = freshness(case.output)
        return _excused(fresh, min(map(freshness, case.references))) if fresh < 1 else 1.0

    def _languages(self, case: Case) -> set[str]:
        """Return the languages in which an output may be written.

        They are those of the references. If all references are short gold answers, the source's
        language counts too.
        """
        usual = self.sensible.reading.language
        statements = [text for text in case.references if not is_gold(text) and language_of(text)]
        found = {language_of(text) for text in statements or (*case.references, case.source)}
        if not statements or not all(is_foreign(text, [usual]) for text in statements):
            found.add(usual)
        return set(filter(None, found))

    def _soundness(
        self, answers: list[Answer], matches: list[StatementMatch | None], texts: Texts
    ) -> list[float]:
        """Rate each output from 0 for word salad to 1 for text that makes sense.

        An output that looks no worse than its closest reference gets 1.
        """
        sound = [1.0] * len(answers)
        for n, (reading, _) in enumerate(self.sensible.readings(answers, texts)):
            if reading and len(words_of(texts[answers[n].output])) >= _LEAST_SALAD:
                sound[n] = soundness(_with_suspicion(reading, matches[n]))
        standards = {
            n: answer._replace(output=reference)
            for n, (answer, match) in enumerate(zip(answers, matches, strict=True))
            for reference in answer.references
            if match and sound[n] < 1 and texts[reference] == match.reference
        }
        readings = self.sensible.readings(list(standards.values()), texts)
        for n, (reading, _) in zip(standards, readings, strict=True):
            sound[n] = _excused(sound[n], soundness(reading) if reading else 1.0)
        return sound


def combine(signals: Signals, weights: Weights) -> float:
    """Turn one output's signals into its score.

    The output gets its match with a gold answer or with a statement, whichever is better. If many
    answers are right, a sensible output also earns part of what that match lacks.
    """
    gold, statement = signals.gold, signals.statement
    match, denied = 0.0, 0.0
    if statement:
        match = statement.closeness**weights.closeness_power
        match *= expit(weights.support_slope * statement.support)
        if signals.quality is None:  # only the references show what the task is about
            match += weights.consensus * (statement.mean_closeness**weights.closeness_power - match)
        denied = statement.denied * np.interp(statement.same_words, _NEGATION_WORDS, (0, 1))
        match *= 1 - _NEGATION_LOSS * denied
    if gold:
        holds = expit(np.dot(gold.features, weights.gold[:-1]) + weights.gold[-1])
        holds *= gold.committed**_GUESSING
        gold_denied = np.interp(gold.denied, _DENIED, (0, 1))
        match, denied = max(match, holds * (1 - gold_denied)), max(denied, holds * gold_denied)
    credit = weights.open_credit * signals.openness * (signals.quality or 0.0) * (1 - denied)
    return float((match + (1 - match) * credit) * signals.kept)


@functools.cache
def fitted_weights() -> Weights:
    """Load the weights that come with manyref."""
    return Weights(**json.loads((FITTED / "accuracy.json").read_bytes()))


def _case(answer: Answer, texts: Texts) -> Case:
    references = tuple(dict.fromkeys(final_part(texts[n]) for n in answer.references))
    return Case(texts[answer.output], source_text(answer, texts), references)


def _offers_gold(case: Case) -> bool:
    """Whether the source itself holds a gold answer, and the output says much more than that."""
    asked, golds = set(words_of(case.source)), filter(is_gold, case.references)
    is_wordy = len(words_of(case.output)) >= _LEAST_SALAD
    return is_wordy and any(asked.issuperset(words_of(gold)) for gold in golds)


def _with_suspicion(reading: Reading, match: StatementMatch | None) -> Reading:
    """Raise the chance of word salad if the output has a reference's words in another order."""
    if not match or match.same_words < _SCRAMBLED_WORDS or match.same_pairs > _SCRAMBLED_PAIRS:
        return reading
    weighted = _SCRAMBLED_ODDS * reading.salad
    return reading._replace(salad=weighted / (weighted + 1 - reading.salad))


def _excused(share: float, standard: float) -> float:
    """Measure a share against a reference's own share, so that being as good as it gives 1."""
    return 1.0 if share >= standard else share / standard
