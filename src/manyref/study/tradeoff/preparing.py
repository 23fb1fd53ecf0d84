"""`manyref study prepare`: from pools of outputs to groups of options."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from manyref.data.arguments import from_rows
from manyref.data.example import Example, is_blank
from manyref.data.systems import merge, require
from manyref.data.thinking import without_thinking
from manyref.runtime import progress
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath, write_text
from manyref.scoring.scorer import score
from manyref.scoring.settings import Settings, start_run
from manyref.similarity.base import Texts
from manyref.similarity.sbert import SentenceBert
from manyref.study.folder import Kind, check_target, write_study
from manyref.study.groups import OptionGroup
from manyref.study.tradeoff.outlook import outlook
from manyref.study.tradeoff.pools import Design, Pool, Vectors, why_unfit
from manyref.study.tradeoff.preview import preview_page
from manyref.study.wording import default_wording, read_wording
from manyref.study.workload import Plan

_TEXTS_PER_PASS = 5000  # bounds the memory that embeddings take


def prepare(
    examples: Any,
    out: StrPath,
    model: str | None = None,
    design: Design | None = None,
    **settings: Unpack[Settings],
) -> tuple[Counter[str], Plan]:
    """Make a trade-off study in `out`.

    Return how many outputs and groups each step removed, and the plan.

    An existing study's ratings, wording and secret are never replaced.
    """
    design, folder = design or Design(), Path(out)
    # The answers of every system and run for one source are one pool.
    answers, _ = without_thinking(from_rows(examples))
    examples = merge(replace(example, system="pool", repeat=None) for example in answers)
    require(examples, "outputs", "a study")
    check_target(folder, Kind.TRADEOFF)
    if all(len(example.references) < max(design.pair) for example in examples):
        raise InputError(
            f"no example has {max(design.pair)} references, and this study needs a pair. "
            "`manyref study compare` needs none."
        )
    encoder = SentenceBert(model=model)
    encoder.prepare(start_run([examples], **settings))

    groups: list[OptionGroup] = []
    counts, skipped, layouts = Counter[str](), [], {}
    for number, (example, vectors) in enumerate(_embedded(examples, encoder), 1):
        if reason := why_unfit(example, vectors, design):
            skipped.append(f"{example.label}: {reason}")
            continue
        name = example.id or str(number)
        pool = Pool(example, name, vectors, design)
        groups += pool.groups(counts)
        layouts[name] = pool.layout()
    counts["groups made"] = len(groups)
    if design.filtered and groups:
        groups = _filtered(groups, counts)
    counts["groups kept"] = len(groups)
    if not groups:
        steps = "; ".join([*(f"{step}: {count:,}" for step, count in counts.items()), *skipped[:3]])
        raise InputError(
            f"no group is left ({steps}). Give more outputs, a larger --tolerance, or --no-filter."
        )

    record = {"encoder": encoder.settings(), **asdict(design), "counts": counts}
    write_study(folder, Kind.TRADEOFF, record, groups, default_wording(Kind.TRADEOFF))
    plan = replace(outlook(groups, read_wording(folder)), notes=skipped)
    write_text(folder / "preview.html", preview_page(groups, layouts, counts, plan))
    return counts, plan


def _embedded(examples: list[Example], encoder: SentenceBert) -> Iterator[tuple[Example, Vectors]]:
    """Yield each example with the embeddings of its texts. Neighbouring examples are encoded together."""
    step = max(1, _TEXTS_PER_PASS * len(examples) // sum(len(e.outputs) for e in examples))
    with progress.task("Preparing", len(examples)) as advance:
        for start in range(0, len(examples), step):
            part = examples[start : start + step]
            every = dict.fromkeys(text for e in part for text in (*e.outputs, *e.references))
            texts = Texts([text for text in every if not is_blank(text)])
            embeddings = encoder.embed(texts, np.arange(len(texts))) if texts else ()
            vectors = dict(zip(texts, embeddings, strict=True))
            yield from ((example, vectors) for example in part)
            advance(len(part))


def _filtered(groups: list[OptionGroup], counts: Counter[str]) -> list[OptionGroup]:
    """Keep the groups with a BLEU above the mean of all groups, and a Self-BLEU below it."""
    options = [[option.text for option in group.options] for group in groups]
    scores = score(options, [group.references for group in groups], metrics=["bleu", "self-bleu"])
    bleu, self_bleu = (np.array(entry.per_example) for entry in scores.values())
    accurate, diverse = bleu > bleu.mean(), self_bleu < self_bleu.mean()
    counts["groups removed by BLEU"] = int((~accurate).sum())
    counts["groups removed by Self-BLEU"] = int((accurate & ~diverse).sum())
    return list(compress(groups, accurate & diverse))
