"""Packing the examples into a report, as compressed blocks that the page opens when it needs them.

A block has `texts` and `numbers`. `texts` is a JSON list of examples, each of which is [id,
contexts, sets, colours]. A context is [source, references, system message], and systems that were
given the same one share it. There is one set per system, which is [its context's number, outputs].

`numbers` is an array of 32-bit floats, (1 + metrics, outputs). Its first row has the label of each
output's answer, and each further row the scores of one metric. The outputs are in order of their
examples, and then of their systems.
"""

import base64
import functools
import gzip
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from manyref.data.example import Example
from manyref.data.table import Table
from manyref.report.ordering import first_runs, main_first, main_metrics, ranked, short_names
from manyref.report.page.collapse import Collapse
from manyref.report.page.colours import token_colours
from manyref.runtime.parallel import run_jobs
from manyref.stats.types import Floats
from manyref.text.arrays import offsets_of
from manyref.tradeoff.results import Comparison, System

Rows = Sequence[Sequence[Example]]  # for each example, each system's

_BLOCK_OUTPUTS = 2000


def browser_data(comparison: Comparison, collapse: Collapse) -> dict[str, Any]:
    """Gather the data that the page's scripts read. A system that was run several times shows its first run."""
    systems = first_runs(comparison)
    rows = _by_example(systems)
    size = max(1, round(_BLOCK_OUTPUTS / sum(system.outputs for system in systems)))
    colours = token_colours(comparison.measured, rows)
    names, main = short_names(comparison), main_metrics(comparison)
    ordered = main_first(comparison)
    by_example = [name for name in ordered if systems[0][name].summary.per_example is not None]
    scoring = {metric.name for metric in comparison.measured if metric.per_output == "scores"}
    by_output = [name for name in ordered if name in scoring]
    starts = offsets_of([sum(len(example.outputs) for example in row) for row in rows])
    no_labels = np.full(starts[-1], np.nan)
    labels = _per_output(systems, collapse.metric) if collapse.metric else no_labels
    per_output = [labels, *(_per_output(systems, name) for name in by_output)]

    def block(part: slice) -> dict[str, str]:
        own = rows[part]
        outputs = slice(starts[part.start], starts[part.start + len(own)])
        numbers = _floats([values[outputs] for values in per_output])
        return {"texts": _texts(own, colours[part], part.start), "numbers": numbers}

    jobs = (functools.partial(block, slice(at, at + size)) for at in range(0, len(rows), size))
    return {
        "systems": [system.name for system in systems],
        "ranking": [comparison.systems.index(system) for system in ranked(comparison)],
        "count": len(rows),
        "metrics": [
            {
                "name": names[name],
                "isMain": name in main and name != collapse.metric,
                "isLabelling": name == collapse.metric,
                "values": _floats([system[name].summary.per_example for system in systems]),
            }
            for name in by_example
        ],
        "outputMetrics": [names[name] for name in by_output],
        "collapsed": packed(collapse.collapsed.tobytes()),
        "junk": packed(collapse.with_junk.tobytes()),
        "coloured": len(colours),
        "blockSize": size,
        "blocks": list(run_jobs(jobs, heavy=False)),
    }


def _by_example(systems: Sequence[System]) -> Rows:
    """List every system's row for each example. They are read in that order, which is usually the file's."""
    table = Table.stacked([Table.holding(system.rows) for system in systems])
    examples = list(table.take(np.arange(len(table)).reshape(len(systems), -1).T.ravel()))
    return [examples[at : at + len(systems)] for at in range(0, len(examples), len(systems))]


def packed(content: bytes) -> str:
    """Compress bytes with gzip and spell them in base 64, so that a page can hold them."""
    return base64.b64encode(gzip.compress(content, 4, mtime=0)).decode()


def _floats(rows: Sequence[Any]) -> str:
    return packed(np.array(rows, dtype="<f4").tobytes())


def _texts(rows: Rows, colours: list[list[Any]], start: int) -> str:
    examples = []
    for n, row in enumerate(rows):
        contexts: dict[tuple[Any, ...], int] = {}
        sets = [(contexts.setdefault(_context(e), len(contexts)), e.outputs) for e in row]
        coloured = colours[n] if n < len(colours) else None
        examples.append([row[0].id or str(start + n + 1), list(contexts), sets, coloured])
    return packed(json.dumps(examples, ensure_ascii=False, separators=(",", ":")).encode())


def _context(example: Example) -> tuple[str | None, tuple[str, ...], str | None]:
    told = [message.content for message in example.messages or () if message.role == "system"]
    return example.source, example.references, "\n".join(told) or None


def _per_output(systems: Sequence[System], metric: str) -> Floats:
    """Return a metric's value for every output, (outputs,), in order of examples and then of systems."""
    found = [outputs.load() for system in systems if (outputs := system[metric].outputs)]
    examples = [np.arange(len(offsets) - 1).repeat(np.diff(offsets)) for _, offsets in found]
    values = np.concatenate([values for values, _ in found])
    return values[np.concatenate(examples).argsort(kind="stable")]
