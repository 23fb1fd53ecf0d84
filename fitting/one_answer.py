"""Fit the head that tells whether a prompt has one right answer: `python -m fitting.one_answer`.

Run it after `fitting.reader en`, whose file it adds to. It prints the share of each data set's
prompts that are taken to have one right answer, by heads that were fitted without the prompt's fold.
"""

import tomllib
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit

from fitting.places import prepared, remembered
from fitting.regression import binary
from fitting.rows import FOLDS, WRITTEN, fold_of, sample, table
from manyref.quality.reader import FITTED, ONE_ANSWER
from manyref.stats.heads import apply_head
from tests import shared

PENALTY = 0.03
WRITTEN_WEIGHT = 3  # these prompts are few, and are the hard ones
# Data sets whose prompts all have many right answers, with how many to take of each.
OPEN_SETS = {
    "open/novelty_sets": 54,
    "open/novelty_pairs": 350,
    "open/dailydialog": 57,
    "diversity/mcdiv_resp": 120,
    "diversity/mcdiv_story": 60,
    "diversity/mcdiv_prompt": 60,
    "systems/comve_llm_sets": 80,
    "commongen/dev": 30,
}
QUESTIONS = 500  # of EVOUNA's


class Prompt(NamedTuple):
    data: str
    source: str
    has_one_answer: bool
    fold: int


def sources_of(name: str, count: int) -> list[str]:
    return sample(list({row["source"] for row in shared.rows(name)}), count)


def prompts() -> list[Prompt]:
    """The model-written prompts of one kind share a fold, so each kind is tested unseen."""
    written = tomllib.loads((WRITTEN / "one_answer.toml").read_text(encoding="utf-8"))
    found = [
        Prompt(f"written, {label}", source, label == "one", number % FOLDS)
        for label, kinds in written.items()
        for number, kind in enumerate(kinds)
        for source in kind
    ]
    for number, source in enumerate(sources_of("open/evouna", QUESTIONS)):
        if number % 2:  # many lack their capital and question mark, which must not become the cue
            source = source[0].upper() + source[1:].rstrip("?") + "?"
        found.append(Prompt("open/evouna", source, True, fold_of(source)))
    many = {name: sources_of(name, count) for name, count in OPEN_SETS.items()}
    many["terse requests"] = [row["source"] for row in table("terse.tsv")]
    for name, sources in many.items():
        for number, source in enumerate(sources):
            if number % 4 == 0:
                source = source.lower().rstrip("?.")
            found.append(Prompt(name, source, False, fold_of(source)))
    return found


def main() -> None:
    rows, reader = prompts(), prepared("en")
    features = remembered("sources", [row.source for row in rows], reader.source_features)
    data, _, labels, folds = map(np.array, zip(*rows, strict=True))
    weights = np.where(np.char.startswith(data, "written"), WRITTEN_WEIGHT, 1)
    targets = np.c_[~labels, labels] * weights[:, None]
    chances = np.empty(len(rows))
    for fold in range(FOLDS):
        head = binary(features[folds != fold], targets[folds != fold], PENALTY)
        chances[folds == fold] = expit(apply_head(features[folds == fold], head))
    for name in dict.fromkeys(data):
        own = chances[data == name]
        print(f"{name}: {np.mean(own > ONE_ANSWER):.1%} of {len(own)}")
    path = FITTED / "english.safetensors"
    save_file(load_file(path) | {"one_answer": binary(features, targets, PENALTY)}, path)


if __name__ == "__main__":
    main()
