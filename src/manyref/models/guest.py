"""Running networks inside someone else's program, without changing it or being changed by it.

torch's default dtype belongs to the whole process, so it is left alone: code that makes a float
tensor names its dtype, or derives it from another tensor.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# While it builds a network, transformers replaces some of its own methods, so loads take turns.
load_lock = threading.RLock()
# A tokeniser of transformers keeps the settings of each call on itself.
tokenizer_lock = threading.RLock()
_attention_lock = threading.Lock()

_without_cudnn = 0  # how many blocks of `varied_shapes` are under way
_has_run = False  # whether this process has run a network of manyref's
_forked_with_torch = False


@contextmanager
def inference() -> Iterator[None]:
    """Run networks without gradients, autocast or a default device. It also serves as a decorator."""
    import torch

    with _plain_torch(), varied_shapes(), torch.inference_mode():
        yield


@contextmanager
def loading() -> Iterator[None]:
    """Build networks one at a time, without drawing on the host's random numbers."""
    import torch

    with load_lock, _plain_torch(), torch.random.fork_rng(devices=[]):
        yield


@contextmanager
def varied_shapes() -> Iterator[None]:
    """Keep attention off cuDNN, which builds a plan for each new shape, as most batches have.

    The switch is the whole process's, so the last thread to leave puts it back.
    """
    import torch

    global _without_cudnn
    cuda = torch.backends.cuda
    with _attention_lock:
        ours = torch.cuda.is_initialized() and (_without_cudnn > 0 or cuda.cudnn_sdp_enabled())
        if ours:
            _without_cudnn += 1
            cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        with _attention_lock:
            if ours:
                _without_cudnn -= 1
                cuda.enable_cudnn_sdp(_without_cudnn == 0)


@contextmanager
def _plain_torch() -> Iterator[None]:
    """Set aside the host's autocast and default device. Both belong to this thread alone."""
    import torch

    global _has_run
    if _forked_with_torch and not _has_run:
        torch.set_num_threads(1)
    _has_run = True
    with ExitStack() as stack:
        for device in ("cpu", "cuda", "mps"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        yield


def _take_locks() -> None:
    load_lock.acquire()
    tokenizer_lock.acquire()
    _attention_lock.acquire()


def _release_locks() -> None:
    _attention_lock.release()
    tokenizer_lock.release()
    load_lock.release()


def _start_child() -> None:
    """Keep a forked child from hanging.

    OpenMP's threads do not survive a fork, and a child that uses them waits for ever. So a child
    computes on one thread: at once if manyref started those threads, and from its first network on
    if the host program may have.
    """
    global _forked_with_torch
    _release_locks()
    _forked_with_torch = "torch" in sys.modules
    if _has_run:
        sys.modules["torch"].set_num_threads(1)


if sys.platform != "win32":
    os.register_at_fork(
        before=_take_locks, after_in_parent=_release_locks, after_in_child=_start_child
    )
