"""Telling from its configuration alone whether a model can write, before its weights are fetched."""

from collections.abc import Mapping
from typing import Any

from manyref.runtime.errors import InputError


def is_decoder_only(name: str, config: Mapping[str, Any]) -> bool:
    """True for a model like Llama, and False for one like BART or T5. Any other is refused."""
    from transformers.models.auto import modeling_auto as known

    kind = config.get("model_type")
    if kind == "fsmt":
        raise InputError(f"{name} is an FSMT model, which manyref cannot run. Use another.")
    if kind in known.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
        return False
    # transformers can also run an encoder such as BERT from left to right, untrained for it.
    is_encoder = kind in known.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not config.get("is_decoder")
    if kind in known.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and not is_encoder:
        return True
    raise InputError(
        f"{name} is neither a sequence-to-sequence nor a decoder-only language model. "
        "Use one like BART, T5 or Llama."
    )


def check_generator(name: str, config: Mapping[str, Any]) -> None:
    """Refuse a model that cannot write."""
    is_decoder_only(name, config)


def check_seq2seq(name: str, config: Mapping[str, Any]) -> None:
    """Refuse a model that `train` cannot fine-tune."""
    if is_decoder_only(name, config):
        raise InputError(
            f"{name} is a decoder-only model, and train takes sequence-to-sequence ones like BART "
            "or T5. Fine-tune it with TRL instead."
        )
