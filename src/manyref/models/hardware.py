"""Where networks run, in what precision, and in batches of what size."""

import functools
import os
import platform
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from manyref.runtime.errors import InputError, is_out_of_memory

if TYPE_CHECKING:
    import torch

_Result = TypeVar("_Result")
_DEVICES = re.compile(r"auto|cpu|mps|cuda(:\d+)?")
_PRECISIONS = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16", "int8": "float32"}
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA's, AMD's, and either under WSL


@dataclass(frozen=True)
class Hardware:
    """A device and a precision. Making one loads nothing."""

    device: str = "auto"
    precision: str = "fp32"

    def __post_init__(self) -> None:
        if not _DEVICES.fullmatch(self.device):
            raise InputError(f"unknown device {self.device!r}. Use auto, cpu, cuda, cuda:N or mps.")
        if self.precision == "auto":  # only the recommended metrics then ask for `quickest`
            object.__setattr__(self, "precision", "fp32")  # the class is frozen
        if self.precision not in _PRECISIONS:
            raise InputError(
                f"unknown precision {self.precision!r}. Use auto, fp32, fp16, bf16 or int8."
            )
        if self.precision == "int8":
            if self.device not in ("auto", "cpu") or not _is_x86():
                raise InputError(
                    "int8 runs only on an x86 processor. Use --precision bf16 or fp32."
                )
            object.__setattr__(self, "device", "cpu")

    def quickest(self) -> "Hardware":
        """Return this hardware with int8 precision, if networks would run on an x86 processor."""
        on_cpu = self.device == "cpu" or (self.device == "auto" and not _has_gpu())
        return Hardware("cpu", "int8") if on_cpu and _is_x86() else self

    def resolved(self) -> "Hardware":
        """Replace "auto" by a CUDA GPU if there is one, and refuse a device that is not there."""
        import torch

        if self.device == "cpu":  # asking about a GPU would keep forked children from using it
            return self
        present = [*(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
        if torch.cuda.is_available():  # under too old a driver, a GPU is counted and cannot run
            present += [*(f"cuda:{n}" for n in range(torch.cuda.device_count())), "cuda"]
        if self.device != "auto" and self.device not in present:
            raise InputError(f"there is no device {self.device} here. Use {' or '.join(present)}.")
        if self.device == "mps" and not _mps_can_pool():
            raise InputError("this torch is too old for mps. Upgrade it, or use --device cpu.")
        return Hardware(present[-1], self.precision) if self.device == "auto" else self

    @property
    def dtype(self) -> "torch.dtype":
        """The precision as a torch dtype. An int8 network's other values are in fp32."""
        import torch

        dtype: torch.dtype = getattr(torch, _PRECISIONS[self.precision])
        return dtype

    def finite(self, values: "torch.Tensor") -> "torch.Tensor":
        """Return a network's results, or refuse them if they overflowed.

        A NaN would otherwise pass for an absent value.
        """
        import torch

        if not values.sum(dtype=torch.float32).isfinite():
            remedy = (
                "Use --precision bf16 or fp32" if self.precision == "fp16" else "Check its weights"
            )
            raise InputError(f"the model's values are not finite in {self.precision}. {remedy}.")
        return values

    @property
    def batch_tokens(self) -> int:
        """The tokens per pass: few enough for a CPU's caches, or enough to fill a GPU."""
        if self.device != "cpu":
            return 32768
        return 512 if self.precision == "int8" else 1024  # smaller weights repay a pass sooner


def _is_x86() -> bool:
    return platform.machine() in ("x86_64", "AMD64")


def _has_gpu() -> bool:
    """Whether "auto" means a GPU. A run that is wholly cached is spared torch if no driver shows."""
    has_driver = any(map(os.path.exists, _GPU_DRIVERS)) or shutil.which("nvidia-smi")
    return bool(has_driver) and Hardware().resolved().device != "cpu"


@functools.cache
def _mps_can_pool() -> bool:
    """Whether Apple's GPU has `embedding_bag`, which older versions of torch lack."""
    import torch

    index, weights = torch.zeros(1, 1, dtype=torch.long), torch.zeros(1, 1, dtype=torch.float32)
    try:
        torch.nn.functional.embedding_bag(index.to("mps"), weights.to("mps"))
    except NotImplementedError:
        return False
    return True


def batches_of(
    costs: Sequence[int], budget: int, padded: bool = False, start: int = 0
) -> Iterator[slice]:
    """Yield slices of consecutive items whose costs fit the budget. Each has at least one item.

    With `padded`, a batch also ends before padding it to its longest item would waste much.
    """
    while start < len(costs):
        stop, spent, longest = start + 1, costs[start], costs[start]
        while stop < len(costs):
            longest = max(longest, costs[stop])
            waste = longest * (stop + 1 - start) - spent - costs[stop]
            if spent + costs[stop] > budget or (padded and waste > budget // 20):
                break
            stop, spent = stop + 1, spent + costs[stop]
        yield slice(start, stop)
        start = stop


def run_batches(
    costs: Sequence[int], budget: int, work: Callable[[slice], _Result], padded: bool = False
) -> Iterator[tuple[slice, _Result]]:
    """Yield each batch with the result of `work` on it. If memory runs out, halve the budget."""
    parts = batches_of(costs, budget, padded)
    while part := next(parts, None):
        try:
            result = work(part)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(costs[part]) == 1:
                raise MemoryError("one text does not fit on the device.") from None
            parts = batches_of(costs, sum(costs[part]) // 2, padded, part.start)
        else:
            yield part, result
