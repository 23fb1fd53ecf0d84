"""Public data as sets of outputs, with what is known of which are the same answer."""

import itertools
import random
from collections import defaultdict
from typing import NamedTuple

from manyref.text.sentences import split_sentences
from tests import shared

TEVET = [
    f"{test}_{task}" for test in ("contest", "nuggets") for task in ("prompt", "resp", "story")
]
LONG = 300  # words in a pair, from which its answers are taken to be of the long kind


class Labelled(NamedTuple):
    """Some outputs for one source."""

    data: str
    family: str  # sets of one family share texts or a source, so they stay in one fold
    source: str | None
    outputs: list[str]
    pairs: list[tuple[int, int, bool]]  # two places, and whether they hold the same answer
    language: str = "en"
    kind: str | None = None  # one of the network's KINDS, where it is known
    cores: list[str | None] | None = None  # the words of each output that are its answer
    rating: tuple[str, float] | None = None  # a file of TEVET, and people's rating of the set


def pairs_by_label(outputs, labels):
    """Every pair of different texts."""
    places = itertools.combinations(range(len(outputs)), 2)
    return [(a, b, labels[a] == labels[b]) for a, b in places if outputs[a] != outputs[b]]


def grouped(name, key):
    groups = defaultdict(list)
    for row in shared.rows(name):
        groups[row[key]].append(row)
    return groups.values()


def novelty_pairs():
    """NoveltyBench's pairs, labelled by its authors."""
    for row in shared.rows("open/novelty_pairs"):
        source, outputs = row["source"], row["outputs"]
        kind = "long" if len(" ".join(outputs).split()) > LONG else None
        pairs = [(0, 1, not row["human"]["different"])]
        yield Labelled("novelty_pairs", source, source, outputs, pairs, kind=kind)


def novelty_sets(outputs_per_set=6, sets_per_source=10, words_per_source=5000):
    """A sample of NoveltyBench's sets, whose partitions are model-labelled."""
    rng = random.Random(0)
    for rows in grouped("open/novelty_sets", "source"):
        rng.shuffle(rows)
        words_left, sets_left = words_per_source, sets_per_source
        for row in rows:
            source, outputs = row["source"], row["outputs"][:outputs_per_set]
            words = len(" ".join(outputs).split())
            if words <= words_left and sets_left and all(map(str.strip, outputs)):
                words_left, sets_left = words_left - words, sets_left - 1
                pairs = pairs_by_label(outputs, row["nb_partition"])
                yield Labelled("novelty_sets", source, source, outputs, pairs)


def evouna(questions=900):
    """Two answers that people found right are the same, and a right and a wrong one differ."""
    for rows in itertools.islice(grouped("open/evouna", "id"), questions):
        source, (gold, *other_golds) = rows[0]["source"], rows[0]["references"]
        outputs = [row["outputs"][0] for row in rows]
        right = [bool(row["human"]["correct"]) for row in rows]
        pairs = [
            pair for pair in pairs_by_label(outputs, right) if right[pair[0]] or right[pair[1]]
        ]
        if not other_golds:
            cores = [gold if is_right else None for is_right in right]
            yield Labelled("evouna", source, source, outputs, pairs, kind="name", cores=cores)


def tevet():
    """Tevet and Berant's sets, which crowd workers rated as wholes."""
    for name in TEVET:
        for row in shared.rows(f"diversity/{name}"):
            source, rating = row["source"], (name, row["human"]["diversity"])
            pairs = [(a, b, False) for a, b in itertools.combinations(range(5), 2)]
            yield Labelled(
                "tevet", source, source, row["outputs"], pairs, kind="sentence", rating=rating
            )


def asides(count=400):
    """Sentences that follow the first one in a chat model's answer to a factual question."""
    answers = [row["outputs"][0] for row in shared.rows("open/evouna") if row["system"] == "gpt4"]
    later = [sentence for text in answers for sentence in split_sentences(text)[1:2]]
    return [text for text in later if len(text) < 130 and "{" not in text][-count:]


def borrowed_prompts():
    """Prompts with different answers that people wrote, by kind, for `composed` to wrap."""
    names = []
    for first, *_ in grouped("open/novelty_sets", "source"):
        short = [text.strip().rstrip(".") for text in first["references"] if len(text.split()) <= 4]
        if len(answers := list({text.lower(): text for text in short}.values())) >= 5:
            names.append({"source": first["source"], "answers": answers})
    rows = shared.rows("diversity/mcdiv_resp") + shared.rows("diversity/mcdiv_story")
    varied = [row for row in rows if row["human"]["label"] == 1][::14]
    sentences = [
        {
            "source": row["source"],
            "answers": [f"{text[0].upper()}{text[1:].rstrip('. ')}." for text in row["outputs"]],
        }
        for row in varied
    ]
    return {"name": names, "sentence": sentences}
