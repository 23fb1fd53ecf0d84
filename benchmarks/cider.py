"""CIDEr against pycocoevalcap: its speed, and how far manyref's tokens are from its PTB tokens."""

import shutil

import numpy as np
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from benchmarks.harness import race, report, scored
from manyref.text.tokens import tokenize
from tests import oracles, shared


def pycocoevalcap(rows):
    return [oracles.cider([r["outputs"][0] for r in rows], [r["references"] for r in rows])]


def retokenised(rows, tokens):
    return [
        {side: [tokens[text] for text in row[side]] for side in ("outputs", "references")}
        for row in rows
    ]


def our_tokens(texts):
    found = tokenize(texts, "alphanumeric", lowercase=True)
    spans = zip(texts, found.offsets, found.offsets[1:], strict=False)
    return {text: " ".join(found.words(np.arange(start, end))) for text, start, end in spans}


def ptb_tokens(texts):
    found = PTBTokenizer().tokenize({text: [{"caption": text}] for text in texts})
    return {text: found[text][0] for text in texts}


def run():
    rows = shared.rows("open/thumb")
    texts = sorted({text for row in rows for text in row["outputs"] + row["references"]})
    ours = our_tokens(texts)
    systems = [[r for r in rows if r["system"] == s] for s in sorted({r["system"] for r in rows})]
    # Three slices, each with every image once.
    sliced = [row for image in zip(*systems[:3], strict=True) for row in image]
    name = "cider, 252 images / pycocoevalcap"
    warm = retokenised(systems[4][:20], ours)
    yield race(name, scored("cider"), pycocoevalcap, retokenised(sliced, ours), 10, 1e-9, warm=warm)
    if not shutil.which("java"):
        return
    ptb = ptb_tokens(texts)
    same = np.mean([ours[text] == ptb[text] for text in texts])
    gaps = [
        np.mean(scored("cider")(own)) - np.mean(pycocoevalcap(retokenised(own, ptb)))
        for own in systems
    ]
    figures = (
        f"{same:.1%} of captions alike; a system moves by {min(gaps):+.4f} to {max(gaps):+.4f}"
    )
    yield report("cider's tokens / PTB tokens", figures, np.abs(gaps).max() < 0.05)
