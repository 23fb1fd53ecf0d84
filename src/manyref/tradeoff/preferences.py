"""Preference pairs for DPO: a good, rare answer against a poor or common one."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple, Unpack

import numpy as np

from manyref.data.example import Example, Message, is_blank
from manyref.data.systems import require
from manyref.runtime.errors import InputError, plural
from manyref.scoring.families import ACCURACY, QUALITY
from manyref.scoring.names import parse_quality
from manyref.scoring.settings import Settings
from manyref.tradeoff.earnings import Earner, Earnings, places_by_key

GOOD = 0.4  # the lowest quality of a chosen output
USUAL_GAP = 0.2  # the share by which a rejected output must earn less than the chosen one


class Preferences(NamedTuple):
    """Rows as TRL's DPOTrainer reads them, and notes on the prompts that gave none."""

    rows: list[dict[str, Any]]
    notes: list[str]


def preference_pairs(
    examples: Sequence[Example],
    quality: str | None = None,
    weight: float = 0.5,
    gap: float = USUAL_GAP,
    chat: bool | None = None,
    encoder: str | None = None,
    **settings: Unpack[Settings],
) -> Preferences:
    """Make at most one pair per prompt. The outputs of all systems for one prompt are a group.

    The quality is by default `accuracy` if half of the examples have references, else `quality`.
    `chat` says whether to write lists of messages. By default that is done if any prompt is a chat.
    """
    if not 0 < gap <= 1:
        raise InputError(f"--gap is a share, which must be above 0 and at most 1, and is {gap}.")
    require(examples, "source", "a preference pair")
    require(examples, "outputs", "a preference pair")
    is_referenced = 2 * sum(1 for example in examples if example.references) >= len(examples)
    usual = ACCURACY if is_referenced else QUALITY
    recipe = usual if quality is None else parse_quality(quality)

    with closing(Earner(recipe, weight, encoder, **settings)) as earner:
        places = places_by_key((e.source, e.messages, e.references) for e in examples)
        groups = [earner.pooled([examples[n] for n in group]) for group in places]
        if all(len(group.outputs) < 2 for group in groups):
            raise InputError(
                "a pair needs two outputs for one prompt, and no prompt has two. "
                "`manyref inspect` shows how the file is read."
            )
        earned = earner.earnings(groups)
    if earner.doubt:
        raise InputError(f"the chosen outputs could be junk. {earner.doubt}")

    if chat is None:
        chat = any(group.messages for group in groups)
    rows, reasons = [], Counter[str]()
    for group, earnings in zip(groups, earned, strict=True):
        pair = _pair(group.outputs, earnings, gap)
        if isinstance(pair, str):
            reasons[pair] += 1
        else:
            rows.append(_conversational(group, *pair) if chat else _plain(group, *pair))
    notes = [f"No pair for {plural(count, 'prompt')}: {why}." for why, count in reasons.items()]
    return Preferences(rows, earner.notes + notes)


def _pair(outputs: Sequence[str], earnings: Earnings, gap: float) -> tuple[str, str] | str:
    """The chosen and the rejected output, or else a phrase that says why there is no pair."""
    rewards = earnings.rewards
    if np.isnan(rewards).any():
        return "the quality has no value"
    # A blank is never rejected: the pair would teach only that any text beats none.
    ranked = sorted(
        (n for n, text in enumerate(outputs) if not is_blank(text)),
        key=lambda n: (rewards[n], outputs[n]),  # the texts break ties, and not their order
    )
    good = [n for n in ranked if earnings.quality[n] >= GOOD]
    if not good:
        return f"no output has a quality of {GOOD} or more"
    chosen = good[-1]
    others = [n for n in ranked if outputs[n].strip() != outputs[chosen].strip()]
    if not others or rewards[others[0]] > (1 - gap) * rewards[chosen]:
        return "no output is clearly ahead of another"
    return outputs[chosen], outputs[others[0]]


def _plain(group: Example, chosen: str, rejected: str) -> dict[str, Any]:
    return {"prompt": group.source, "chosen": chosen, "rejected": rejected}


def _conversational(group: Example, chosen: str, rejected: str) -> dict[str, Any]:
    prompt = group.messages or (Message("user", group.source or ""),)
    return {
        "prompt": [message._asdict() for message in prompt],
        "chosen": [Message("assistant", chosen)._asdict()],
        "rejected": [Message("assistant", rejected)._asdict()],
    }
