"""A judge decides which answers are the same."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, filterfalse
from typing import NamedTuple

import numpy as np

from manyref.alikeness.base import Sameness
from manyref.chunks.chunk import NO_TEXT, Group
from manyref.data.example import Example, is_blank
from manyref.judging.judge import Judge
from manyref.judging.questions import Question, sameness_question
from manyref.runtime.errors import InputError
from manyref.similarity.base import Run, Texts
from manyref.stats.types import Ints

MAX_ANSWERS = 100  # distinct ones in a set; if all differ, that is 4,950 calls
_SAME = 0.5  # a local judge's chance of yes must be above this

Classes = dict[int, int]  # by an answer's id, that of the first member of its class


class Answers(NamedTuple):
    """One set's distinct answers and their source, as ids in the chunk's texts."""

    ids: tuple[int, ...]
    source: int


@dataclass(kw_only=True, eq=False)
class JudgedSameness(Sameness):
    """Greedy classes: an answer joins the first class whose first member the judge finds the same."""

    judge: Judge

    def check(self, examples: Sequence[Example]) -> None:
        """Refuse a set whose pairs would be too many to pay for."""
        for example in examples:
            if (count := len(set(example.outputs))) > MAX_ANSWERS:
                raise InputError(
                    f"{example.label} has {count:,} different outputs, and a judge compares at "
                    f"most {MAX_ANSWERS}. Give fewer, or use modes without model=."
                )

    def announce(self, run: Run) -> None:
        """Tell the user the most calls that the run can make, which is when all answers differ."""
        questions = (
            sameness_question(one, other, example.source)
            for examples in run.systems
            for example in examples
            for one, other in combinations(filterfalse(is_blank, set(example.outputs)), 2)
        )
        self.judge.expect("modes", questions)

    def prefetch(self, groups: Sequence[Group], texts: Texts) -> None:
        """Do nothing, so that the judge is not asked about junk. `decide` batches its own calls."""

    def partition(self, texts: Texts, ids: Ints, source: int) -> Ints | None:
        """Label each answer with the id of the first member of its class."""
        answers = Answers(tuple(ids.tolist()), source)
        classes = self.decide(texts, [answers])[answers]
        return None if classes is None else np.array([classes[n] for n in answers.ids])

    def decide(self, texts: Texts, sets: Sequence[Answers]) -> dict[Answers, Classes | None]:
        """Return the classes of these sets and of the chunk's earlier ones, or None if a call failed.

        Each round starts one class in every set, so that many calls can be under way at once.
        """
        decided: dict[Answers, Classes | None] = texts.shared((self, "classes"), dict)
        waiting = {new: _typical_first(texts, new.ids) for new in sets if new not in decided}
        found: dict[Answers, Classes] = {answers: {} for answers in waiting}
        failed: set[Answers] = set()
        while waiting:
            pairs = []
            for answers, (first, *others) in waiting.items():
                found[answers][first] = first
                pairs += [(answers, first, other) for other in others]
            verdicts = self.judge.ask([_question(texts, *pair) for pair in pairs])
            left: dict[Answers, list[int]] = {}
            for (answers, first, other), verdict in zip(pairs, verdicts.tolist(), strict=True):
                if math.isnan(verdict):
                    failed.add(answers)
                elif verdict > _SAME:
                    found[answers][other] = first
                else:
                    left.setdefault(answers, []).append(other)
            waiting = {answers: ids for answers, ids in left.items() if answers not in failed}
        decided.update(found)
        decided.update(dict.fromkeys(failed))
        return decided


def _question(texts: Texts, answers: Answers, first: int, other: int) -> Question:
    source = None if answers.source == NO_TEXT else texts[answers.source]
    return sameness_question(texts[first], texts[other], source)


def _typical_first(texts: Texts, ids: Sequence[int]) -> list[int]:
    """Put first the answers that share most words with the others.

    The largest class then tends to form first, which saves calls.
    """
    words = {n: set(re.findall(r"\w+", texts[n].lower())) for n in ids}
    counts = Counter(word for own in words.values() for word in own)
    typical = {n: sum(counts[word] for word in own) / max(len(own), 1) for n, own in words.items()}
    return sorted(ids, key=lambda n: (-typical[n], texts[n]))
