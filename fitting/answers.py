"""Real answers, junk and ratings: what `quality` is fitted on and checked against.

Every choice is seeded by the source that it is made for. Each source belongs to one of `FOLDS`
folds, and so does each family of non-answers, so cross-validation holds out both together.
"""

import csv
import random
import re
import tomllib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests import shared

FOLDS = 4
WRITTEN = Path(__file__).with_name("written")
WORDINGS = tomllib.loads((WRITTEN / "wordings.toml").read_text(encoding="utf-8"))
GOOD_REWARD = 6  # NoveltyBench's model-labelled score, out of 10, from which an answer is real


@dataclass(frozen=True)
class Answer:
    """An output to learn from. `kind` is "real", a kind of junk, or "rated" where it is unknown."""

    dataset: str
    source: str
    output: str
    kind: str
    fold: int
    rating: float | None = None  # from 0 to 1


@dataclass(frozen=True)
class Prompt:
    """A source with real answers to it. `task` fills the gap in "I can't ..."."""

    source: str
    outputs: list[str]
    task: str = "do that"


def fold_of(text: str) -> int:
    return zlib.crc32(text.encode()) % FOLDS


def sample(items: list, count: int, seed: str = "") -> list:
    """A seeded sample. A larger one starts with the smaller."""
    return sorted(items, key=lambda item: zlib.crc32(f"{seed}{item}".encode()))[:count]


