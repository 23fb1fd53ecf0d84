"""Measuring how far outputs agree with their references. `accuracy` combines these signals.

A reference is a *gold answer* if it is a name, a number or a short phrase that an output can
contain. It is a *statement* if it is more than a name. A short phrase is both.
"""

import statistics
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from manyref.quality.gold import ALL, NOTHING, Held, held, is_gold, is_name, passage_with, verdict
from manyref.quality.guesses import committed_share
from manyref.quality.matcher import Matcher, TableTexts
from manyref.similarity.base import Texts
from manyref.text.sentences import split_sentences
from manyref.text.words import words_of

_WORTH_CHECKING = 0.15  # the share of a gold answer, or the closeness, that is tested for a denial
_PASSAGE_SHARE = 0.9  # what a passage of an output earns, beside a whole output that is as close
_TIE = 1e-5  # a smaller gap in closeness may be rounding, so the earlier text wins
_MOST_COMPARED = 20  # references that are compared with each other
_ALIKE = (0.55, 0.85)  # the closeness between which two references go from different to the same
# The numbers of different references between which a task goes from one right answer to many.
# Names take more, because a question of fact often lists a few.
_OPEN_STATEMENTS, _OPEN_NAMES = (0, 2), (2.5, 5.5)


class Case(NamedTuple):
    """An output with its source, which may be empty, and its references."""

    output: str
    source: str
    references: tuple[str, ...]


class GoldMatch(NamedTuple):
    """How an output matches the gold answer of which it contains the most."""

    features: tuple[float, ...]  # those of `Held`, then the encoder's recall
    denied: float  # the chance that the output says that this is not the answer
    committed: float = 1.0  # less if it is only one of several guesses


class StatementMatch(NamedTuple):
    """How an output, or a passage of it, matches the closest statement."""

    reference: str
    closeness: float
    support: float  # the log odds that the reference entails it and does not contradict it
    denied: float  # the chance of a contradiction
    mean_closeness: float  # over all such references
    same_words: float  # the share of its words that the reference has
    same_pairs: float  # the same for pairs of neighbouring words


class _Closest(NamedTuple):
    reference: str
    passage: str
    closeness: float
    mean_closeness: float


def gold_matches(cases: Sequence[Case], matcher: Matcher) -> dict[Case, GoldMatch]:
    """Match each case with its best gold answer. A case that has none is left out."""
    settled: dict[Case, GoldMatch] = {}
    best: dict[Case, tuple[Held, str, str]] = {}
    for case in cases:
        golds = filter(is_gold, case.references)
        verdicts = {gold: verdict(case.output, case.source, gold) for gold in golds}
        undecided = [gold for gold, found in verdicts.items() if found is None]
        if ALL in verdicts.values():
            settled[case] = GoldMatch((*ALL, 1.0), denied=0.0)
        elif undecided:
            share, gold = max((held(case.output, case.source, gold), gold) for gold in undecided)
            best[case] = share, gold, passage_with(case.output, gold)
        elif verdicts:
            settled[case] = GoldMatch((*NOTHING, 0.0), denied=0.0)
    recalls = matcher.recall([(passage, gold) for _, gold, passage in best.values()])
    claims = {
        case: (f"{case.source[-300:]} {passage}".strip(), f"The answer is {gold}.")
        for case, (share, gold, passage) in best.items()
        if share.words >= _WORTH_CHECKING and not set(words_of(passage)) <= set(words_of(gold))
    }
    denied = dict(zip(claims, matcher.entailment(list(claims.values()))[1].tolist(), strict=True))
    return settled | {
        case: GoldMatch((*share, recall), denied.get(case, 0.0), _committed(case))
        for (case, (share, _, _)), recall in zip(best.items(), recalls.tolist(), strict=True)
    }


def _committed(case: Case) -> float:
    return committed_share(case.output, case.source, list(filter(is_gold, case.references)))


def statement_matches(
    cases: Sequence[Case], matcher: Matcher, texts: Texts
) -> dict[Case, StatementMatch]:
    """Match each case with its closest statement. A case whose references are all names is left out."""
    tables: dict[Case, TableTexts] = {}
    for case in cases:
        if statements := [text for text in case.references if not is_name(text)]:
            tables[case] = [case.output, *_passages(case.output, statements)], statements
    closest: dict[Case, _Closest] = {}
    every_table = matcher.closeness(list(tables.values()), texts)
    for (case, (passages, references)), table in zip(tables.items(), every_table, strict=True):
        table[1:] *= _PASSAGE_SHARE
        row, column = np.argwhere(table >= table.max() - _TIE)[0]
        mean = table.max(axis=0).mean()
        closest[case] = _Closest(references[column], passages[row], table.max(), mean)
    claims = {
        case: (found.reference, found.passage)
        for case, found in closest.items()
        if found.closeness >= _WORTH_CHECKING
    }
    supports, denials = matcher.entailment(list(claims.values()))
    relations = dict(
        zip(claims, zip(supports.tolist(), denials.tolist(), strict=True), strict=True)
    )
    matches = {}
    for case, (reference, passage, closeness, mean) in closest.items():
        support, denied = relations.get(case, (0.0, 0.0))
        said, wanted = words_of(passage), words_of(reference)
        wording = _share_in(said, wanted), _share_in(pairwise(said), pairwise(wanted))
        matches[case] = StatementMatch(reference, closeness, support, denied, mean, *wording)
    return matches


def openness(cases: Sequence[Case], matcher: Matcher, texts: Texts) -> list[float]:
    """Rate each case's references, from 0 if they show one right answer to 1 if they show many.

    The more references resemble no other, the likelier a right answer is to resemble none of them.
    """
    compared = [case.references[:_MOST_COMPARED] for case in cases]
    several = [references for references in dict.fromkeys(compared) if len(references) > 1]
    tables = matcher.closeness([(references, references) for references in several], texts)
    found = {}
    for references, table in zip(several, tables, strict=True):
        np.fill_diagonal(table, 0)
        unlike = np.interp(table.max(axis=1), _ALIKE, (1, 0))
        is_statement = [not is_gold(text) for text in references]
        found[references] = max(
            float(np.interp(unlike[is_statement].sum(), _OPEN_STATEMENTS, (0, 1))),
            float(np.interp(unlike.sum(), _OPEN_NAMES, (0, 1))),
        )
    return [found.get(references, 0.0) for references in compared]


def _share_in(items: Iterable[Hashable], others: Iterable[Hashable]) -> float:
    own = set(items)
    return len(own.intersection(others)) / max(1, len(own))


def _passages(output: str, references: list[str]) -> list[str]:
    """Cut an output that is far longer than the references into passages of about their length."""
    size = statistics.median(map(len, references))
    if len(output) <= 2 * size:
        return []
    passages = [""]
    for sentence in split_sentences(output):
        if len(passages[-1]) > size / 2:
            passages.append("")
        passages[-1] = f"{passages[-1]} {sentence}".lstrip()
    return passages if len(passages) > 1 else []
