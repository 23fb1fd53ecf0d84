"""Choosing checkpoints as `manyref train` does, for a Trainer of your own."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from manyref.data.arguments import from_rows
from manyref.data.systems import one_per_source, require
from manyref.generation.selection import Selection, check_unused
from manyref.models.loading.networks import save_network
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath


class SelectionCallback(TrainerCallback):
    """After each epoch, decodes and scores `dev`, rewrites `out`/report.html and links `out`/best.

    `settings` are `k`, `top_p`, `max_tokens`, and those of `manyref.score`.
    """

    def __init__(
        self, dev: Any, out: StrPath, metrics: Sequence[str] | None = None, **settings: Any
    ) -> None:
        examples = one_per_source(from_rows(dev))
        require(examples, "source", "generating")
        self.selection = Selection(Path(out), examples, metrics, **settings)

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        """Refuse at the start anything that would otherwise fail after the first epoch."""
        if kwargs.get("processing_class") is None:
            raise InputError("give the Trainer its tokeniser, as processing_class.")
        if state.is_world_process_zero and not state.global_step:
            check_unused(self.selection.folder)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        """Decode and score the dev set with the model as it is now."""
        if state.is_world_process_zero:
            save = functools.partial(save_network, kwargs["model"], kwargs["processing_class"])
            self.selection.add(math.ceil(state.epoch - 1e-9), save)
