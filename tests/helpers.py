import random
from itertools import accumulate

import manyref

VOCABULARY = [f"w{n}" for n in range(400)]
ZIPF = list(accumulate(1 / (n + 1) for n in range(400)))


def value(metric, outputs, references=None, source=None, **settings):
    """One example's score."""
    references = None if references is None else [references]
    return manyref.score([outputs], references, [source], [metric], **settings)[metric].value


def simulated(rng, count, system="one", noise=0.5, questions=None):
    """Each example has its own reference and difficulty; outputs replace some of its words.

    Every call gives the same references, unless `questions` is a random generator to draw them from.
    """
    rows, questions = [], questions or random.Random(3)
    for n in range(count):
        reference = questions.choices(VOCABULARY, cum_weights=ZIPF, k=questions.randint(5, 12))
        share = rng.random() * noise
        outputs = [
            " ".join(rng.choice(VOCABULARY) if rng.random() < share else w for w in reference)
            for _ in range(3)
        ]
        rows.append(
            {"id": n, "system": system, "references": [" ".join(reference)], "outputs": outputs}
        )
    return rows
