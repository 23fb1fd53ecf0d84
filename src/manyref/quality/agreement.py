"""The signals of how far outputs agree with their references. `accuracy` combines them."""

import statistics
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations, islice, pairwise
from typing import NamedTuple

import numpy as np

from manyref.quality.gold import ALL, NOTHING, Held, held, is_gold, is_name, passage_with, verdict
from manyref.quality.guesses import committed_share
from manyref.quality.matcher import Matcher
from manyref.stats.types import Floats
from manyref.text.sentences import split_sentences
from manyref.text.words import words_of

_WORTH_CHECKING = 0.15  # the share of a gold answer, or the closeness, that is tested for a denial
_PASSAGE_SHARE = 0.9  # what a passage of an output earns, beside a whole output that is as close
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
    """An output against the gold answer that it holds most of."""

    features: tuple[float, ...]  # those of `Held`, then the encoder's recall
    denied: float  # the chance that the output says that this is not the answer
    committed: float = 1.0  # less if it is only one of several guesses


class StatementMatch(NamedTuple):
    """An output, or a passage of it, against the closest reference that is a statement."""

    reference: str
    closeness: float
    support: float  # the log odds that the reference entails it and does not contradict it
    denied: float  # the chance of a contradiction
    mean_closeness: float  # over all such references
    same_words: float  # the share of its words that the reference has
    same_pairs: float  # the same for pairs of neighbouring words


def gold_matches(cases: Sequence[Case], matcher: Matcher) -> dict[Case, GoldMatch]:
    """A match for each case that has a gold answer."""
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


def statement_matches(cases: Sequence[Case], matcher: Matcher) -> dict[Case, StatementMatch]:
    """A match for each case that has a reference which is more than a name."""
    grids: dict[Case, tuple[list[str], list[str]]] = {}
    for case in cases:
        if statements := [text for text in case.references if not is_name(text)]:
            grids[case] = [case.output, *_passages(case.output, statements)], statements
    pairs = [
        (a, b) for passages, statements in grids.values() for a in passages for b in statements
    ]
    scores = iter(matcher.closeness(pairs).tolist())
    closest: dict[Case, tuple[str, str, float, float]] = {}
    for case, (passages, statements) in grids.items():
        grid = np.reshape(
            list(islice(scores, len(passages) * len(statements))), (len(passages), -1)
        )
        grid[1:] *= _PASSAGE_SHARE
        row, column = np.unravel_index((grid >= grid.max() - 1e-5).argmax(), grid.shape)
        closest[case] = statements[column], passages[row], grid.max(), grid.max(axis=0).mean()
    checked = {case: found[:2] for case, found in closest.items() if found[2] >= _WORTH_CHECKING}
    relations = dict(
        zip(checked, np.transpose(matcher.entailment(list(checked.values()))).tolist(), strict=True)
    )
    matches = {}
    for case, (reference, passage, close, mean) in closest.items():
        support, denied = relations.get(case, (0.0, 0.0))
        said, wanted = words_of(passage), words_of(reference)
        wording = _share_in(said, wanted), _share_in(pairwise(said), pairwise(wanted))
        matches[case] = StatementMatch(reference, close, support, denied, mean, *wording)
    return matches


def openness(lists: Sequence[tuple[str, ...]], matcher: Matcher) -> Floats:
    """For each list of references, from 0 if it shows one right answer to 1 if it shows many.

    The more references resemble no other, the likelier a right answer is to resemble none of them.
    """
    distinct = {references: references[:_MOST_COMPARED] for references in lists}
    pairs = [pair for texts in distinct.values() for pair in combinations(texts, 2)]
    alike = iter(np.interp(matcher.closeness(pairs), _ALIKE, (0, 1)).tolist())
    found = {}
    for references, texts in distinct.items():
        unlike = dict.fromkeys(texts, 1.0 if len(texts) > 1 else 0.0)
        for pair in combinations(texts, 2):
            difference = 1 - next(alike)
            for text in pair:
                unlike[text] = min(unlike[text], difference)
        statements = sum(value for text, value in unlike.items() if not is_gold(text))
        found[references] = max(
            np.interp(statements, _OPEN_STATEMENTS, (0, 1)),
            np.interp(sum(unlike.values()), _OPEN_NAMES, (0, 1)),
        )
    return np.array([found[references] for references in lists])


def _share_in(items: Iterable[Hashable], others: Iterable[Hashable]) -> float:
    own = set(items)
    return len(own.intersection(others)) / max(1, len(own))


def _passages(output: str, references: list[str]) -> list[str]:
    """Runs of an output's sentences about as long as a reference, if the output is far longer."""
    size = statistics.median(map(len, references))
    if len(output) <= 2 * size:
        return []
    passages = [""]
    for sentence in split_sentences(output):
        if len(passages[-1]) > size / 2:
            passages.append("")
        passages[-1] = f"{passages[-1]} {sentence}".lstrip()
    return passages if len(passages) > 1 else []
