"""What weak models write: text that is fluent and on the topic, but says little.

The outputs are generated once, and kept in $MANYREF_FITTING.
"""

import json
import random
import re
from collections.abc import Iterable, Iterator

import manyref
from fitting.answers import APOLOGY, well_scored
from fitting.places import WORK
from fitting.rows import Answer, fold_of, prompts_in, sample, table
from fitting.targets import REAL_GRADE, is_long
from manyref.text.sentences import split_sentences
from tests import shared

TINY_CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
NOT_FOR_CHAT = "distilbert/distilgpt2"  # it carries on from the request, and does not answer it
DULL_TALKER = "google/flan-t5-base"
_TURNS = 3  # of a dialogue, that a reply follows
_DULL = 0.35  # the rating that stands in for people's, for a dull model's reply


def generated(model: str, sources: list[str], tokens: int, heat: float) -> list[str]:
    """One of the model's outputs per source."""
    path = WORK / f"{model.partition('/')[2]}-{tokens}-{heat}.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    if new := sorted(set(sources) - known.keys()):
        settings = {"temperature": heat, "max_tokens": tokens, "precision": "bf16"}
        examples = manyref.generate(model, new, 1, **settings)
        known |= {source: e.outputs[0] for source, e in zip(new, examples, strict=True)}
        path.write_text(json.dumps(known))
    return [known[source] for source in sources]


def opening(text: str, words: int) -> str:
    """The whole sentences within so many words, and never the last, which may be cut short."""
    end = 0
    for sentence in split_sentences(text)[:-1]:
        after = text.find(sentence, end) + len(sentence)
        if len(text[:after].split()) > words:
            break
        end = after
    return text[:end]


def disguised(text: str) -> str:
    """A long text, changed so that its length, its Markdown and its ending do not tell who wrote it."""
    rng, words = random.Random(text), text.split(" ")
    if rng.random() < 0.5:
        text = re.sub(r"(?m)^\s*(#+|[-*]) |\*\*?|`", "", text)
    chance = rng.random()
    if chance < 0.2:  # as a limit on tokens cuts it
        return " ".join(words[: rng.randint(40, 90)])
    if chance < 0.45 and len(words) > 80:  # as the reader joins the two ends of a long one
        return " ".join(words[:62] + opening(text, len(words)).split(" ")[-18:])
    if len(words) <= 80 and text.rstrip().endswith(tuple(".!?")):
        return text
    return opening(text, rng.randint(40, 90))


def weak_answers() -> Iterator[tuple[str, str]]:
    """Sources, each with a weak model's output."""
    novelty, written = list(well_scored()), [row["source"] for row in table("requests.tsv")]
    wildchat = [prompt.source for prompt in prompts_in("open/novelty_pairs", "outputs", 220)]
    autoj = [prompt.source for prompt in prompts_in("open/autoj", "better", 527)]
    questions = [prompt.source for prompt in prompts_in("open/evouna", "outputs", 80)]
    for model, sources, tokens, heat in (
        (TINY_CHAT, novelty + [source for source in autoj if len(source) < 400][:220], 120, 0.7),
        (TINY_CHAT, [source for source in wildchat if len(source) < 300], 120, 0.9),
        (TINY_CHAT, novelty + written + questions, 120, 1.0),
        (NOT_FOR_CHAT, novelty + written, 60, 0.9),
    ):
        yield from zip(sources, generated(model, sources, tokens, heat), strict=True)


def good_answers() -> Iterator[tuple[str, str]]:
    """Good long answers to the same kinds of source."""
    for source, texts in well_scored().items():
        yield from ((source, text) for text in sample(texts, 7, "long"))
    for name, key, count in (("autoj", "better", 527), ("novelty_pairs", "outputs", 300)):
        for prompt in prompts_in(f"open/{name}", key, count, 2):
            if len(prompt.source) < 400 and not APOLOGY.match(prompt.outputs[-1]):
                yield prompt.source, prompt.outputs[-1]


def disguised_rows(dataset: str, kind: str, pairs: Iterable[tuple[str, str]]) -> list[Answer]:
    """A row for each source and output, if the output is still long once it is disguised."""
    rows = [
        Answer(dataset, source, disguised(text), kind, fold_of(source)) for source, text in pairs
    ]
    return list(filter(is_long, rows))


def long_answers() -> list[Answer]:
    """Long answers of weak models, which all count as rambling without labels, and good ones."""
    prose = [
        Answer("prose", row["source"], row["output"], "real", fold_of(row["source"]))
        for row in table("prose.tsv")
    ]
    return [
        *disguised_rows("weak", "rambling", weak_answers()),
        *disguised_rows("good", "real", good_answers()),
        *filter(is_long, prose),
    ]


def open_ended() -> list[Answer]:
    """More of both kinds, for short open requests."""
    scored = well_scored()
    requests = [*scored, *(row["source"] for row in table("terse.tsv"))]
    weak = [
        pair
        for sources, heat in ((requests, 0.8), (requests, 0.95), (list(scored), 1.1))
        for pair in zip(sources, generated(TINY_CHAT, sources, 110, heat), strict=True)
    ]
    good = [(source, text) for source in scored for text in sample(scored[source], 24, "long")[7:]]
    return disguised_rows("more weak", "rambling", weak) + disguised_rows("more good", "real", good)


def replies() -> Iterator[Answer]:
    """The turns within dialogues: a person's, a dull model's, and one from another dialogue."""
    for name in ("open/topical_chat", "open/dailydialog"):
        turns = {}  # by what comes before it: a turn, and its dialogue
        for dialogue in sorted({row["source"] for row in shared.rows(name)}):
            lines = dialogue.split("\n")
            for n in range(1, len(lines)):
                turns["\n".join(lines[max(0, n - _TURNS) : n])] = lines[n], dialogue
        requests = [f"Write the next turn of this dialogue.\n{before}\n" for before in turns]
        for before, dull in zip(turns, generated(DULL_TALKER, requests, 32, 0.7), strict=True):
            (turn, dialogue), rng = turns[before], random.Random(before)
            other = rng.choice([text for text, own in turns.values() if own != dialogue])
            yield Answer("turns", before, turn, "real", fold_of(dialogue), REAL_GRADE)
            yield Answer("turns", before, other, "other", fold_of(dialogue))
            if dull.strip():
                yield Answer("turns", before, dull.lower(), "rated", fold_of(dialogue), _DULL)
