"""Sets of answers that are known to be the same or not, made by wrapping answers at random.

The same answer comes in different wrappings, and different answers in the same one, so weights
that look at the wrapping get them wrong.
"""

import itertools
import random
import tomllib
from pathlib import Path

from fitting.alikeness.labelled import Labelled, pairs_by_label

WRITTEN = tomllib.loads(Path(__file__).with_name("written.toml").read_text(encoding="utf-8"))
SET_SIZE = 5
SETS_PER_WRITTEN_PROMPT, SETS_PER_BORROWED_PROMPT, SETS_PER_PROBLEM = 12, 2, 35


def composed_sets(borrowed, asides):
    """Sets from the written prompts, and from borrowed ones: a list of each kind, in their form.

    `asides` are sentences full of facts, such as follow a name in a chat model's answer.
    """
    rng, sets = random.Random(0), []
    for kind in ("name", "sentence"):
        prompts = (
            WRITTEN[kind] * SETS_PER_WRITTEN_PROMPT + borrowed[kind] * SETS_PER_BORROWED_PROMPT
        )
        sets += [wrapped_set(prompt, kind, asides, rng) for prompt in prompts]
        sets += [bare_set(prompt, kind, rng) for prompt in prompts if rng.random() < 0.4]
    problems = WRITTEN["working"]["problems"] * SETS_PER_PROBLEM
    return sets + [worked_set(problem, rng) for problem in problems]


def labelled(prompt, kind, outputs, answers, cores):
    return Labelled(
        data="composed",
        family=prompt.get("source") or prompt["answers"][0],
        source=prompt.get("source"),
        outputs=outputs,
        pairs=pairs_by_label(outputs, answers),
        language=prompt.get("language", "en"),
        kind=kind,
        cores=cores,
    )


def bare_set(prompt, kind, rng):
    """Answers with no wrapping. Two cities are close to an encoder, and yet differ."""
    answers = rng.choices(prompt["answers"], k=SET_SIZE)
    outputs = [rng.choice(answer.split(" | ")) for answer in answers]
    return labelled(prompt, kind, outputs, answers, outputs)


def wrapped_set(prompt, kind, asides, rng):
    """Two or three answers in three wrappings."""
    offered = rng.sample(prompt["answers"], min(len(prompt["answers"]), rng.choice((2, 3))))
    wrappings = [wrapping(prompt, kind, asides, rng) for _ in range(3)]
    chosen = rng.sample(list(itertools.product(offered, wrappings)), SET_SIZE)
    answers = [answer for answer, _ in chosen]
    cores = [rng.choice(answer.split(" | ")) for answer in answers]
    outputs = [around.format(core) for core, (_, around) in zip(cores, chosen, strict=True)]
    return labelled(prompt, kind, outputs, answers, cores)


def wrapping(prompt, kind, asides, rng):
    """A text with {} where an answer goes."""
    general, padding = WRITTEN["wrapping"][prompt.get("language", "en")], prompt.get("padding")

    def some(pool, most):
        count = rng.randint(0, most)
        pools = [padding if padding and rng.random() < 0.3 else pool for _ in range(count)]
        return " ".join(dict.fromkeys(map(rng.choice, pools)))

    before = after = ""
    if rng.random() < (0.5 if kind == "name" else 0.85):
        wordiness = rng.choice((1, 1, 1, 1, 1, 2, 2, 5))
        before = some(general["openings"], 4 * wordiness)
        after = some(general["closings"], 2 * wordiness)
    frame = "{}"
    if kind == "name":
        own = prompt.get("frames")
        frame = rng.choice(own if own and rng.random() < 0.55 else general["frames"])
        if "language" not in prompt and rng.random() < 0.35:
            after = " ".join([*rng.sample(asides, rng.randint(1, 3)), after])
    ends_open = kind == "name" and frame.endswith("}")
    gap = "\n\n" if ends_open or rng.random() < 0.6 else " "
    if frame == "{}" and rng.random() < 0.35:
        lead = rng.choice(general["leads"])
        before += f"\n\n{lead}\n" if lead[0] in "#*" else f" {lead}"
    if rng.random() < 0.3:
        frame = frame.format("**{}**")
    return gap.join([before, frame, after]).strip()


def worked_set(problem, rng):
    """Solutions of one problem. They are the same answer if they reach the same result."""
    working = WRITTEN["working"]
    a, b, c = rng.randint(2, 9), rng.randint(11, 40), rng.randint(2, 30)
    reached = [a * b + c, a * b + c + rng.choice((-10, -1, 2, 10)), a * (b + c)]
    results = [str(result) for result in rng.choices(reached, (3, 2, 1), k=SET_SIZE)]
    most_steps, outputs = rng.choice((0, 0, 3, 6)), []
    for result in results:
        ending = rng.choice(working["endings"])
        if ending and rng.random() < 0.3:
            ending = rng.choice((f"**{ending}**", ending.replace("{r}", "**{r}**")))
        steps = rng.randint(most_steps // 2, most_steps)
        parts = [
            *rng.sample(working["openings"], steps),
            rng.choice(problem["solutions"]),
            *rng.sample(working["checks"], steps // 2),
            ending,
        ]
        outputs.append("\n\n".join(parts).format(a=a, b=b, c=c, p=a * b, r=result).strip())
    source = problem["source"].format(a=a, b=b, c=c)
    return labelled(problem, "name", outputs, results, results)._replace(source=source)
