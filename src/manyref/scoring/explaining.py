"""`manyref.explain`: which tokens of an output a likelihood metric found improbable."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Unpack

from manyref.data.arguments import from_lists
from manyref.data.example import Example, is_blank
from manyref.metrics.base import Metric
from manyref.metrics.qualities import closeness_of
from manyref.runtime.errors import InputError
from manyref.scoring.scorer import Scorer
from manyref.scoring.settings import Settings
from manyref.similarity.explainable import Explainable, Token


class Explanation(NamedTuple):
    """The tokens of `target`, scored given the text `given`."""

    direction: str
    given: str
    target: str
    tokens: list[Token]

    @property
    def score(self) -> float:
        """The weighted mean log-probability."""
        return sum(token.log_prob * token.weight for token in self.tokens)


def explain(
    output: str,
    references: Any = None,
    source: str | None = None,
    metric: str | None = None,
    **settings: Unpack[Settings],
) -> list[Explanation]:
    """Score each token of an output, against the source or the best reference.

    The result has one entry per direction. The metric is a form of bartscore or prism. By default
    it is bartscore, with direction=faithfulness when there are no references.
    """
    (example,) = from_lists([[output]], None if references is None else [references], [source])
    return explain_examples([example], metric, **settings)[0][0]


def explain_examples(
    examples: Sequence[Example], metric: str | None = None, **settings: Unpack[Settings]
) -> list[list[list[Explanation]]]:
    """Explain each output of each example, as `explain` does. A blank output gets an empty list."""
    default = "bartscore" if examples[0].references else "bartscore:direction=faithfulness"
    with Scorer.for_one_call(metric or default, **settings) as scorer:
        _explained(scorer.check([examples])[0])  # before any download
        run, (prepared,) = scorer.start([examples])
        return explanations(_explained(prepared), run.systems[0], "source" in prepared.needs)


def _explained(metric: Metric) -> Explainable:
    closeness = closeness_of(metric)
    if closeness is None or not isinstance(closeness.similarity, Explainable):
        raise InputError(f"{metric.name} has no per-token scores. Use bartscore or prism.")
    return closeness.similarity


def explanations(
    similarity: Explainable, examples: Sequence[Example], of_source: bool
) -> list[list[list[Explanation]]]:
    """Explain each output of each example, with a similarity that is already prepared."""
    ways = similarity.directions

    def candidates(example: Example, output: str) -> list[list[tuple[str, str]]]:
        """For each text that the output is compared with, a (given, target) pair per direction."""
        if is_blank(output):
            return []
        others = [example.source or ""] if of_source else example.references
        return [[(output, o) if way == "recall" else (o, output) for way in ways] for o in others]

    every = (own for e in examples for output in e.outputs for own in candidates(e, output))
    distinct = list(dict.fromkeys(chain.from_iterable(every)))
    tokens = dict(zip(distinct, similarity.explain(distinct), strict=True))

    def best(example: Example, output: str) -> list[Explanation]:
        found = [
            [Explanation(way, *pair, tokens[pair]) for way, pair in zip(ways, pairs, strict=True)]
            for pairs in candidates(example, output)
        ]
        return max(found, key=lambda parts: sum(part.score for part in parts), default=[])

    return [[best(example, output) for output in example.outputs] for example in examples]
