"""Making junk from real answers: refusals, echoes, answers to other sources and word salad."""

import random
import re
from collections.abc import Iterator

from fitting.rows import FOLDS, WORDINGS, Answer, Prompt, fold_of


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
