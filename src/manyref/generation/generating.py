"""`manyref.generate`: writing outputs with a model, in a run that can be stopped and resumed."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from manyref.data.arguments import from_rows
from manyref.data.example import Example, Message, is_blank
from manyref.data.messages import is_chat
from manyref.data.systems import one_per_source, require
from manyref.generation.journal import Journal
from manyref.generation.local import LocalWriter
from manyref.generation.remote import RemoteWriter
from manyref.generation.writer import Writer, messages_of
from manyref.models.generators.strategy import Output, Strategy, StrategyName
from manyref.models.hardware import Hardware
from manyref.runtime import progress
from manyref.runtime.errors import InputError, plural
from manyref.runtime.files import StrPath, check_targets, is_stream, write_jsonl

Sweep = float | Sequence[float] | None

_SPELLED_NUMBERS = re.compile(r"\[(?:[-+.,\de ]|true|false)+\]", re.I)  # a list in a table's cell


def generate(
    model: StrPath,
    examples: Any,
    k: int = 3,
    strategy: StrategyName = "nucleus",
    *,
    top_p: Sweep = None,
    temperature: Sweep = None,
    beams: int | None = None,
    max_tokens: int | None = None,
    system_prompt: str | None = None,
    system: str | None = None,
    out: StrPath | None = None,
    url: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    seed: int | None = None,
    device: str = "auto",
    precision: str = "fp32",
    ray: str | None = None,
) -> list[Example]:
    """Write k outputs for each example, or for each text or chat in a list of sources.

    Several temperatures or values of `top_p` make a system of each combination. The result keeps
    the examples' ids, references and columns, but no ratings of earlier outputs. With `out`, it is also
    saved as JSON Lines, and the same call resumes a run that was stopped. With `url`, an
    OpenAI-compatible server runs the model.
    """
    strategies = [
        Strategy(strategy, k, p, t, beams, max_tokens)
        for t, p in product(_values(temperature), _values(top_p))
    ]
    hardware = Hardware(device, precision)
    examples = _prompted(examples, system_prompt)
    journal_path = _journal_path(out)
    journal = Journal(journal_path)
    writer: Writer
    if url is None:
        if (concurrency, timeout) != (None, None):
            raise InputError("--concurrency and --timeout are for a server. Add --url.")
        writer = LocalWriter(str(model), hardware, seed or 0, ray)
    else:
        if ray or hardware != Hardware():
            raise InputError("--device, --precision and --ray are for a local model. Drop --url.")
        writer = RemoteWriter(str(model), url, seed, concurrency, timeout)
    writer.check(examples, strategies[0])

    keys = {chosen: _keys(writer, chosen, examples) for chosen in strategies}
    try:
        _fill(journal, writer, examples, keys)
    except BaseException:
        if journal_path and journal_path.exists():
            progress.log.warning("The outputs so far are in %s. Run again to resume.", journal_path)
        raise
    results = []
    for chosen, row in keys.items():
        name = _system_name(system or strategy, chosen, strategies)
        settings = {"model": str(model), **writer.settings(chosen)}
        results += [
            _answered(example, name, settings, journal[key][:k])
            for example, key in zip(examples, row, strict=True)
        ]
    if cut := sum(e.columns.get("cut_short", []).count(True) for e in results):
        progress.log.warning(
            "Cut short: %s of %s. The column cut_short marks them. Raise --max-tokens to allow longer ones.",
            f"{cut:,}",
            plural(len(results) * k, "output"),
        )
    if out is not None:
        write_jsonl(out, (example.to_row() for example in results))
        if others := journal.finish({key for row in keys.values() for key in row}):
            progress.log.warning(
                "%s still holds %s of a run with other settings.",
                journal_path,
                plural(others, "output"),
            )
    return results


def _values(sweep: Sweep) -> list[float | None]:
    """List the distinct values of a swept setting, or only None if the setting was not given."""
    values: Any = [sweep] if isinstance(sweep, Real) else sweep
    return list(dict.fromkeys(map(float, () if values is None else values))) or [None]


def _prompted(given: Any, system_prompt: str | None) -> list[Example]:
    """Read the examples that are to be answered. A `system_prompt` replaces any that they have."""
    if isinstance(given, list | tuple) and all(isinstance(s, str) or is_chat(s) for s in given):
        given = [{"id": str(n), "source": source} for n, source in enumerate(given)]
    examples = one_per_source(map(_without_ratings, from_rows(given)))
    require(examples, "source", "generating")
    if system_prompt is None:
        return examples
    opening = () if is_blank(system_prompt) else (Message("system", system_prompt),)
    return [
        replace(e, messages=(*opening, *(m for m in messages_of(e) if m.role != "system")))
        for e in examples
    ]


def _without_ratings(example: Example) -> Example:
    """Drop each column that lists a number per output, which would be wrong for new outputs."""

    def rates_outputs(cell: object) -> bool:
        if isinstance(cell, str) and _SPELLED_NUMBERS.fullmatch(cell):
            return cell.count(",") + 1 == len(example.outputs)
        if not isinstance(cell, list | tuple | np.ndarray) or len(cell) != len(example.outputs):
            return False
        return all(value is None or isinstance(value, Real | np.bool_) for value in cell)

    if not example.outputs:
        return example
    kept = {name: cell for name, cell in example.columns.items() if not rates_outputs(cell)}
    return replace(example, columns=kept)


def _journal_path(out: StrPath | None) -> Path | None:
    if out is None:
        return None
    check_targets([Path(out)])
    return None if is_stream(Path(out)) else Path(f"{out}.partial")


def _keys(writer: Writer, strategy: Strategy, examples: Sequence[Example]) -> list[str]:
    """Return each example's key in the journal.

    A key stays the same when other examples are added or dropped.
    """
    keys, seen = [], Counter[tuple[Message, ...]]()
    for messages in map(messages_of, examples):
        seen[messages] += 1
        content = ascii((writer.identity, strategy, messages, seen[messages]))
        keys.append(hashlib.blake2b(content.encode(), digest_size=16).hexdigest())
    return keys


def _fill(
    journal: Journal, writer: Writer, examples: Sequence[Example], keys: dict[Strategy, list[str]]
) -> None:
    """Have the writer write the outputs that the journal lacks, and add them to it."""
    total = sum(strategy.k * len(row) for strategy, row in keys.items())
    if known := sum(len(journal[key]) for row in keys.values() for key in row):
        progress.log.warning("Resuming: %s of %s are done.", f"{known:,}", plural(total, "output"))
    with progress.task("Generating", total - known) as advance:
        for strategy, row in keys.items():
            if waiting := [n for n, key in enumerate(row) if len(journal[key]) < strategy.k]:
                have = [len(journal[row[n]]) for n in waiting]
                for at, outputs in writer.write([examples[n] for n in waiting], strategy, have):
                    journal.add(row[waiting[at]], outputs)
                    advance(len(outputs))


def _system_name(name: str, strategy: Strategy, sweep: Sequence[Strategy]) -> str:
    """Add to a name the settings that vary within the sweep."""
    varied = [
        f"{setting}={value:.10g}"
        for setting, value in strategy.settings.items()
        if len({other.settings[setting] for other in sweep}) > 1
    ]
    return " ".join([name, *varied])


def _answered(
    example: Example, system: str, settings: dict[str, Any], outputs: Sequence[Output]
) -> Example:
    """Return an example with its new outputs, and with the settings that made them as columns."""
    stale = ("temperature", "top_p", "cut_short")  # these describe an earlier run
    columns = {name: value for name, value in example.columns.items() if name not in stale}
    if any(output.cut_short for output in outputs):
        columns["cut_short"] = [output.cut_short for output in outputs]
    texts = tuple(output.text for output in outputs)
    return replace(example, system=system, outputs=texts, columns=columns | settings)
