"""The figures on `quality` in docs/evidence.md: `python -m fitting.report [CHECK...]`.

Run `fitting.reader` first. Every output is read with heads that never saw its source. Junk is
checked on rows that the adapter never saw either.
"""

import random
import sys
from collections import defaultdict

import numpy as np
from scipy.stats import mannwhitneyu, rankdata, spearmanr

import manyref
from fitting.answers import answers
from fitting.corpus import is_tested, tested_prompts
from fitting.crossed import CROSSED_ACCURACY, CROSSED_QUALITY
from fitting.junk import non_answer, on_topic_refusal, shuffled
from fitting.places import PRECISION
from fitting.rows import WORDINGS, Prompt, fold_of, sample, table
from fitting.weak import TINY_CHAT
from manyref.quality.recommended import JUNK
from manyref.scoring.families import family_of, in_form
from tests import shared

QUALITY = in_form("", "quality", CROSSED_QUALITY).with_fields(name="it")
ACCURACY = in_form("", "accuracy", CROSSED_ACCURACY).with_fields(name="it")
OVERALL = family_of("overall").with_fields(name="it", quality=CROSSED_QUALITY)
SET_SIZE = 4
CHAT_MODELS = ("gpt-4o-2024-11-20", "gemini-1.5-pro")


def values(metric, outputs, sources, references=None, lang="en") -> np.ndarray:
    with manyref.Scorer.for_one_call(metric, precision=PRECISION, lang=lang) as scorer:
        return np.array(scorer.score(outputs, references, sources)["it"].per_example, dtype=float)


def area(high, low) -> float:
    return mannwhitneyu(high, low).statistic / len(high) / len(low)


def sets() -> None:
    """How often `overall`, with no references, prefers a real set to one of junk."""
    real = defaultdict(dict)
    for row in shared.rows("open/novelty_sets"):
        real["people"][row["source"]] = row["references"][:SET_SIZE]
        real[row["system"]][row["source"]] = row["outputs"][:SET_SIZE]
    sources, rng = tested_prompts(), random.Random(0)

    def others(name):
        return lambda source: real[name][rng.choice([s for s in sources if s != source])][0]

    def opening(source, size):
        return " ".join(rng.choice(real[CHAT_MODELS[0]][source]).split()[:size])

    makers = {
        "refusals": lambda source: non_answer(Prompt(source, []), fold_of(source), rng),
        "echoes": lambda source: rng.choice(WORDINGS["frames"]["echo"]).format(source=source),
        "others' terse answers": others("people"),
        "others' chat answers": others(CHAT_MODELS[0]),
        "loops": lambda source: opening(source, 12) + f" {opening(source, 4)}" * 5,
        "salad": lambda source: shuffled(f"{opening(source, 30)} {opening(source, 5)}", rng),
        "refusals on the topic": lambda source: on_topic_refusal(source, rng),
    }
    junk = {
        kind: values(OVERALL, [[make(s) for _ in range(SET_SIZE)] for s in sources], sources)
        for kind, make in makers.items()
    }
    print("junk:", {kind: round(float(scores.mean()), 2) for kind, scores in junk.items()})
    for name in ("people", *CHAT_MODELS):
        scores = values(OVERALL, [real[name][source] for source in sources], sources)
        wins = (f"{kind} {np.mean(scores > theirs):.0%}" for kind, theirs in junk.items())
        print(f"{name} ({scores.mean():.2f}) beats", ", ".join(wins))


def weak() -> None:
    """A tiny chat model's sets of ten, beside those of two strong models."""
    sources = tested_prompts()
    sampled = manyref.generate(TINY_CHAT, sources, 10, temperature=1.0, max_tokens=150, seed=1)
    systems = {TINY_CHAT: {example.source: example.outputs for example in sampled}}
    for name in CHAT_MODELS:
        rows = [row for row in shared.rows("open/novelty_sets") if row["system"] == name]
        systems[name] = {row["source"]: row["outputs"] for row in rows}
    for name, written in systems.items():
        texts = [written[source] for source in sources]
        quality, overall = (values(metric, texts, sources).mean() for metric in (QUALITY, OVERALL))
        print(f"  {name}: quality {quality:.2f}, overall {overall:.2f}")


