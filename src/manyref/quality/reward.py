"""`reward`: a reward model's score for each output."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.chunks.pairs import Pairs
from manyref.data.example import Message
from manyref.models.loading.hub import locate
from manyref.quality.base import Answer, RatedQuality, chat_of
from manyref.runtime.errors import InputError, listed, suggest
from manyref.runtime.options import option
from manyref.similarity.base import Run
from manyref.stats.types import Floats

# In a classifier of two classes, the names that show which one is the reward.
_GOOD_NAMES = ("label_1", "positive", "good", "chosen", "helpful", "correct", "acceptable")
_ANCHORS = (  # a request, a good answer and junk
    (
        "Why is the sea salty?",
        "Rain dissolves salts from rocks, and rivers carry them to the sea. The water evaporates "
        "and the salt stays, so it has built up over millions of years.",
        "The sea is salty because the sea is salty because the sea.",
    ),
    (
        "Suggest a name for a bakery.",
        'How about "Rise and Shine"? It is warm, and easy to remember.',
        "I am not going to help with that.",
    ),
    (
        "What is 12 times 4?",
        "12 times 4 is 48.",
        "Otters sleep holding hands.",
    ),
)
_STEPS_APART = 4  # of the scale, between those good answers and that junk: qualities of .88 and .12


@dataclass(kw_only=True, eq=False)
class Reward(RatedQuality):
    """The score that a reward model of your choice gives each output. Higher is better."""

    cost = "your own model"
    costly = True

    model: str | None = option(None, "a hub name (name@revision pins it) or a folder")
    good: str | None = option(None, "the class that is the reward, in a model that has several")
    floor: float = option(-50.0, "the score of a blank output, and the lowest score of any other")
    centre: float | None = option(None, "the reward that counts as a quality of 0.5 in overall")
    scale: float | None = option(
        None, "the step in reward from a quality of 0.5 to 0.73", 1e-6, 1e6
    )

    def __post_init__(self) -> None:
        if not self.model:
            raise InputError("name the reward model with model=, a hub name or a folder.")

    @property
    def uses(self) -> set[str]:
        """A reward model sees the prompt, but never the references."""
        return {"source", "messages"}

    @property
    def basis(self) -> str:
        """Names the reward model, for the verdict's explanation."""
        return f"the reward of {self.model}, and is only as good as that model."

    def prepare(self, run: Run) -> None:
        """Find the model's files. Its weights load at the first output."""
        assert self.model
        self._checkpoint = locate(self.model, self._check_kind)
        self._hardware, self._models = run.hardware, run.models

    def settings(self) -> dict[str, Any]:
        """The options, the identity of the weights, and the precision."""
        extra = {"revision": self._checkpoint.revision[:12], "precision": self._hardware.precision}
        return super().settings() | extra

    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """Each output's reward as a reply to its chat."""
        texts = pairs.texts
        sources = (None if answer.source is None else texts[answer.source] for answer in answers)
        prompts = [chat_of(a.messages, source) for a, source in zip(answers, sources, strict=True)]
        return np.maximum(self._rewards(prompts, [texts[a.output] for a in answers]), self.floor)

    def _rewards(self, prompts: list[tuple[Message, ...]], outputs: list[str]) -> Floats:
        """The model's one number, or else the log-odds of the good class."""
        from manyref.models.encoders.reward import load_reward_model

        config = self._checkpoint.config
        model = load_reward_model(self._models, self._checkpoint, self._hardware.resolved())
        logits = model.logits(prompts, outputs)
        good = self._good_class(config)
        rewards = logits[:, good]
        are_rivals = config.get("problem_type") in (None, "single_label_classification")
        if logits.shape[1] > 1 and are_rivals:
            rewards = rewards - np.logaddexp.reduce(np.delete(logits, good, axis=1), axis=1)
        return np.asarray(rewards)

    def to_unit(self, scores: Floats) -> Floats:
        """The chance that an output is preferred to one whose reward is `centre`.

        Reward models are trained so that the logistic of a difference is that chance.
        """
        centre = self._anchors.mean() if self.centre is None else self.centre
        scale = self.scale or max(1.0, (self._anchors[0] - self._anchors[1]) / _STEPS_APART)
        return np.exp(-np.logaddexp(0, (centre - scores) / scale))

    @functools.cached_property
    def _anchors(self) -> Floats:
        """The mean rewards of some good answers and of some junk, (2,), which calibrate `to_unit`."""
        prompts = [chat_of(None, source) for source, *replies in _ANCHORS for _ in replies]
        outputs = [reply for _, *replies in _ANCHORS for reply in replies]
        return np.asarray(self._rewards(prompts, outputs).reshape(-1, 2).mean(axis=0))

    def _check_kind(self, name: str, config: Mapping[str, Any]) -> None:
        kinds = config.get("architectures") or ()
        if kinds and not any(kind.endswith("ForSequenceClassification") for kind in kinds):
            raise InputError(
                f"{name} is a {kinds[0]}, and reward takes a model for sequence classification "
                "that needs no code of its own. For a language model, use judge:model=."
            )
        self._good_class(config)

    def _good_class(self, config: Mapping[str, Any]) -> int:
        """The index of the class that is the reward. A model that names no classes has two."""
        labels = config.get("id2label") or {
            n: f"LABEL_{n}" for n in range(config.get("num_labels", 2))
        }
        classes = {str(name).lower(): int(n) for n, name in labels.items()}
        if self.good:
            if self.good.lower() not in classes:
                raise InputError(
                    f"{self.model} has no class {self.good!r}.{suggest(self.good, classes)} "
                    f"It has {listed(classes)}."
                )
            return classes[self.good.lower()]
        if len(classes) == 1:
            return 0
        if len(classes) == 2 and (good := [name for name in classes if name in _GOOD_NAMES]):
            return classes[good[0]]
        raise InputError(
            f"{self.model} gives a number for each of {listed(classes)}. Name the one that is the "
            "reward with good=."
        )