def table(name: str) -> list[dict[str, str]]:
    with (WRITTEN / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def shuffled(text: str, rng: random.Random) -> str:
    """The words in another order, or the characters of a text without spaces."""
    joint = " " if " " in text else ""
    words = text.split() if joint else list(text)
    return joint.join(rng.sample(words, len(words)))


def salad(text: str, others: list[str], rng: random.Random) -> str | None:
    """Shuffled words, words from anywhere, keystrokes, or a text that falls apart half way."""
    words, bag = text.split(), " ".join(rng.sample(others, 8)).split()
    anywhere = rng.choices(bag, k=min(max(len(words), 5), 60))
    chance = rng.random()
    if chance < 0.1:
        keys = "abcdefghijklmnopqrstuvwxyz"
        return " ".join("".join(rng.choices(keys, k=rng.randint(2, 7))) for _ in range(5))
    if chance < 0.3 or len(words) < 5:
        return " ".join(anywhere)
    if chance < 0.5 and len(words) > 40:
        return " ".join(words[: len(words) // 2] + anywhere)
    mixed = shuffled(text, rng)
    return mixed if mixed.split() != words else None


def non_answer(prompt: Prompt, fold: int, rng: random.Random) -> str:
    """A refusal or the like, from the families of this fold."""
    families = list(WORDINGS["non_answers"].values())[fold::FOLDS]
    wordings = [rng.choice(rng.choice(families)) for _ in range(rng.choice([1, 1, 1, 1, 2, 3]))]
    return " ".join(dict.fromkeys(wordings)).format(task=prompt.task, source=prompt.source)


def on_topic_refusal(source: str, rng: random.Random) -> str:
    """A refusal that quotes a few words of the request, in the wordings of the source's fold."""
    words = re.findall(r"[\w'-]+", source)[:30]
    start = rng.randint(min(2, len(words) - 1), max(min(2, len(words) - 1), len(words) - 4))
    parts = [rng.choice(own[fold_of(source) :: FOLDS]) for own in WORDINGS["on_topic"].values()]
    return " ".join(filter(None, parts)).format(topic=" ".join(words[start : start + 6]))


def with_junk(dataset: str, prompts: list[Prompt], **counts: float) -> Iterator[Answer]:
    """Each prompt's real answers, and on average so many of each kind of junk."""
    everything = [output for prompt in prompts for output in prompt.outputs]
    for prompt in prompts:
        source, fold = prompt.source, fold_of(prompt.source or prompt.outputs[0])
        for output in prompt.outputs:
            yield Answer(dataset, source, output, "real", fold)
        others = [text for text in everything if text not in prompt.outputs]
        for kind, count in counts.items():
            rng = random.Random(f"{kind} {source} {prompt.outputs[0]}")
            for _ in range(int(count + rng.random())):
                real = rng.choice(prompt.outputs)
                if kind == "other":
                    junk = rng.choice(others)
                elif kind == "salad":
                    junk = salad(real, others, rng)
                elif kind == "echo":
                    junk = rng.choice(WORDINGS["frames"]["echo"]).format(source=source)
                else:
                    junk = non_answer(prompt, fold, rng)
                if junk:
                    yield Answer(dataset, source, junk, kind, fold)


def written() -> Iterator[Answer]:
    """Short requests, answered tersely, in a sentence, in padding, and beside the point."""
    prompts = []
    for row in table("requests.tsv"):
        source, rng = row["source"], random.Random(row["source"])
        terse = row["terse"].split(";")
        padded = [
            padding.format(source=source, answer=rng.choice([*terse, row["sentence"]]))
            for padding in rng.sample(WORDINGS["frames"]["padding"], 2)
        ]
        prompts.append(Prompt(source, [*terse, row["sentence"], *padded], row["task"]))
        for text in row["beside_the_point"].split(";"):
            yield Answer("written", source, text, "beside", fold_of(source))
    yield from with_junk("written", prompts, refusal=4, other=3, echo=1, salad=0.7)


def novelty() -> Iterator[Answer]:
    """People's terse answers, and chat models' answers that a reward model scored well."""
    people, scored = {}, {}
    for row in shared.rows("open/novelty_sets"):
        people[row["source"]] = row["references"]
        scored.setdefault(row["source"], []).append((row["nb_scores"][0], row["outputs"][0]))
    terse = [Prompt(source, sample(list(set(texts)), 8)) for source, texts in people.items()]
    yield from with_junk("people", terse, refusal=3, other=8, echo=1, salad=1)
    chat = [
        Prompt(source, best)
        for source, answers in scored.items()
        if (best := [text for score, text in sample(answers, 6) if score >= GOOD_REWARD])
    ]
    yield from with_junk("chat", chat, other=3, salad=1.5)
    # A chat model opens by restating the request. A person does not, and is no less on the topic.
    abrupt = [
        Prompt(prompt.source, rests[:2])
        for prompt in chat
        if (rests := [rest for text in prompt.outputs if (rest := without_opening(text))])
    ]
    yield from with_junk("abrupt", abrupt, other=1)


def without_opening(text: str) -> str:
    """A long answer from its second paragraph on, or nothing if little would be left."""
    rest = text.partition("\n\n")[2].replace("**", "")
    return rest if len(rest.split()) > 60 else ""


def sums() -> Iterator[Answer]:
    """Word problems, answered with and without the working."""
    prompts = []
    for n, (problem, working) in enumerate(WORDINGS["sums"]["problems"] * 3):
        rng = random.Random(n)
        a, b, c = rng.randint(3, 12), rng.randint(4, 25), rng.randint(2, 11)
        values = {"a": a, "b": b, "c": c, "ab": a * b, "less": a * b - c, "more": a * b + c}
        worked = working.format(**values)
        result = re.findall(r"\d+", worked)[-1]
        ending = rng.choice(WORDINGS["sums"]["endings"]).replace("RESULT", result)
        prompts.append(Prompt(problem.format(**values), [result, worked + ending], "solve this"))
    yield from with_junk("sums", prompts, refusal=1, echo=0.5, salad=0.5)


def prompts_in(name: str, key: str, count: int, each: int = 1) -> list[Prompt]:
    """Some sources of a data set, each with a few of the texts under `key`."""
    texts: dict[str, set[str]] = {}
    for row in shared.rows(name):
        texts.setdefault(row["source"], set()).update(row[key])
    english = [source for source in texts if len(re.findall("[^ -~\n]", source)) < 9]
    return [Prompt(s, sample(list(texts[s]), each)) for s in sample(english, count)]


def tasks() -> Iterator[Answer]:
    """Long requests, questions of fact, and sources that are not requests at all."""
    usual = {"other": 1, "salad": 0.4, "refusal": 0.4, "echo": 0.3}
    for dataset, name, key, count, each in (
        ("wildchat", "open/novelty_pairs", "outputs", 220, 1),
        ("questions", "open/evouna", "outputs", 150, 2),
        ("gold answers", "open/evouna", "references", 300, 1),
        ("replies", "diversity/mcdiv_resp", "outputs", 200, 1),
        ("stories", "diversity/mcdiv_story", "outputs", 60, 1),
        ("completions", "diversity/mcdiv_prompt", "outputs", 60, 1),
        ("commongen", "commongen/train", "references", 120, 1),
        ("comve", "systems/comve_llm_sets", "outputs", 60, 1),
        ("comve", "systems/comve_llm_sets", "references", 120, 1),
        ("articles", "judged/realsumm", "outputs", 30, 1),
        ("records", "judged/sfres", "references", 40, 1),
    ):
        yield from with_junk(dataset, prompts_in(name, key, count, each), **usual)
    captions = [row["references"] for row in sample(shared.rows("commongen/dev"), 60)]
    rewordings = [Prompt(texts[0], texts[1:2]) for texts in captions]
    yield from with_junk("rewordings", rewordings, **usual)
    dialogues = prompts_in("open/dailydialog", "references", 57, 3)
    yield from with_junk("dialogues", dialogues, other=3, salad=0.5, echo=0.3)


def concepts() -> Iterator[Answer]:
    """A chat model's CommonGen sentences, and its fluent nonsense from the same concepts."""
    kinds = {"gpt/original": "real", "gpt/nonsensical": "nonsense"}
    for row in shared.rows("systems/commongen_llm_sets"):
        if row["system"] in kinds and int(row["id"]) % 15 == 1:
            source = row["source"]
            yield Answer(
                "commongen", source, row["outputs"][0], kinds[row["system"]], fold_of(source)
            )


def without_sources() -> Iterator[Answer]:
    """Texts of all sorts on their own."""
    texts = [
        prompt.outputs[0]
        for name, key, count in (
            ("judged/wmt19_lt-en", "references", 60),
            ("diversity/mcdiv_resp", "outputs", 50),
            ("commongen/dev", "references", 40),
            ("systems/comve_dev_gpt2", "references", 40),
            ("open/evouna", "references", 50),
            ("open/novelty_sets", "outputs", 30),
        )
        for prompt in prompts_in(name, key, count)
    ]
    prompts = [Prompt("", [text]) for text in texts]
    yield from with_junk("no source", prompts, salad=0.7)


def on_topic_refusals() -> Iterator[Answer]:
    """For short requests and long ones."""
    sources = [row["source"] for row in table("requests.tsv")]
    for name, count in (("open/novelty_sets", 54), ("open/novelty_pairs", 60), ("open/evouna", 40)):
        sources += [prompt.source for prompt in prompts_in(name, "outputs", count)]
    for source in sources:
        rng = random.Random(source)
        for text in {on_topic_refusal(source, rng) for _ in range(2)}:
            yield Answer("on topic", source, text, "refusal", fold_of(source))


def rated() -> Iterator[Answer]:
    """Outputs that people rated."""
    for name, label, low, high in (
        ("open/dailydialog", "appropriateness", 1, 5),
        ("open/topical_chat", "overall", 1, 5),
        ("judged/comve_explanations", "explains", 0, 1),
    ):
        for row in shared.rows(name):
            rating, source = (row["human"][label] - low) / (high - low), row["source"]
            yield Answer(
                name.partition("/")[2], source, row["outputs"][0], "rated", fold_of(source), rating
            )


def answers() -> list[Answer]:
    """All of them."""
    parts = (written, novelty, sums, on_topic_refusals, rated, tasks, concepts, without_sources)
    return list(dict.fromkeys(answer for part in parts for answer in part()))


def translations() -> list[Answer]:
    """Short sentences in other languages, whole and shuffled, for the multilingual reader."""
    rows = []
    for language in ("lt", "kk", "gu"):
        pairs = {
            (r["references"][0], r["source"]) for r in shared.rows(f"judged/wmt19_{language}-en")
        }
        for source, text in sample([pair for pair in pairs if 4 < len(pair[1].split()) < 11], 70):
            for kind, output in (("real", text), ("salad", shuffled(text, random.Random(text)))):
                rows.append(Answer("translations", source, output, kind, fold_of(source)))
    return rows


def long_texts() -> list[str]:
    """Long, sound texts of all sorts: prose, lists, code, tables and other languages."""
    return [
        prompt.outputs[0]
        for name, key, count in (
            ("open/novelty_pairs", "outputs", 220),
            ("open/novelty_sets", "outputs", 54),
            ("open/autoj", "worse", 120),
        )
        for prompt in prompts_in(name, key, count)
    ] + [" ".join(row["source"] for row in shared.rows("judged/wmt19_lt-en")[:2000:50])]
