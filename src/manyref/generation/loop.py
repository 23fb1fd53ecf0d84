"""The optimisation loop, which runs on accelerate.

Every random choice follows from the seed and the step.
"""

import errno
import math
import random
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.state import AcceleratorState
from torch import Tensor

from manyref.data.example import Example
from manyref.generation.recipe import BETAS, Recipe
from manyref.models.generators.objective import Item, Objective
from manyref.models.guest import varied_shapes
from manyref.models.hardware import Hardware
from manyref.models.loading.framing import Seq2SeqFraming
from manyref.models.loading.hub import Checkpoint
from manyref.runtime import progress
from manyref.runtime.errors import InputError, is_out_of_memory, plural
from manyref.runtime.files import atomic

_LATENT_RATE = 1e-3  # the lowest learning rate for the VAE's new layers, which are untrained
_LARGEST_GRADIENT = 1.0  # the norm at which gradients are clipped
_SAVE_EVERY = 900  # seconds between saves within a long epoch


def make_accelerator(hardware: Hardware, drops_layers: bool = False) -> Accelerator:
    """Set up this process, whether it runs alone or under `accelerate launch`.

    A network that `drops_layers` leaves some layers without a gradient, which the other processes
    must expect.
    """
    device = hardware.resolved().device
    if ":" in device:
        raise InputError("to train on chosen GPUs, set CUDA_VISIBLE_DEVICES and use --device cuda.")
    patient = InitProcessGroupKwargs(timeout=timedelta(hours=12))  # the others wait during scoring
    precision = "no" if hardware.precision == "fp32" else hardware.precision
    # Accelerate's settings are global, so a second run in this process starts them afresh, as Trainer does.
    AcceleratorState._reset_state(reset_partial_state=True)
    unused = DistributedDataParallelKwargs(find_unused_parameters=drops_layers)
    return Accelerator(
        cpu=device == "cpu", mixed_precision=precision, kwargs_handlers=[patient, unused]
    )


