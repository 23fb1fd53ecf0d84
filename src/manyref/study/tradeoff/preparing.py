"""`manyref study prepare`: from pools of outputs to groups of options."""

import hashlib
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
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
from manyref.stats.types import Floats
from manyref.study.folder import Kind, check_target, write_study
from manyref.study.groups import Option, OptionGroup
from manyref.study.tradeoff.geometry import bands, signed_distances, thinned, trading_off
from manyref.study.tradeoff.outlook import outlook
from manyref.study.tradeoff.preview import PREVIEWED, Layout, preview_page
from manyref.study.wording import default_wording, read_wording
from manyref.study.workload import Plan

_COINCIDE = 1e-3  # the distance under which two references are one point
_TEXTS_PER_PASS = 5000


@dataclass(frozen=True)
class Design:
    """How groups are made. `pair` counts references from 1."""

    pair: tuple[int, int] = (1, 2)
    fixed: int = 1
    tolerance: float = 0.025
    close: float = 0.9
    filtered: bool = True

    def __post_init__(self) -> None:
        if min(self.pair) < 1 or self.pair[0] == self.pair[1]:
            raise InputError("--pair takes two different reference numbers, from 1.")
        if self.fixed not in (1, 2) or not self.tolerance > 0 or not -1 <= self.close <= 1:
            raise InputError("--fixed is 1 or 2, --tolerance is above 0, and --close is a cosine.")


@dataclass
class Preparation:
    """The groups, how many items each step removed, and why rows were skipped."""

    groups: list[OptionGroup] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    skipped: list[str] = field(default_factory=list)
    plan: Plan = field(default_factory=Plan)


def prepare(
    examples: Any,
    out: StrPath,
    model: str | None = None,
    design: Design | None = None,
    **settings: Unpack[Settings],
) -> Preparation:
    """Write groups.jsonl and preview.html. Ratings, wording and the secret are never replaced."""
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

    result, layouts = Preparation(), {}
    with progress.task("Preparing", len(examples)) as advance:
        step = max(1, _TEXTS_PER_PASS * len(examples) // sum(len(e.outputs) for e in examples))
        for start in range(0, len(examples), step):
            part = examples[start : start + step]
            texts = Texts(
                list(
                    {t: None for e in part for t in (*e.outputs, *e.references) if not is_blank(t)}
                )
            )
            vectors = (
                dict(zip(texts, encoder.embed(texts, np.arange(len(texts))), strict=True))
                if texts
                else {}
            )
            for number, example in enumerate(part, start + 1):
                name = example.id or str(number)
                if layout := _add_groups(result, example, name, vectors, design):
                    layouts[name] = layout
            advance(len(part))
    result.counts["groups made"] = len(result.groups)
    if design.filtered and result.groups:
        _filter(result)
    result.counts["groups kept"] = len(result.groups)
    if not result.groups:
        steps = "; ".join(
            [*(f"{step}: {count:,}" for step, count in result.counts.items()), *result.skipped[:3]]
        )
        raise InputError(
            f"no group is left ({steps}). Give more outputs, a larger --tolerance, or --no-filter."
        )

    record = {"encoder": encoder.settings(), **asdict(design), "counts": result.counts}
    write_study(folder, Kind.TRADEOFF, record, result.groups, default_wording(Kind.TRADEOFF))
    result.plan = outlook(result.groups, read_wording(folder))
    shown = list(dict.fromkeys(group.example for group in result.groups))[:PREVIEWED]
    drawn = {name: layouts[name] for name in shown}
    page = preview_page(drawn, result.groups, result.counts, result.skipped, result.plan)
    write_text(folder / "preview.html", page)
    return result


def _add_groups(
    result: Preparation, example: Example, name: str, vectors: dict[str, Floats], design: Design
) -> Layout | None:
    if len(example.references) < max(design.pair):
        result.skipped.append(f"{example.label}: it has no reference {max(design.pair)}")
        return None
    pair = [example.references[n - 1] for n in design.pair]
    anchors = np.array([vectors[text] for text in pair])
    if (gap := float(np.linalg.norm(anchors[0] - anchors[1]))) < _COINCIDE:
        result.skipped.append(
            f"{example.label}: its two references coincide, so no plane lies between them"
        )
        return None

    pool = sorted(
        {_plain(t): t for t in sorted(example.outputs, reverse=True) if not is_blank(t)}.values()
    )
    points = np.array([vectors[text] for text in pool]).reshape(len(pool), anchors.shape[1])
    cosines = points @ anchors.T
    fixed: list[str] = []
    for side in range(design.fixed):
        near = [
            n
            for n in np.argsort(-cosines[:, side])
            if cosines[n, side] >= design.close and pool[n] not in fixed
        ]
        fixed.append(pool[near[0]] if near else pair[side])
    accuracy = cosines.max(axis=1)
    diversity = 1 - (points @ np.array([vectors[text] for text in fixed]).T).max(axis=1)
    distances = signed_distances(points, *anchors)
    free = np.flatnonzero([_plain(text) not in set(map(_plain, fixed)) for text in pool])
    result.counts.update(
        {
            "outputs": len(example.outputs),
            "removed as blank or duplicate": len(example.outputs) - len(pool),
            "removed as the fixed output": len(pool) - len(free),
        }
    )

    others = [text for n, text in enumerate(example.references, 1) if n not in design.pair]
    for band in (free[members] for members in bands(distances[free], design.tolerance)):
        chain = band[trading_off(accuracy[band], diversity[band])]
        chain = chain if len(chain) > 1 else chain[:0]  # one output alone trades nothing
        chosen = thinned(chain)
        result.counts["removed as outside a trade-off"] += len(band) - len(chain)
        result.counts["removed to leave six options per group"] += len(chain) - len(chosen)
        if len(chosen):
            options = [
                Option(pool[n], float(accuracy[n]), float(diversity[n]), float(distances[n]))
                for n in chosen
            ]
            content = ascii((example.source, pair, fixed, [option.text for option in options]))
            result.groups.append(
                OptionGroup(
                    f"{name}-{hashlib.sha256(content.encode()).hexdigest()[:10]}",
                    name,
                    example.source,
                    pair + others,
                    fixed[0] if len(fixed) == 1 else fixed,
                    float(distances[chosen].min() + distances[chosen].max()) / 2,
                    options,
                )
            )

    def place(rows: Floats) -> Floats:
        """The signed distance, and the distance from the line through the references."""
        along = signed_distances(rows, *anchors)
        return np.column_stack(
            [along, np.sqrt((((rows - anchors.mean(0)) ** 2).sum(1) - along**2).clip(0))]
        )

    texts = [*pool, *fixed]
    return Layout(
        gap / 2,
        design.tolerance,
        dict(zip(texts, place(np.array([vectors[t] for t in texts])).tolist(), strict=True)),
    )


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _filter(result: Preparation) -> None:
    """Keep the groups with a BLEU above the mean of all groups, and a Self-BLEU below it."""
    options = [[option.text for option in group.options] for group in result.groups]
    scores = score(
        options, [group.references for group in result.groups], metrics=["bleu", "self-bleu"]
    )
    bleu, self_bleu = (np.array(entry.per_example) for entry in scores.values())
    accurate, diverse = bleu > bleu.mean(), self_bleu < self_bleu.mean()
    result.counts["groups removed by BLEU"] = int((~accurate).sum())
    result.counts["groups removed by Self-BLEU"] = int((accurate & ~diverse).sum())
    result.groups = [result.groups[n] for n in np.flatnonzero(accurate & diverse)]