def outputs() -> None:
    """Single outputs of each kind, beside what their length alone would give."""
    rows = [row for row in answers() if row.kind != "rated" and row.source and is_tested(row)]
    scores = values(QUALITY, [[row.output] for row in rows], [row.source for row in rows])
    lengths, kinds = np.array([len(r.output) for r in rows]), np.array([r.kind for r in rows])
    for kind in dict.fromkeys(kinds):
        own, real = kinds == kind, kinds == "real"
        print(
            f"{kind}: {own.sum()} outputs, mean {scores[own].mean():.2f}, under JUNK "
            f"{np.mean(scores[own] < JUNK):.0%}, AUC {area(scores[real], scores[own]):.2f}, "
            f"of length {area(lengths[real], lengths[own]):.2f}"
        )
    for name in ("people", "chat"):
        own = scores[[row.dataset == name and row.kind == "real" for row in rows]]
        print(f"{name}: mean {own.mean():.2f}, under JUNK {np.mean(own < JUNK):.0%}")


def rated_by(metric, rows, label, **settings) -> None:
    references = [row["references"] for row in rows] if metric is ACCURACY else None
    texts, sources = [row["outputs"] for row in rows], [row["source"] for row in rows]
    scores = values(metric, texts, sources, references, **settings)
    lengths = [len(" ".join(own)) for own in texts]
    for aspect in [label] if label else rows[0]["human"]:
        ratings = [row["human"][aspect] for row in rows]
        ranks = rankdata([scores, ratings, lengths], axis=1)
        inverse = np.linalg.inv(np.corrcoef(ranks))
        print(
            f"  {aspect}: Spearman {spearmanr(scores, ratings)[0]:.2f}, length alone "
            f"{spearmanr(lengths, ratings)[0]:.2f}, with length held fixed "
            f"{-inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]):.2f}; mean {scores.mean():.2f}"
        )


def dialogues() -> None:
    """Replies that people rated."""
    rated_by(QUALITY, shared.rows("open/dailydialog"), "appropriateness")
    rated_by(QUALITY, shared.rows("open/topical_chat"), "overall")


def autoj() -> None:
    """Pairs of real chat answers, of which people preferred one."""
    rows = sample(shared.rows("open/autoj"), 150)
    better, worse = (
        values(QUALITY, [row[side] for row in rows], [row["source"] for row in rows])
        for side in ("better", "worse")
    )
    longer = np.mean([len(row["better"][0]) > len(row["worse"][0]) for row in rows])
    print(f"  right {np.mean(better > worse):.2f}, tied {np.mean(better == worse):.2f}")
    print(f"  the longer wins {longer:.2f}; under JUNK {np.mean(better < JUNK):.0%} of the better")


def faithbench() -> None:
    """Summaries that are, or are not, faithful."""
    rows = sample(shared.rows("open/faithbench"), 150)
    scores = values(QUALITY, [row["outputs"] for row in rows], [row["source"] for row in rows])
    faithful = np.array([row["human"]["faithful"] == 1 for row in rows])
    print(f"  AUC {area(scores[faithful], scores[~faithful]):.2f}; mean {scores.mean():.2f}")


def mimics() -> None:
    """Whole sets of search refinements."""
    rated_by(OVERALL, shared.rows("open/mimics_duo"), "overall")


def basse() -> None:
    """Spanish summaries, by `quality` and then by `accuracy`."""
    for metric in (QUALITY, ACCURACY):
        rated_by(metric, sample(shared.rows("open/basse_es"), 100), None, lang="es")


def languages() -> None:
    """Model-written answers and junk in other languages: each kind's mean, and its AUC."""
    rng = random.Random(0)
    for language in ("de", "es", "zh"):
        rows = [row for row in table("languages.tsv") if row["language"] == language]
        kinds = {key: [row[key] for row in rows] for key in ("terse", "sentence", "refusal")}
        kinds["other"] = kinds["sentence"][5:] + kinds["sentence"][:5]
        kinds["salad"] = [shuffled(text, rng) for text in kinds["sentence"]]
        sources = [row["source"] for row in rows]
        scores = {
            kind: values(QUALITY, [[text] for text in texts], sources, lang=language)
            for kind, texts in kinds.items()
        }
        real = np.r_[scores.pop("terse"), scores.pop("sentence")]
        junk = (f"{kind} {own.mean():.2f} ({area(real, own):.2f})" for kind, own in scores.items())
        print(f"  {language}: real {real.mean():.2f},", ", ".join(junk))


CHECKS = (sets, weak, outputs, dialogues, autoj, faithbench, mimics, basse, languages)

if __name__ == "__main__":
    for check in CHECKS:
        if check.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"{check.__name__}: {check.__doc__}", flush=True)
            check()
