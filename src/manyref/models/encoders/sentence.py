"""Sentence embeddings, built as a Sentence-Transformers model's own files describe."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from manyref.models.acceleration.linear import PackedLinear
from manyref.models.encoders.encoder import load_encoder
from manyref.models.guest import inference
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.tokenizer import Long
from manyref.models.store import Models, stored
from manyref.runtime.errors import InputError

# Each pooling but "max" weights a token by its place, and by the first and last places pooled.
_WEIGHTS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "cls": lambda place, first, last: place == first,
    "mean": lambda place, first, last: 1 / (last - first + 1),
    "mean_sqrt_len_tokens": lambda place, first, last: (last - first + 1) ** -0.5,
    "weightedmean": lambda place, first, last: 2 * place / ((last - first + 1) * (last + first)),
    "lasttoken": lambda place, first, last: place == last,
}
_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}


class SentenceEncoder:
    """An encoder, its pooling, and any dense and normalising layers after that."""

    def __init__(self, models: Models, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._checkpoint, self._device = checkpoint, hardware.device
        self._modes, self._pool_prompt = ["mean"], True
        self._head: list[Callable[[Tensor], Tensor]] = []
        self._lowercase, self._prompt, limit = False, "", None
        if modules := checkpoint.read_json("modules.json"):
            for module in modules:
                self._add(module["type"].rpartition(".")[2], PurePosixPath(module["path"]))
            settings = checkpoint.read_json("sentence_bert_config.json")
            self._lowercase, limit = settings.get("do_lower_case"), settings.get("max_seq_length")
            settings = checkpoint.read_json("config_sentence_transformers.json")
            self._prompt = settings.get("prompts", {}).get(settings.get("default_prompt_name"), "")
        self._encoder = load_encoder(models, checkpoint, hardware)
        self._limit = min(limit or self._encoder.limit, self._encoder.limit)

    def _add(self, kind: str, folder: PurePosixPath) -> None:
        if kind == "Pooling":
            config = self._checkpoint.read_json(str(folder / "config.json"))
            flagged = [
                m for flag, m in _POOLING_FLAGS.items() if config.get(f"pooling_mode_{flag}")
            ]
            modes = config.get("pooling_mode") or flagged or "mean"
            self._modes = [modes] if isinstance(modes, str) else list(modes)
            self._pool_prompt = config.get("include_prompt", True)
        elif kind == "Dense":
            config = self._checkpoint.read_json(str(folder / "config.json"))
            weights = self._weights(folder)
            activation = config.get("activation_function", "Tanh").rpartition(".")[2]
            dense = PackedLinear(weights["linear.weight"], weights.get("linear.bias"))
            self._head += [dense, getattr(nn, activation)()]
        elif kind == "Normalize":
            self._head.append(nn.functional.normalize)
        elif kind not in ("Transformer", "Dropout"):
            raise InputError(
                f"{self._checkpoint.name} has a {kind} module, which manyref cannot run. "
                "Choose a model made of Transformer, Pooling, Dense and Normalize modules."
            )

    def _weights(self, folder: PurePosixPath) -> dict[str, Any]:
        if path := self._checkpoint.file(str(folder / "model.safetensors")):
            weights = load_file(path)
        elif path := self._checkpoint.file(str(folder / "pytorch_model.bin")):
            weights = torch.load(path, map_location="cpu", weights_only=True)
        else:
            raise InputError(f"{self._checkpoint.name} lacks the weights in {folder}.")
        return {name: tensor.to(self._device, torch.float32) for name, tensor in weights.items()}

    @inference()
    def embed(
        self, texts: Sequence[str], long: Long = "windows", keep_unknown: bool = False
    ) -> NDArray[np.float32]:
        """One row a text. A long text's windows are averaged, by length, before the head."""
        tokenizer = self._encoder.tokenizer
        texts = [self._prompt + text.strip() for text in texts]
        encoded = tokenizer.encode(
            [t.lower() for t in texts] if self._lowercase else texts, keep_unknown
        )
        windows = [tokenizer.windows(ids, self._limit, long) for ids in encoded]
        sequences = [window for parts in windows for window in parts]
        counts = list(map(len, windows))
        owners = torch.from_numpy(np.repeat(np.arange(len(texts)), counts)).to(self._device)
        shares = [len(window) / sum(map(len, parts)) for parts in windows for window in parts]
        weights = torch.tensor(shares, dtype=torch.float32, device=self._device)[:, None]
        skip = 0
        if self._prompt and not self._pool_prompt:
            skip = len(tokenizer.prefix + tokenizer.encode([self._prompt.strip()])[0])
        vectors = torch.empty(0)
        for batch, states in self._encoder.states(sequences):
            pooled = self._pool(states, [len(sequences[n]) for n in batch], skip)
            if not len(vectors):
                vectors = pooled.new_zeros(len(texts), pooled.shape[1])
            vectors.index_add_(0, owners[batch], pooled * weights[batch])
        for layer in self._head:
            vectors = layer(vectors)
        return vectors.cpu().numpy()

    def _pool(self, states: Tensor, lengths: list[int], skip: int) -> Tensor:
        """Pool each sequence of a packed batch, passing over its first `skip` tokens."""
        sizes = np.array(lengths)
        kept = sizes - np.minimum(skip, sizes - 1)
        starts = np.cumsum(kept) - kept
        first, last = np.repeat(sizes - kept + 1, kept), np.repeat(sizes, kept)
        place = np.arange(kept.sum()) - np.repeat(starts, kept) + first
        rows = np.repeat(np.cumsum(sizes) - sizes, kept) + place - 1
        index, offsets, *places = (
            torch.from_numpy(array).to(self._device) for array in (rows, starts, place, first, last)
        )
        parts = [
            nn.functional.embedding_bag(index, states, offsets, mode="max")
            if mode == "max"
            else nn.functional.embedding_bag(
                index,
                states,
                offsets,
                mode="sum",
                per_sample_weights=_WEIGHTS[mode](*places).float(),
            )
            for mode in self._modes
        ]
        return torch.cat(parts, dim=1)


@stored
def load_sentence_encoder(
    models: Models, checkpoint: Checkpoint, hardware: Hardware
) -> SentenceEncoder:
    """Load a Sentence-Transformers model, or a plain encoder with mean pooling."""
    return SentenceEncoder(models, checkpoint, hardware)
