"""Choosing the implementation of `Generator` that serves a checkpoint."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from manyref.models.acceleration.families import stack_for
from manyref.models.acceleration.layers import speed_up
from manyref.models.acceleration.stacks import CausalStack
from manyref.models.generators.base import Generator
from manyref.models.generators.latent import load_latent
from manyref.models.generators.packed import Packed, PackedCausal, PackedSeq2Seq
from manyref.models.generators.plain import PlainCausal, PlainSeq2Seq
from manyref.models.generators.rules import end_tokens
from manyref.models.generators.vae import Vae
from manyref.models.hardware import Hardware
from manyref.models.loading.chats import Chats
from manyref.models.loading.downloads import Unlisted
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.kinds import is_decoder_only
from manyref.models.loading.networks import load_network, load_state, load_tokenizer
from manyref.models.loading.tokenizer import Tokenizer
from manyref.models.store import Models, stored

# A model's own taste in sampling, which a `Strategy` replaces.
_SAMPLING = "do_sample temperature top_k top_p min_p typical_p epsilon_cutoff eta_cutoff".split()


def as_generator(network: Any, tokenizer: Tokenizer, hardware: Hardware) -> Generator:
    """The fastest generator that gives a network's own values."""
    family = stack_for(network.config)
    if network.config.is_encoder_decoder:
        seq2seq = PlainSeq2Seq(network, tokenizer, hardware, pack=family is not None)
        return PackedSeq2Seq(seq2seq, family(network.get_decoder())) if family else seq2seq
    causal = PlainCausal(network, tokenizer, hardware)
    return PackedCausal(causal, family(network.base_model)) if family is CausalStack else causal


@stored
def load_generator(
    models: Models,
    checkpoint: Checkpoint,
    hardware: Hardware,
    state: tuple[Path, str] | None = None,
) -> Generator:
    """Load a network for inference. `state` is a state dict's path and digest."""
    decoder_only = is_decoder_only(checkpoint.name, checkpoint.config)
    with suppress(Unlisted):  # another program may have cached the model without it
        checkpoint.file("generation_config.json")
    kind = "AutoModelForCausalLM" if decoder_only else "AutoModelForSeq2SeqLM"
    network = load_network(checkpoint, kind, hardware)
    tokenizer = load_tokenizer(models, checkpoint)
    if state:
        load_state(network, state[0])
    settings = network.generation_config
    for name in _SAMPLING:
        setattr(settings, name, None)
    if decoder_only:  # a fine-tuned model's settings often lack the token that ends its turn
        settings.eos_token_id = sorted({*end_tokens(settings), *Chats(tokenizer).ends}) or None
        settings.pad_token_id = tokenizer.inner.pad_token_id or 0
    generator = as_generator(network, tokenizer, hardware)
    if isinstance(generator, Packed):
        speed_up(network, tokenizer, hardware, keep=network.get_output_embeddings())
    elif not decoder_only:  # some decoder-only layers read their linear layers' weights directly
        speed_up(network, tokenizer, hardware)
    latent = load_latent(checkpoint, hardware.device)
    return Vae(generator, latent) if latent else generator