class Loop:
    """A model that is being trained, with its optimiser and the number of steps done."""

    def __init__(
        self,
        recipe: Recipe,
        checkpoint: Checkpoint,
        examples: Sequence[Example],
        accelerator: Accelerator,
    ) -> None:
        self.recipe, self.accelerator = recipe, accelerator
        torch.manual_seed(recipe.seed)
        device = accelerator.device.type
        self.objective = objective = Objective(checkpoint, device, recipe.latent).train()

        framing, limit = Seq2SeqFraming.of(objective.model.tokenizer), objective.model.limit
        sources = list({example.source or "" for example in examples})
        targets = list({text for example in examples for text in example.references})
        self._sources = dict(zip(sources, framing.sources(sources, limit), strict=True))
        self._targets = dict(zip(targets, framing.targets(targets, limit), strict=True))
        self._examples = examples
        self.ends = [0]  # the step at which each epoch ends
        for epoch in range(1, len(recipe.schedule) + 1):
            self.ends.append(self.ends[-1] + sum(1 for _ in self._batches(epoch)))
        groups = [{"params": list(objective.network.parameters()), "peak": recipe.learning_rate}]
        if objective.latent:
            peak = max(recipe.learning_rate, _LATENT_RATE)
            groups.append({"params": list(objective.latent.parameters()), "peak": peak})
        self._adam = torch.optim.Adam(groups, betas=BETAS, fused=device in ("cpu", "cuda"))
        self._module, self._optimiser = accelerator.prepare(objective, self._adam)
        self.step = 0
        self._pieces = 1  # passes per step
        self._sums = torch.zeros(4, dtype=torch.float64)  # this epoch's loss, tokens, KL and pairs

    def _batches(self, epoch: int) -> Iterator[list[Item]]:
        """Yield an epoch's batches.

        A batch takes whole sources until it has enough pairs of source and reference.
        """
        stage, size = self.recipe.schedule[epoch - 1], self.recipe.batch_size
        shuffler = random.Random(f"{self.recipe.seed} {epoch}")
        batch, pairs = [], 0
        for example in shuffler.sample(self._examples, len(self._examples)):
            source = self._sources[example.source or ""]
            targets = sorted(self._targets[text] for text in stage.choose(example.references))
            for start in range(0, len(targets), size):
                batch.append(Item(source, targets[start : start + size]))
                if (pairs := pairs + len(batch[-1].targets)) >= size:
                    yield batch
                    batch, pairs = [], 0
        if batch:
            yield batch

    def run_epoch(self, epoch: int, state: Path | None = None) -> dict[str, float]:
        """Do the remaining steps of an epoch, and return its mean loss and any KL divergence.

        If there is a path for the `state`, it is saved there at intervals and at the end.
        """
        left = list(self._batches(epoch))[self.step - self.ends[epoch - 1] :]
        if self.step == self.ends[epoch - 1]:
            self._sums.zero_()
        saved = time.monotonic()
        shown = len(left) if self.accelerator.is_main_process else 0
        with progress.task(f"Epoch {epoch}", shown) as advance:
            for batch in left:
                self._update(batch)
                advance(1)
                is_due = self.step == self.ends[epoch] or time.monotonic() - saved > _SAVE_EVERY
                if state and is_due:
                    self.save(state)
                    saved = time.monotonic()
        loss, tokens, divergence, pairs = self._sums.tolist()
        return {"loss": loss / tokens} | ({"kl": divergence / pairs} if self.recipe.latent else {})

    def _update(self, batch: list[Item]) -> None:
        """Take one step of the optimiser.

        If memory runs out, split the batch into more passes and try again.
        """
        accelerator, recipe = self.accelerator, self.recipe
        tokens = sum(len(target) for item in batch for target in item.targets)
        pairs = sum(len(item.targets) for item in batch)
        while (sums := self._gradients(batch, tokens)) is None:
            if accelerator.num_processes > 1 or self._pieces >= pairs:
                raise MemoryError("Lower --batch-size, or use --precision bf16 or a smaller model.")
            self._optimiser.zero_grad()
            self._pieces *= 2
            progress.log.warning("Out of memory: each step now takes %d passes.", self._pieces)
        totals = accelerator.reduce(sums, "sum").tolist()
        if not math.isfinite(sum(totals)):
            raise InputError(
                f"the loss is not finite at step {self.step + 1}. The checkpoints so far are kept. "
                "Start a new run with a lower --learning-rate, or with --precision fp32."
            )
        accelerator.clip_grad_norm_(self.objective.parameters(), _LARGEST_GRADIENT)
        for group in self._adam.param_groups:
            group["lr"] = group["peak"] * recipe.rate_factor(self.step, self.ends[-1])
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._sums += torch.tensor([totals[0], tokens, totals[1], pairs])
        self.step += 1

    @varied_shapes()
    def _gradients(self, batch: list[Item], tokens: int) -> Tensor | None:
        """Add the gradients of this process's part of a batch, and return its summed loss and KL divergence, (2,).

        The result is None if memory runs out.
        """
        accelerator, recipe = self.accelerator, self.recipe
        rank, processes = accelerator.process_index, accelerator.num_processes
        torch.manual_seed(random.Random(f"{recipe.seed} {self.step} {rank}").getrandbits(63))
        mine, sums = batch[rank::processes], []
        if self._pieces > len(mine):
            mine = [Item(item.source, [target]) for item in mine for target in item.targets]
        try:
            for piece in range(max(1, min(self._pieces, len(mine)))):
                if mine:
                    loss, divergence = self._module(mine[piece :: self._pieces])
                else:  # a process without work must still take part, but adds nothing
                    loss, divergence = (0 * part for part in self._module(batch[:1]))
                # Free bits: a dimension's mean KL costs nothing below the threshold.
                charged = divergence.mean(0).clamp(min=recipe.free_bits).sum() * len(divergence)
                weight = recipe.kl_weight(self.step, self.ends[-1])
                accelerator.backward((loss + weight * charged) * processes / tokens)
                sums.append(torch.stack([loss, divergence.sum()]).detach().float())
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            return None
        return torch.stack(sums).sum(0)

    def save(self, path: Path) -> None:
        """Save everything that resuming needs.

        The earlier file is replaced only once the new one is complete.
        """
        if not all(weight.sum().isfinite() for weight in self.objective.parameters()):
            raise InputError(
                f"the weights are not finite at step {self.step}. Use a lower --learning-rate."
            )
        if not self.accelerator.is_main_process:
            return
        scaler = self.accelerator.scaler
        state = {
            "model": self.objective.state_dict(),
            "adam": self._adam.state_dict(),
            "step": self.step,
            "sums": self._sums,
        }
        with atomic(path) as draft:
            try:
                torch.save(state | {"scaler": scaler and scaler.state_dict()}, draft)
            except RuntimeError as error:
                raise OSError(
                    errno.ENOSPC, "cannot write it. Free some space, then run again to resume"
                ) from error

    def restore(self, path: Path) -> None:
        """Go on from a saved state."""
        state = torch.load(path, map_location="cpu", weights_only=True)
        self.objective.load_state_dict(state["model"])
        self._adam.load_state_dict(state["adam"])
        if self.accelerator.scaler:
            self.accelerator.scaler.load_state_dict(state["scaler"])
        self.step, self._sums = state["step"], state["sums"]
        progress.log.info("Resuming after %s.", plural(self.step, "step"))
