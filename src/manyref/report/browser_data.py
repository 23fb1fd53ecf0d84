"""The examples inside a report: compressed blocks that the page opens only as it needs them."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from manyref.data.example import Example, is_blank
from manyref.runtime.parallel import run_jobs
from manyref.scoring.explaining import explanations
from manyref.similarity.base import Texts
from manyref.similarity.chrf import Chrf
from manyref.similarity.explainable import Explainable
from manyref.tradeoff.results import Comparison

_BLOCK_OUTPUTS = 2000
_COLOURED_CHARACTERS = 100_000  # colours run the model again, so only the first examples get them


def browser_data(comparison: Comparison) -> dict[str, Any]:
    """What report.js reads."""
    rows = list(zip(*(system.rows for system in comparison.systems), strict=True))
    size = max(1, round(_BLOCK_OUTPUTS / sum(system.outputs for system in comparison.systems)))
    colours = _token_colours(comparison, rows)
    metrics = [
        m for m in comparison.metrics if comparison.systems[0][m].summary.per_example is not None
    ]
    jobs = (
        lambda at=at: _block(rows[at : at + size], colours[at : at + size], at)
        for at in range(0, len(rows), size)
    )
    return {
        "systems": [system.name for system in comparison.systems],
        "metrics": metrics,
        "count": len(rows),
        "blockSize": size,
        "coloured": len(colours),
        "values": [
            _packed(
                np.array(
                    [s[m].summary.per_example for s in comparison.systems], dtype="<f4"
                ).tobytes()
            )
            for m in metrics
        ],
        "blocks": list(run_jobs(jobs, heavy=False)),
    }


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 4, mtime=0)).decode()


def _block(
    rows: Sequence[Sequence[Example]], colours: list[dict[tuple[int, str], Any]], start: int
) -> str:
    """An example is [id, source, references, a list a system of [text, count, closest, tokens]]."""
    closest = iter(_closest_references(rows))
    examples = []
    for n, row in enumerate(rows):
        references = {text: None for example in row for text in example.references}
        place = {text: k for k, text in enumerate(references)}
        tokens = colours[n] if n < len(colours) else {}
        systems = [
            [
                [text, count, place.get(next(closest)), tokens.get((k, text))]
                for text, count in Counter(e.outputs).items()
            ]
            for k, e in enumerate(row)
        ]
        examples.append([row[0].id or str(start + n + 1), row[0].source, list(references), systems])
    return _packed(json.dumps(examples, ensure_ascii=False, separators=(",", ":")).encode())


def _closest_references(rows: Sequence[Sequence[Example]]) -> list[str]:
    """For each distinct output of each example in turn, its best reference by chrF, or ""."""
    ids: dict[str, int] = {}
    choices = [
        (ids.setdefault(output, len(ids)), [] if is_blank(output) else references)
        for row in rows
        for example in row
        for references in [
            [ids.setdefault(text, len(ids)) for text in dict.fromkeys(example.references)]
        ]
        for output in dict.fromkeys(example.outputs)
    ]
    pairs = np.array([(a, b) for a, others in choices for b in others], dtype=np.int64).reshape(
        -1, 2
    )
    texts = Texts(list(ids))
    scores = iter(Chrf().pairs(texts, *pairs.T.copy()).tolist() if len(pairs) else ())
    return [
        texts[max((next(scores), b) for b in others)[1]] if others else "" for _, others in choices
    ]


def _token_colours(
    comparison: Comparison, rows: Sequence[Sequence[Example]]
) -> list[dict[tuple[int, str], Any]]:
    """For the first examples, each (system, output)'s tokens under the run's BARTScore, if any."""
    for metric in comparison.measured:
        for similarity in metric.all_parts:
            if isinstance(similarity, Explainable) and metric.needs and not similarity.is_ensemble:
                of_source = "source" in metric.needs
                sizes = [
                    sum(len(t) for e in r for t in e.outputs) + of_source * len(r[0].source or "")
                    for r in rows
                ]
                first = rows[: int(np.searchsorted(np.cumsum(sizes), _COLOURED_CHARACTERS))]
                found = iter(explanations(similarity, [e for row in first for e in row], of_source))
                return [
                    {
                        (k, output): [
                            parts[0].direction,
                            [[t.text, round(t.log_prob, 2)] for t in parts[0].tokens],
                        ]
                        for k, example in enumerate(row)
                        for output, parts in zip(example.outputs, next(found), strict=True)
                        if parts
                    }
                    for row in first
                ]
    return []
