"""Model-free work on inputs of other shapes than sets of English sentences, each beside its peer."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU, CHRF
from scipy import stats

import manyref
from benchmarks.harness import race, report, scored, sets, timed
from benchmarks.lexical import fastchrf, looped, rouge_score, sacrebleu_pair
from tests import oracles, shared


def documents():
    """Articles of about 400 words, and chains of ten."""
    articles = list(dict.fromkeys(row["source"] for row in shared.rows("judged/qags_xsum")))
    articles = [" ".join(text.encode("ascii", "ignore").decode().split()) for text in articles]
    rows = [
        {"outputs": articles[n : n + 2], "references": articles[n + 2 : n + 3]}
        for n in range(0, 60, 3)
    ]
    yield race(
        "bleu, self-bleu, articles / sacrebleu",
        scored("bleu", "self-bleu"),
        looped(sacrebleu_pair),
        rows,
        2,
        1e-6,
    )
    yield race(
        "chrf, self-chrf, articles / fastchrf", scored("chrf", "self-chrf"), fastchrf, rows, 2, 1e-6
    )
    peer = looped(lambda: oracles.nltk_meteor, with_self=False)
    yield race("meteor, articles / NLTK", scored("meteor:tokenize=space"), peer, rows, 2, 1e-6)
    chains = [" ".join(articles[n : n + 10]) for n in range(60, 120, 10)]
    long = [
        {"outputs": [a], "references": [b]} for a, b in zip(chains[::2], chains[1::2], strict=True)
    ]
    ours = scored("rougeL", "rougeLsum:sentences=newline")
    yield race(
        "rougeL and Lsum, 4,000 words / rouge-score",
        ours,
        rouge_score(["rougeL", "rougeLsum"], False),
        long[:1],
        2,
        1e-6,
        1,
        sets(3, 2),
    )


def scripts():
    for language in ("gu", "kk"):
        texts = list(dict.fromkeys(r["source"] for r in shared.rows(f"judged/wmt19_{language}-en")))
        texts = [example.source for example in (manyref.Example(source=text) for text in texts)]
        rows = [
            {"outputs": texts[n : n + 3], "references": texts[n + 3 : n + 5]}
            for n in range(0, len(texts) - 5, 5)
        ]
        ours = scored("bleu:tokenize=13a", "self-bleu:tokenize=13a")
        yield race(
            f"bleu, self-bleu, {language} / sacrebleu", ours, looped(sacrebleu_pair), rows, 2, 1e-6
        )
        yield race(
            f"chrf, self-chrf, {language} / fastchrf",
            scored("chrf", "self-chrf"),
            fastchrf,
            rows,
            2,
            1e-6,
        )
    rng = random.Random(0)  # Han characters, as frequent as in Zipf's law
    han, weights = [chr(0x4E00 + n) for n in range(3000)], [1 / (n + 1) for n in range(3000)]
    rows = [
        {
            key: ["".join(rng.choices(han, weights, k=30)) + "。" for _ in range(3)]
            for key in ("outputs", "references")
        }
        for _ in range(300)
    ]

    def chinese():
        bleu = BLEU(tokenize="zh", effective_order=True)
        return lambda output, reference: bleu.sentence_score(output, [reference]).score

    yield race(
        "bleu, self-bleu, Han characters / sacrebleu",
        scored("bleu", "self-bleu"),
        looped(chinese),
        rows,
        2,
        1e-6,
    )


def singles(count):
    rows = (row["references"] for row in shared.rows("commongen/train"))
    return [{"outputs": texts[:1], "references": texts[1:2]} for texts in rows if len(texts) > 1][
        :count
    ]


def corpus(make):
    def run(rows):
        references = [[row["references"][0] for row in rows]]
        return make().corpus_score([row["outputs"][0] for row in rows], references).score

    return run


def counts():
    rows = singles(12_000)
    yield race(
        "bleu, one output per example / sacrebleu",
        scored("bleu"),
        looped(sacrebleu_pair, False),
        rows,
        2,
        1e-6,
    )

    def pooled(name):
        return lambda rows: (
            manyref.score(
                *([r[key] for r in rows] for key in ("outputs", "references")), metrics=name
            )[name].value
        )

    yield race(
        "corpus-bleu / sacrebleu",
        pooled("corpus-bleu"),
        corpus(lambda: BLEU(force=True)),
        rows,
        2,
        1e-6,
    )
    yield race("corpus-chrf / sacrebleu", pooled("corpus-chrf"), corpus(CHRF), rows, 2, 1e-6)
    ours = scored("chrf", "self-chrf")
    yield race(
        "chrf, self-chrf, 2,000 outputs / fastchrf",
        ours,
        fastchrf,
        sets(2000, 1),
        2,
        1e-6,
        1,
        sets(3, 2),
    )

    def compared(examples):
        rows = [
            {"id": n, "system": s, "outputs": outputs[s], "references": references}
            for n, (outputs, references) in enumerate(examples)
            for s in range(300)
        ]
        return [s["corpus-bleu"].value for s in manyref.compare(rows, "corpus-bleu").systems]

    def each_system(examples):
        bleu = BLEU(force=True, references=[[references[0] for _, references in examples]])
        return [
            bleu.corpus_score([outputs[s] for outputs, _ in examples], None).score
            for s in range(300)
        ]

    texts = [text for row in shared.rows("commongen/train") for text in row["references"]]
    examples = [(texts[n + 1 : n + 301], texts[n : n + 1]) for n in range(0, 301 * 202, 301)]
    yield race(
        "300 systems, with intervals / sacrebleu, without",
        compared,
        each_system,
        examples,
        1,
        1e-6,
        1,
    )


def many_references():
    """The references' row scores each against all the others, so its cost grows fastest."""
    metrics, milliseconds = ["bleu", "rougeL", "self-bleu", "distinct-2"], []
    for size in (100, 1000):
        rows = [{"outputs": r["references"], "references": r["outputs"]} for r in sets(size, 60)]
        manyref.compare(rows[:2], metrics)
        milliseconds.append(1000 * timed(manyref.compare, rows, metrics)[0] / len(rows))
    few, many = milliseconds
    figures = f"{many / few:7.1f}x (at most 30x): {few:.2f} ms to {many:.1f} ms per example"
    yield report("the default n-gram metrics, 100 to 1,000 references", figures, many < 30 * few)


