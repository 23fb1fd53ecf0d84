"""Fit the weights of the recommended alikeness, or test the fit on data that it has not seen.

`python -m fitting.alikeness english` rewrites src/manyref/alikeness/weights/english.safetensors,
and so for `multilingual` and `layout`. With `--cross-validate` it writes nothing, and reports on
unseen sources and unseen data sets.
"""

import argparse
import random
import zlib

import numpy as np
import safetensors.torch
from scipy.stats import spearmanr
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import manyref
from fitting.alikeness import labelled
from fitting.alikeness.composed import composed_sets
from fitting.alikeness.training import DATA_WEIGHTS, Example, predict, train
from manyref.alikeness.content import ANY_ENCODER, ENGLISH, MULTILINGUAL, ContentAlikeness
from manyref.alikeness.grouping import SAME, leaders_of
from manyref.alikeness.weights import fitted_file
from manyref.alikeness.words import key_of, sentences_of
from manyref.models.hardware import Hardware
from manyref.similarity.base import Run, Texts
from tests import shared

ENCODERS = {"english": None, "multilingual": MULTILINGUAL, ANY_ENCODER: ENGLISH}
FOLDS = 4
WITHOUT_SOURCE = 0.1  # the share of sets that are also learnt from without their source


def labelled_sets():
    sets = [
        *labelled.novelty_pairs(),
        *labelled.novelty_sets(),
        *labelled.evouna(),
        *labelled.tevet(),
        *composed_sets(labelled.borrowed_prompts(), labelled.asides()),
    ]
    sets, rng = [one for one in sets if one.pairs], random.Random(0)
    copies = [one._replace(source=None) for one in sets if rng.random() < WITHOUT_SOURCE]
    return sets + [one for one in copies if not one.rating]


def core_places(output, core, language):
    """The places of the output's words that spell out its answer."""
    if core is None:
        return np.array([], dtype=np.int64)
    words, wanted = (
        [key_of(word) for sentence in sentences_of(text, language) for word in sentence.words]
        for text in (output, core)
    )
    starts = [n for n in range(len(words)) if words[n : n + len(wanted)] == wanted]
    return np.unique([n + k for n in starts for k in range(len(wanted))]).astype(np.int64)


def encoded(sets, encoder, precision):
    """The sets that an encoder can read, as examples. With none, the English defaults read."""
    examples = []
    for language in ("en", "de", "es", "zh") if encoder == MULTILINGUAL else ("en",):
        alikeness = ContentAlikeness(encoder=encoder)
        alikeness.prepare(Run([], lang=language, hardware=Hardware(precision=precision)))
        own = [one for one in sets if one.language == language]
        pairs = [(text, one.source) for one in own for text in one.outputs]
        answers = iter(alikeness.encode(pairs, Texts()))
        for one in own:
            known = zip(one.outputs, one.cores or [None] * len(one.outputs), strict=True)
            cores = [core_places(output, core, language) for output, core in known]
            examples.append(Example(one, [next(answers) for _ in one.outputs], cores))
    return examples


def report(examples, alikeness):
    """Print the agreement on each data set, for the sets that have their source."""
    found = [(e.labelled, alike) for e, alike in zip(examples, alikeness, strict=True)]
    for data in DATA_WEIGHTS:
        own = [(one, alike) for one, alike in found if one.data == data and one.source]
        if own and data == "tevet":
            rated = [
                [(-alike.mean(), one.rating[1]) for one, alike in own if one.rating[0] == name]
                for name in labelled.TEVET
            ]
            each = np.array([spearmanr(points)[0] for points in rated])
            print(f"  {data}: Spearman {each.mean():.3f}, by file {each.round(2)}")
        elif own:
            same = [same for one, _ in own for _, _, same in one.pairs]
            alike = np.concatenate([alike for _, alike in own])
            area, right = roc_auc_score(same, alike), balanced_accuracy_score(same, alike > SAME)
            print(f"  {data}: AUC {area:.3f}, balanced accuracy {right:.3f}, {len(same)} pairs")
            if data == "novelty_pairs":
                report_length(own, same, alike)
            elif data == "novelty_sets":
                report_modes(own)


def report_sentences():
    """Print the agreement of `diversity` itself, with its second opinion and the shipped weights."""
    each = []
    for name in labelled.TEVET:
        rows = shared.rows(f"diversity/{name}")
        outputs, sources = ([row[key] for row in rows] for key in ("outputs", "source"))
        scores = manyref.score(outputs, None, sources, "diversity")["diversity"].per_example
        each.append(spearmanr(scores, [row["human"]["diversity"] for row in rows])[0])
    print(f"  tevet: Spearman {np.mean(each):.3f}, by file {np.round(each, 2)}")


def report_length(pairs, same, alike):
    """Print the AUC of length alone, and that of the alikeness among pairs of like length."""
    words = np.array([len(" ".join(one.outputs).split()) for one, _ in pairs])
    quarters = np.array_split(words.argsort(), 4)
    within = np.mean([roc_auc_score(np.array(same)[part], alike[part]) for part in quarters])
    print(f"    by length alone {roc_auc_score(same, words):.3f}, within its quarters {within:.3f}")


def report_modes(sets):
    """Print how the number of groups in each set agrees with the number in its labels."""
    ours = np.array([count_modes(one, alike) for one, alike in sets])
    theirs = np.array([count_modes(one, [same for _, _, same in one.pairs]) for one, _ in sets])
    print(
        f"    modes in {len(sets)} sets: {ours.mean():.2f} against {theirs.mean():.2f}, Spearman "
        f"{spearmanr(ours, theirs)[0]:.3f}, within one {(abs(ours - theirs) <= 1).mean():.0%}"
    )


def count_modes(one, alikeness):
    table = np.ones((len(one.outputs), len(one.outputs)))  # equal texts have no pair
    for (a, b, _), alike in zip(one.pairs, alikeness, strict=True):
        table[a, b] = table[b, a] = alike
    order = np.argsort([len(text) for text in one.outputs], kind="stable")
    leaders = leaders_of(lambda a, b: table[np.ix_(order[a], order[b])], len(order))
    return len(set(leaders.tolist()))


def held_out(examples, reads_states, fold_of, folds):
    """The examples of some folds, and their alikeness by networks that never saw their fold."""
    tested, alikeness = [], []
    for fold in folds:
        network = train([e for e in examples if fold_of(e.labelled) != fold], reads_states)
        own = [example for example in examples if fold_of(example.labelled) == fold]
        tested, alikeness = tested + own, alikeness + predict(network, own)
    return tested, alikeness


def source_fold(one):
    return zlib.crc32(one.family.encode()) % FOLDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", choices=ENCODERS)
    parser.add_argument("--cross-validate", action="store_true")
    parser.add_argument("--precision", default="bf16", help="of the encoders")
    arguments = parser.parse_args()
    examples = encoded(labelled_sets(), ENCODERS[arguments.weights], arguments.precision)
    reads_states = arguments.weights != ANY_ENCODER
    if arguments.cross_validate:
        print("Sources that the fit has not seen")
        report(*held_out(examples, reads_states, source_fold, range(FOLDS)))
        print("Data sets that the fit has not seen")
        report(*held_out(examples, reads_states, lambda one: one.data, DATA_WEIGHTS))
        print("With the second opinion")
        report_sentences()
    else:
        weights = train(examples, reads_states).state_dict()
        safetensors.torch.save_file(weights, fitted_file(arguments.weights))


if __name__ == "__main__":
    main()
