"""A judge on this machine. Its verdict is the probability of yes relative to no, and never fails."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from manyref.data.example import Message
from manyref.judging.questions import Question, Quote, short_prompt
from manyref.judging.served import Verdicts
from manyref.models.hardware import Hardware
from manyref.models.loading.fitting import fitted
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.tokenizer import Ids
from manyref.models.store import Models

if TYPE_CHECKING:
    from manyref.models.generators.base import Generator

_TOGETHER = 64  # questions that are scored, and then saved, at once
_YES, _NO = ("yes", "Yes"), ("no", "No")


@dataclass
class LocalJudge:
    """A judge on this machine: a chat model, or an encoder-decoder model such as Flan-T5."""

    models: Models
    checkpoint: Checkpoint
    hardware: Hardware

    def identity(self, question: Question) -> tuple[str, ...]:
        """All that a verdict depends on."""
        return self.checkpoint.revision, self.hardware.precision, short_prompt(question)

    def verdicts(self, questions: Iterator[Question]) -> Verdicts:
        """The verdicts, a batch at a time. A question that needs several windows gets their mean."""
        from manyref.models.generators.load import load_generator

        generator = load_generator(self.models, self.checkpoint, self.hardware.resolved())
        encode, words = _framing(generator)
        limit = generator.limit - max(map(len, words))
        while batch := list(islice(questions, _TOGETHER)):
            windows = {question: _windows(question, encode, limit) for question in batch}
            prompts = [prompt for own in windows.values() for prompt in own]
            scored = generator.log_probs([(prompt, word) for prompt in prompts for word in words])
            # (prompts, yes and no, spellings)
            logs = np.reshape([float(tokens.sum()) for tokens in scored], (len(prompts), 2, -1))
            yes, no = np.logaddexp.reduce(logs, axis=2).T
            chances = dict(zip(prompts, np.exp(yes - np.logaddexp(yes, no)).tolist(), strict=True))
            yield {q: fmean(chances[prompt] for prompt in own) for q, own in windows.items()}


def _framing(generator: "Generator") -> tuple[Callable[[str], Ids], list[Ids]]:
    """A function that turns a prompt into tokens, and the tokens of each spelling of yes and no."""
    from manyref.models.loading.chats import Chats

    tokenizer, words = generator.tokenizer, [*_YES, *_NO]
    chats = Chats(tokenizer)
    continues = generator.decoder_only and not chats.has_template

    def encode(text: str) -> Ids:
        if not generator.decoder_only:
            return (*tokenizer.prefix, *tokenizer.encode([text])[0], *tokenizer.suffix)
        message = Message("user", f"{text}\nAnswer:" if continues else text)
        return chats.direct_prompt([message])

    if continues:
        return encode, [tuple(ids) for ids in tokenizer.encode([f" {word}" for word in words])]
    lead = [] if generator.decoder_only else tokenizer.targets.prefix
    return encode, [(*lead, *ids) for ids in tokenizer.targets.encode(words)]


def _windows(question: Question, encode: Callable[[str], Ids], limit: int) -> list[Ids]:
    """A question as prompts of at most `limit` tokens, one per window of a long output.

    Two outputs that are compared with each other are shortened to fit into one prompt.
    """
    alone = len(question.outputs) == 1
    context = question.context if alone else question.quotes

    def prompt(texts: Sequence[str], output: str) -> Ids:
        quotes = tuple(Quote(name, text) for (name, _), text in zip(context, texts, strict=True))
        outputs = (question.outputs[0]._replace(text=output),) if alone else ()
        return encode(short_prompt(question._replace(context=quotes, outputs=outputs)))

    output = question.outputs[0].text if alone else ""
    return fitted(prompt, [text for _, text in context], output, limit)
