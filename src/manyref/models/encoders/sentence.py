"""Sentence embeddings, built as a Sentence-Transformers model's own files describe."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from manyref.models.acceleration.linear import PackedLinear
from manyref.models.encoders.encoder import Memory, load_encoder
from manyref.models.guest import inference
from manyref.models.hardware import Hardware
from manyref.models.loading.downloads import Unlisted
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import quietly, read_tensors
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
# The only values that manyref follows, of the settings that it does not read.
_USUAL = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
}
_PRETRAINING_HEADS = ("ForMaskedLM", "ForPreTraining", "LMHeadModel", "ForConditionalGeneration")


class SentenceEncoder:
    """An encoder, its pooling, and any dense and normalising layers after that."""

    def __init__(self, models: Models, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._checkpoint, self._device = checkpoint, hardware.device
        self._modes, self._pool_prompt = ["mean"], True
        self._head: list[Callable[[Tensor], Tensor]] = []
        self._lowercase, self._prompt, self._width, limit = False, "", None, None
        if modules := _modules(checkpoint):
            for module in modules:
                self._add(module["type"].rpartition(".")[2], PurePosixPath(module["path"]))
            settings = checkpoint.read_json("sentence_bert_config.json")
            self._lowercase = settings.pop("do_lower_case", False)
            limit = settings.pop("max_seq_length", None)
            # The lengths are for a search's queries and documents, and no text here is either.
            self._refuse_unusual(
                settings, "module_output_name", "unpad_inputs", "query_length", "document_length"
            )
            settings = checkpoint.read_json("config_sentence_transformers.json")
            prompts = settings.get("prompts") or {}
            self._prompt = prompts.get(settings.get("default_prompt_name")) or ""
            self._width = settings.get("truncate_dim")
        self.encoder = load_encoder(models, checkpoint, hardware)
        self._limit = min(limit or self.encoder.limit, self.encoder.limit)

    def _add(self, kind: str, folder: PurePosixPath) -> None:
        if kind == "Pooling":
            config = self._checkpoint.read_json(str(folder / "config.json"))
            flagged = [
                m for flag, m in _POOLING_FLAGS.items() if config.pop(f"pooling_mode_{flag}", False)
            ]
            modes = config.pop("pooling_mode", None) or flagged or "mean"
            self._modes = [modes] if isinstance(modes, str) else list(modes)
            if not set(self._modes) <= set(_POOLING_FLAGS.values()):
                raise self._refusal(f"the pooling {modes}")
            self._pool_prompt = config.pop("include_prompt", True)
            self._refuse_unusual(config, "embedding_dimension", "word_embedding_dimension")
        elif kind == "Dense":
            self._head.append(self._dense(folder))
        elif kind == "Normalize":
            if (self._checkpoint.path / folder / "config.json").is_file():
                self._refuse_unusual(self._checkpoint.read_json(str(folder / "config.json")))
            self._head.append(nn.functional.normalize)
        elif kind not in ("Transformer", "Dropout"):
            raise self._refusal(f"a {kind} module")

    def _dense(self, folder: PurePosixPath) -> Callable[[Tensor], Tensor]:
        config = self._checkpoint.read_json(str(folder / "config.json"))
        weights = self._weights(folder)
        named = config.pop("activation_function", "torch.nn.Tanh")
        kind = getattr(nn, named.rpartition(".")[2], None) if named.startswith("torch.") else None
        if kind is None or any(key.startswith("activation") for key in weights):
            raise self._refusal(f"the activation {named}")
        has_residual = config.pop("use_residual", False)
        self._refuse_unusual(config, "in_features", "out_features", "bias")
        layer = PackedLinear(weights["linear.weight"], weights.get("linear.bias"))
        dense = nn.Sequential(layer, kind())
        if not has_residual:
            return dense
        projection = weights.get("residual.weight")  # where the layer changes the width
        residual = nn.Identity() if projection is None else PackedLinear(projection, None)
        return lambda vectors: dense(vectors) + residual(vectors)

    def _weights(self, folder: PurePosixPath) -> dict[str, Tensor]:
        names = [str(folder / name) for name in ("model.safetensors", "pytorch_model.bin")]
        names.sort(key=lambda name: not (self._checkpoint.path / name).is_file())
        path = next(filter(None, map(self._checkpoint.file, names)), None)
        if path is None:
            raise InputError(f"{self._checkpoint.name} lacks the weights in {folder}.")
        with quietly(self._checkpoint.name):
            weights = read_tensors(path)
        return {name: tensor.to(self._device, torch.float32) for name, tensor in weights.items()}

    def _refuse_unusual(self, settings: dict[str, Any], *harmless: str) -> None:
        for name, value in settings.items():
            if value and name not in harmless and value != _USUAL.get(name):
                raise self._refusal(f"the setting {name}={value!r}")

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"{self._checkpoint.name} has {what}, which manyref cannot run. Choose a model made of "
            "plain Transformer, Pooling, Dense and Normalize modules."
        )

    @inference()
    def embed(
        self,
        texts: Sequence[str],
        long: Long = "windows",
        keep_unknown: bool = False,
        memory: Memory | None = None,
    ) -> NDArray[np.float32]:
        """Return the embeddings, (texts, width).

        A long text's windows are pooled, and then averaged by their lengths. `memory` is that of
        `Encoder.states`.
        """
        tokenizer = self.encoder.tokenizer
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
        for batch, states in self.encoder.states(sequences, memory):
            pooled = self._pool(states, [len(sequences[n]) for n in batch], skip)
            if not len(vectors):
                vectors = pooled.new_zeros(len(texts), pooled.shape[1])
            vectors.index_add_(0, owners[batch], pooled * weights[batch])
        for layer in self._head:
            vectors = layer(vectors)
        return vectors[:, : self._width].cpu().numpy()

    def _pool(self, states: Tensor, lengths: list[int], skip: int) -> Tensor:
        """Pool states, (tokens, width), into one vector per sequence, without its first `skip` tokens."""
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


def _modules(checkpoint: Checkpoint) -> list[dict[str, Any]]:
    """A Sentence-Transformers model's modules. A plain encoder has none."""
    try:
        return list(checkpoint.read_json("modules.json"))
    except Unlisted:
        # Sentence-Transformers saves its networks without a head.
        architectures = checkpoint.config.get("architectures") or ()
        if any(name.endswith(_PRETRAINING_HEADS) for name in architectures):
            return []
        raise


@stored
def load_sentence_encoder(
    models: Models, checkpoint: Checkpoint, hardware: Hardware
) -> SentenceEncoder:
    """Load a Sentence-Transformers model, or a plain encoder with mean pooling."""
    return SentenceEncoder(models, checkpoint, hardware)
