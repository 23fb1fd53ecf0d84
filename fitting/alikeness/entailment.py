"""Fit the head for `diversity`'s second opinion: `python -m fitting.alikeness.entailment`.

The head reads the English entailment model's states halfway up, and learns to give what the whole
model gives. It needs no ratings. The sources of Tevet and Berant's rated sets are left out, so that
`diversity` can be tested on them.
"""

import itertools
import random

import numpy as np
from safetensors.numpy import save_file

from fitting.alikeness.labelled import TEVET
from fitting.places import PRECISION
from fitting.regression import binary
from manyref.alikeness.entailment import LONGEST, halfway_states
from manyref.alikeness.weights import fitted_file
from manyref.models.hardware import Hardware
from manyref.similarity.base import Run, Texts
from manyref.similarity.nli import recommended_entailment
from tests import shared

# How many pairs to draw from within the sets of each data set's field.
PAIRS = {
    ("diversity/mcdiv_prompt", "outputs"): 2500,
    ("diversity/mcdiv_resp", "outputs"): 2500,
    ("diversity/mcdiv_story", "outputs"): 2500,
    ("systems/comve_llm_sets", "outputs"): 1000,
    ("systems/comve_llm_sets", "references"): 1000,
    ("systems/commongen_llm_sets", "outputs"): 600,
    ("open/dailydialog", "references"): 600,
    ("systems/dialog_decoding_sets", "outputs"): 600,
    ("open/novelty_sets", "outputs"): 1200,
    ("open/novelty_sets", "references"): 600,
}
SHORTEST = 13  # characters
PENALTY = 0.7


def sentence_pairs() -> list[tuple[str, str]]:
    """Pairs of answers to one source, with the longer answer first."""
    rated = {row["source"] for name in TEVET for row in shared.rows(f"diversity/{name}")}
    rng, drawn = random.Random(0), []
    for (name, field), count in PAIRS.items():
        pairs = set()
        for row in shared.rows(name):
            if row["source"] not in rated:
                texts = sorted({text for text in row[field] if SHORTEST <= len(text) <= LONGEST})
                pairs.update(itertools.combinations(sorted(texts, key=len, reverse=True), 2))
        drawn += rng.sample(sorted(pairs), min(count, len(pairs)))
    return drawn


def main() -> None:
    model = recommended_entailment(None, Run([], lang="en", hardware=Hardware(precision=PRECISION)))
    texts = Texts(itertools.chain.from_iterable(sentence_pairs()))
    premises = np.arange(0, len(texts), 2)
    claims = premises + 1
    targets = np.sqrt(model.relations(texts, claims, premises)[:, 0])
    states = halfway_states(model, texts, claims, premises)
    head = binary(states, np.c_[1 - targets, targets], PENALTY)
    save_file({"head": head}, fitted_file("entailment"))
    print(f"Fitted the head on {len(claims):,} pairs.")


if __name__ == "__main__":
    main()
