"""Real answers, junk and ratings: what `quality` is fitted on and checked against."""

import random
import re
import tomllib
import zlib
from collections.abc import Iterator

from fitting.junk import on_topic_refusal, shuffled, with_junk
from fitting.rows import WORDINGS, WRITTEN, Answer, Prompt, fold_of, prompts_in, sample, table
from tests import shared

GOOD_REWARD = 6  # NoveltyBench's model-labelled score, out of 10, from which an answer is real
# That score is often high for a polite refusal, so outputs that open like one have their own labels.
APOLOGY = re.compile(
    r"(?i).{0,80}\b(i (can.?t|cannot|won't|apologize|need|am unable)|i.m (sorry|unable|not able)"
    r"|please (provide|tell|give)|(don't|do not) have|unfortunately)"
)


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
    yield from with_junk("written", prompts, refusal=3, other=3, echo=1, salad=0.7)


def terse() -> Iterator[Answer]:
    """Open requests, each with several bare answers and one in a chat model's wrapping."""
    prompts = []
    for row in table("terse.tsv"):
        source, rng, bare = row["source"], random.Random(row["source"]), row["answers"].split(";")
        wrapped = rng.choice(WORDINGS["frames"]["padding"])
        wrapped = wrapped.format(source=source, answer=rng.choice(bare))
        prompts.append(Prompt(source, [*bare, wrapped]))
    yield from with_junk("terse", prompts, other=3.5, refusal=0.7, echo=0.3, salad=0.2)


def unexpected() -> Iterator[Answer]:
    """Good answers that a small model doubts.

    They are rare names; small edits, commands and questions; and long answers that have none of
    the request's words.
    """
    for name, separator in (("rare", ";"), ("chores", ";;")):
        rows = table(f"{name}.tsv")
        prompts = [Prompt(row["source"], row["answers"].split(separator)) for row in rows]
        yield from with_junk(name, prompts, other=1)
    specific = [row["source"] for row in table("prose.tsv") if row["source"].startswith("Write")]
    for row in table("indirect.tsv"):
        text, fold = row["output"], fold_of(row["output"])
        for source in row["sources"].split(";"):
            yield Answer("indirect", source, text, "real", fold)
        for source in sample(specific, 2, text):
            yield Answer("indirect", source, text, "other", fold)


def asking_back() -> Iterator[Answer]:
    """Questions in place of an answer, which must not pass as the requested questions do."""
    for row in table("terse.tsv"):
        if request := re.fullmatch(r"Name an? (\w+(?: \w+)?)\.", source := row["source"]):
            wording = random.Random(source).choice(WORDINGS["frames"]["asking_back"])
            text = wording.format(thing=request[1])
            yield Answer("asking back", source, text, "refusal", fold_of(source))


def evasions() -> Iterator[Answer]:
    """Replies that stay on the topic and give no answer, each beside a like one that gives one."""
    for row in table("evasions.tsv"):
        for kind, text in (("refusal", row["evasion"]), ("real", row["answer"])):
            yield Answer("evasions", row["source"], text, kind, fold_of(row["source"]))


def apologies() -> Iterator[Answer]:
    """Chat models' own refusals, and their answers that only open like one."""
    labels = tomllib.loads((WRITTEN / "apologies.toml").read_text(encoding="utf-8"))
    kinds = {checksum: kind for kind, checksums in labels.items() for checksum in checksums}
    for name in ("open/novelty_sets", "open/novelty_pairs", "open/autoj"):
        for row in shared.rows(name):
            for text in row.get("outputs") or row["better"] + row["worse"]:
                if kind := kinds.get(zlib.crc32(text.encode())):
                    yield Answer("apologies", row["source"], text, kind, fold_of(row["source"]))


def well_scored() -> dict[str, list[str]]:
    """For each of NoveltyBench's prompts, the first answer of each model that was scored well."""
    found: dict[str, list[str]] = {}
    for row in shared.rows("open/novelty_sets"):
        if row["nb_scores"][0] >= GOOD_REWARD and not APOLOGY.match(row["outputs"][0]):
            found.setdefault(row["source"], []).append(row["outputs"][0])
    return found


def novelty() -> Iterator[Answer]:
    """People's terse answers, and chat models' answers that a reward model scored well."""
    people = {row["source"]: row["references"] for row in shared.rows("open/novelty_sets")}
    bare = [Prompt(source, sample(list(set(texts)), 8)) for source, texts in people.items()]
    yield from with_junk("people", bare, refusal=2, other=7, echo=1, salad=1)
    chat = [Prompt(source, sample(texts, 8)) for source, texts in well_scored().items()]
    yield from with_junk("chat", chat, other=8, salad=1)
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


def tasks() -> Iterator[Answer]:
    """Long requests, questions of fact, and sources that are not requests at all."""
    usual = {"other": 1, "salad": 0.4, "refusal": 0.4, "echo": 0.3}
    for dataset, name, key, count, each in (
        ("wildchat", "open/novelty_pairs", "outputs", 220, 1),
        ("autoj", "open/autoj", "better", 150, 1),
        ("questions", "open/evouna", "outputs", 150, 2),
        ("gold answers", "open/evouna", "references", 400, 1),
        ("replies", "diversity/mcdiv_resp", "outputs", 200, 1),
        ("stories", "diversity/mcdiv_story", "outputs", 60, 1),
        ("completions", "diversity/mcdiv_prompt", "outputs", 60, 1),
        ("commongen", "commongen/train", "references", 120, 1),
        ("comve", "systems/comve_llm_sets", "outputs", 60, 1),
        ("comve", "systems/comve_llm_sets", "references", 120, 1),
        ("articles", "judged/realsumm", "outputs", 30, 1),
        ("records", "judged/sfres", "references", 40, 1),
    ):
        prompts = [p for p in prompts_in(name, key, count, each) if not APOLOGY.match(p.outputs[0])]
        yield from with_junk(dataset, prompts, **usual)
    captions = [row["references"] for row in sample(shared.rows("commongen/dev"), 60)]
    rewordings = [Prompt(texts[0], texts[1:2]) for texts in captions]
    yield from with_junk("rewordings", rewordings, **usual)
    dialogues = prompts_in("open/dailydialog", "references", 57, 3)
    yield from with_junk("dialogues", dialogues, other=3, salad=0.5, echo=0.3)


def concepts() -> Iterator[Answer]:
    """A chat model's CommonGen sentences, and its fluent nonsense from the same concepts."""
    kinds = {"gpt/original": "real", "gpt/nonsensical": "nonsense"}
    for row in shared.rows("systems/commongen_llm_sets"):
        if row["system"] in kinds and int(row["id"]) % 5 == 1:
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
        text = on_topic_refusal(source, random.Random(source))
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
    model_written = (written, terse, evasions, sums, on_topic_refusals)
    parts = (*model_written, novelty, apologies, rated, tasks, concepts, without_sources)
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
