"""Which architectures run on packed rows, and the `Stack` that holds each one's forward pass."""

from typing import Any

from manyref.models.acceleration.relative import DebertaStack, MpnetStack
from manyref.models.acceleration.stacks import BartStack, BertStack, CausalStack, Stack, T5Stack

_FAMILIES: dict[type[Stack], str] = {
    BertStack: "bert roberta xlm-roberta camembert electra distilbert",
    MpnetStack: "mpnet",
    DebertaStack: "deberta-v2",
    BartStack: "bart mbart marian pegasus m2m_100",
    T5Stack: "t5 mt5",
    CausalStack: "llama mistral mixtral qwen2 qwen3 qwen3_moe smollm3 gemma gemma3_text phi phi3 "
    "olmo olmo2 olmo3 starcoder2 gpt2 gpt_neox",
}
_STACKS = {kind: stack for stack, kinds in _FAMILIES.items() for kind in kinds.split()}


def stack_for(config: Any) -> type[Stack] | None:
    """Return the stack that gives exactly a network's own values, or None if there is none."""
    stack = _STACKS.get(config.model_type)
    if stack is DebertaStack:
        both_terms = {"c2p", "p2c"} <= set(config.pos_att_type or ())
        return stack if config.relative_attention and both_terms else None
    rotary = getattr(config, "rope_parameters", None) or {}
    unusual = (
        rotary.get("rope_type") == "longrope"  # its positions change with the row's length
        or getattr(config, "final_logit_softcapping", None)
        or getattr(config, "attn_logit_softcapping", None)
        or getattr(config, "use_bidirectional_attention", False)
    )
    return None if unusual else stack
