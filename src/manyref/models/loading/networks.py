"""Loading and saving a network and its tokeniser through transformers, quietly and safely."""

import pickle
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers.utils import logging

from manyref.models.acceleration.families import stack_for
from manyref.models.acceleration.packing import ATTENTION
from manyref.models.guest import loading
from manyref.models.hardware import Hardware
from manyref.models.loading.downloads import Unlisted
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.tokenizer import Tokenizer
from manyref.models.store import Models, stored
from manyref.runtime.errors import InputError, is_out_of_memory

_USUAL_LIMIT = 512
_NO_LIMIT = 1 << 24  # a tokeniser with no limit states an enormous one


@contextmanager
def _silently() -> Iterator[None]:
    """Hold back transformers' reports and progress bars."""
    with loading():
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()
        hook = logging.set_tqdm_hook(
            lambda bar, args, named: bar(*args, **named | {"disable": True})
        )
        try:
            yield
        finally:
            logging.set_tqdm_hook(hook)
            logging.set_verbosity(verbosity)


@contextmanager
def quietly(name: str) -> Iterator[None]:
    """Hide transformers' output while a model is read, and turn a failure into one message."""
    try:
        with _silently():
            yield
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError, pickle.UnpicklingError) as error:
        if isinstance(error, RuntimeError) and is_out_of_memory(error):
            raise MemoryError(f"{name} does not fit on the device.") from None
        reason = "it runs code of its own" if "trust_remote_code" in str(error) else str(error)
        raise InputError(f"cannot load {name}: {reason.strip().splitlines()[0]}") from error


@stored
def load_tokenizer(models: Models, checkpoint: Checkpoint) -> Tokenizer:
    """A checkpoint's tokeniser, with its chat template even if the cache was filled without."""
    if any(name.endswith("ForCausalLM") for name in checkpoint.config.get("architectures") or ()):
        with suppress(Unlisted):
            checkpoint.file("chat_template.jinja")
    with quietly(checkpoint.name):
        inner = transformers.AutoTokenizer.from_pretrained(checkpoint.path, trust_remote_code=False)
    return Tokenizer(inner)


def load_config(checkpoint: Checkpoint) -> Any:
    """A checkpoint's configuration, with transformers' defaults and common names."""
    with quietly(checkpoint.name):
        return transformers.AutoConfig.from_pretrained(checkpoint.path, trust_remote_code=False)


def load_network(
    checkpoint: Checkpoint, kind: str, hardware: Hardware, as_stored: bool = False, **settings: Any
) -> Any:
    """Load as the transformers class `kind`, with `settings` overriding the configuration.

    With `as_stored`, weights in half precision may stay mapped from their file, which saves time
    and memory. `speed_up` must then convert what the network needs of them.
    """
    with quietly(checkpoint.name):
        config = load_config(checkpoint)
        for key, value in settings.items():
            setattr(config, key, value)
        stack = stack_for(config)
        attention = ATTENTION if stack and stack.registers_attention else None
        if config.model_type == "umt5":  # under transformers 5.17, its sdpa decoder looks ahead
            attention = "eager"
        stays = as_stored and hardware.device == "cpu" and hardware.dtype == torch.float32
        network, report = getattr(transformers, kind).from_pretrained(
            checkpoint.path,
            config=config,
            dtype=torch.float16 if stays and _can_stay_half(checkpoint) else hardware.dtype,
            attn_implementation=attention,
            trust_remote_code=False,
            output_loading_info=True,
        )
        unused = ("pooler.", "decoder.") if kind == "AutoModel" else ()
        missing = sorted(key for key in report["missing_keys"] if not key.startswith(unused))
        if config.model_type in ("marian", "pegasus"):  # their positions are sines, not weights
            missing = [key for key in missing if "embed_positions" not in key]
        if missing:
            raise InputError(
                f"{checkpoint.name} lacks weights that this metric needs, such as {missing[0]}. "
                "Choose a model of the right kind."
            )
        return network.to(hardware.device).eval()


def _can_stay_half(checkpoint: Checkpoint) -> bool:
    """Whether it is stored in fp16, and of a kind that computes no table of its own at loading."""
    path = checkpoint.path / "model.safetensors"
    if checkpoint.config.get("model_type") not in ("deberta-v2", "t5") or not path.is_file():
        return False
    opened: Any = safe_open(path, "pt")
    kinds = {opened.get_slice(key).get_dtype() for key in opened.keys()}  # noqa: SIM118
    return kinds - {"I64"} == {"F16"}


def read_tensors(path: Path) -> dict[str, Tensor]:
    """A state dict. Only tensors are read, so no code in the file can run."""
    if path.suffix == ".safetensors":
        return load_file(path)
    try:
        state = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except (pickle.UnpicklingError, EOFError, KeyError, IndexError) as error:
        raise InputError(
            f"{path} holds more than plain tensors. Save a state_dict() alone."
        ) from error
    if not isinstance(state, dict) or not all(isinstance(v, Tensor) for v in state.values()):
        raise InputError(f"{path} is not a state dict. Save the model's state_dict() alone.")
    return state


def load_state(network: Any, path: Path) -> None:
    """Load fine-tuned weights."""
    with quietly(str(path)):
        state = {key.removeprefix("module."): value for key, value in read_tensors(path).items()}
        network.load_state_dict(state, strict=False)
    own = dict(network.named_parameters(remove_duplicate=False))
    loaded = {id(own[key]) for key in own.keys() & state.keys()}  # tied weights need one name
    if missing := [key for key, weight in own.items() if id(weight) not in loaded]:
        raise InputError(f"{path} lacks {missing[0]}. Give the model that it was fine-tuned from.")


def save_network(network: Any, tokenizer: Any, folder: Path) -> None:
    """Write a checkpoint that transformers loads."""
    # transformers loads generation settings that it then refuses to save, such as a length penalty
    # without beams. They apply once beams are asked for, so they are written as they are.
    settings, network.generation_config = network.generation_config, transformers.GenerationConfig()
    try:
        with _silently():
            network.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            settings.to_json_file(folder / "generation_config.json")
    finally:
        network.generation_config = settings


def stated_limit(config: Any, tokenizer: Tokenizer, *others: int) -> int:
    """The most tokens that one sequence may hold, by the model's own files."""
    if not hasattr(config, "max_position_embeddings") and hasattr(config, "text_config"):
        config = config.text_config  # a model that also reads images
    positions = getattr(config, "max_position_embeddings", 0)
    limits = (tokenizer.inner.model_max_length, positions, *others)
    return min((int(n) for n in limits if n and 0 < n < _NO_LIMIT), default=_USUAL_LIMIT)


def encoder_limit(checkpoint: Checkpoint, tokenizer: Tokenizer) -> int:
    """The `length_limit` of a checkpoint's encoder, found without reading its weights."""
    with quietly(checkpoint.name), torch.device("meta"):
        network = transformers.AutoModel.from_config(load_config(checkpoint))
    return length_limit(
        network.get_encoder() if hasattr(network, "decoder") else network, tokenizer
    )


def length_limit(network: Any, tokenizer: Tokenizer) -> int:
    """Return the most tokens that a network can read.

    That is its stated limit, or less if its table of positions is shorter, as RoBERTa's is.
    """
    tables = [
        table.num_embeddings - (table.padding_idx or -1) - 1
        for name, table in network.named_modules()
        if name.endswith("position_embeddings") and isinstance(table, nn.Embedding)
    ]
    return stated_limit(network.config, tokenizer, *tables)