def loops():
    def each(name):
        return lambda rows: [
            [
                manyref.score([r["outputs"]], [r["references"]], metrics=name)[name].value
                for r in rows
            ]
        ]

    def rouge_pair():
        scorer = RougeScorer(["rougeL"])
        return lambda output, reference: scorer.score(reference, output)["rougeL"].fmeasure

    for shape, rows in (("pair", singles(3000)), ("set of 3 x 3", sets(3, 695))):
        rows = [row for row in rows if "".join(row["outputs"] + row["references"]).isascii()]
        for name, peer, make in (
            ("bleu", "sacrebleu", sacrebleu_pair),
            ("rougeL", "rouge-score", rouge_pair),
        ):
            yield race(
                f"{name}, a call for each {shape} / {peer}",
                each(name),
                looped(make, False),
                rows,
                1,
                1e-6,
            )


def command_line(folder):
    def write(rows):
        for key in ("outputs", "references"):
            (folder / key).write_text("".join(row[key][0] + "\n" for row in rows), encoding="utf-8")

    def command(*arguments):
        return lambda rows: (
            write(rows),
            subprocess.run(
                [sys.executable, "-m", *arguments], cwd=folder, check=True, capture_output=True
            ),
        )

    ours = command(
        "manyref", "score", "outputs", "-r", "references", "-mcorpus-bleu", "-mcorpus-chrf"
    )
    peer = command("sacrebleu", "references", "-i", "outputs", "-m", "bleu", "chrf")
    for lines in (100, 3000, 20_000):
        yield race(
            f"the command, BLEU and chrF, {lines:,} lines / sacrebleu",
            ours,
            peer,
            singles(lines),
            1,
            None,
            1,
            singles(2),
        )


def agreement():
    def ours(rows):
        results = manyref.meta_evaluate(
            rows, "rouge1", statistics=["spearman", "kendall"], human=["coherence"]
        ).results
        return [result.value for result in results]

    def scipy(rows):
        scorer = RougeScorer(["rouge1"])
        scores = [
            scorer.score_multi(r["references"], r["outputs"][0])["rouge1"].fmeasure for r in rows
        ]
        sides, values = (np.round(scores, 12), [row["human"]["coherence"] for row in rows]), []
        for function in (stats.spearmanr, stats.kendalltau):
            stats.bootstrap(
                sides,
                lambda x, y: function(x, y)[0],
                n_resamples=1000,
                paired=True,
                method="percentile",
            )
            values.append(function(*sides)[0])
        return values

    rows = [
        r
        for r in shared.rows("judged/summeval")
        if "".join(r["outputs"] + r["references"]).isascii()
    ]
    yield race(
        "meta, with intervals / rouge-score and scipy", ours, scipy, rows, 2, 1e-6, 1, rows[::100]
    )


def run():
    with tempfile.TemporaryDirectory() as folder:
        for part in (
            documents(),
            scripts(),
            counts(),
            many_references(),
            loops(),
            command_line(Path(folder)),
            agreement(),
        ):
            yield from part
