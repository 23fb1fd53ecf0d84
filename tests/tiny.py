"""Tiny networks with random weights and real tokenisers."""

import io
import json

import sentencepiece
import torch
import transformers

_ENCODER = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "initializer_range": 0.3,
}
_BART = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "init_std": 0.3,
    **{f"{side}_attention_heads": 4 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 64 for side in ("encoder", "decoder")},
    "max_position_embeddings": 64,
}
_T5 = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
_T5 |= {"decoder_start_token_id": 0}
_WORDPIECE = "sentence-transformers/all-MiniLM-L6-v2"
_BYTES = "FacebookAI/roberta-large"
_UNIGRAM = "google-t5/t5-small"
KINDS = {
    "bert": (_WORDPIECE, _ENCODER | {"max_position_embeddings": 64}),
    "electra": (_WORDPIECE, _ENCODER | {"embedding_size": 16}),
    "distilbert": (_WORDPIECE, {"dim": 32, "n_layers": 3, "n_heads": 4, "hidden_dim": 64}),
    "albert": (_WORDPIECE, _ENCODER | {"embedding_size": 16}),
    "deberta-v2": (
        _WORDPIECE,
        _ENCODER
        | {"relative_attention": True, "pos_att_type": ["c2p", "p2c"], "pooler_hidden_size": 32},
    ),
    "mpnet": (_BYTES, _ENCODER),
    "roberta": (_BYTES, _ENCODER | {"max_position_embeddings": 66}),
    "xlm-roberta": (_BYTES, _ENCODER),
    "camembert": (_UNIGRAM, _ENCODER),
    "bart": (_BYTES, _BART),
    "mbart": (_BYTES, _BART),
    "m2m_100": (_BYTES, _BART),
    "blenderbot": (_BYTES, _BART | {"encoder_no_repeat_ngram_size": 0}),
    "marian": (_BYTES, _BART | {"decoder_start_token_id": 1}),
    "pegasus": (_BYTES, _BART | {"decoder_start_token_id": 1}),
    "t5": (_UNIGRAM, _T5),
    "mt5": (_UNIGRAM, _T5),
    "umt5": (_UNIGRAM, _T5),
}
_CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
_DECODER = _ENCODER | {"num_hidden_layers": 2, "max_position_embeddings": 128}
_DECODER |= {"bos_token_id": 1, "eos_token_id": 2}
_GROUPED = _DECODER | {"num_key_value_heads": 2, "head_dim": 8}
_SLIDING = _GROUPED | {"sliding_window": 6}
_MIXED = _SLIDING | {"layer_types": ["sliding_attention", "full_attention"]}
_MIXED |= {"use_sliding_window": True}
# Decoder-only models. All but the last three run packed.
DECODERS = {
    **dict.fromkeys(("llama", "gemma", "phi", "olmo", "olmo2"), _GROUPED),
    **dict.fromkeys(("mistral", "phi3", "starcoder2"), _SLIDING),
    **dict.fromkeys(("qwen2", "qwen3", "smollm3", "gemma3_text", "olmo3"), _MIXED),
    **dict.fromkeys(("gpt2", "gpt_neox"), _DECODER),
    "mixtral": _SLIDING | {"num_local_experts": 3},
    "qwen3_moe": _GROUPED
    | {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 8},
    "gemma2": _MIXED,
    "opt": _DECODER | {"ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.3},
    "mamba": _DECODER,
}


class Models:
    def __init__(self, root):
        self.root = root

    def __call__(self, kind, labels=None, **overrides):
        """With `labels`, a classifier."""
        folder = self.root / "-".join([kind, str(len(labels or ())), *overrides])
        if not folder.exists():
            source, sizes = KINDS.get(kind) or (_CHAT, DECODERS[kind])
            tokenizer = transformers.AutoTokenizer.from_pretrained(source)
            extra = {"id2label": dict(enumerate(labels))} if labels else {}
            config = transformers.AutoConfig.for_model(
                kind,
                vocab_size=len(tokenizer),
                pad_token_id=tokenizer.pad_token_id,
                **sizes | overrides,
                **extra,
            )
            head = "ForSeq2SeqLM" if config.is_encoder_decoder else ""
            if labels:
                head = "ForSequenceClassification"
            elif kind in DECODERS:
                head = "ForCausalLM"
            torch.manual_seed(0)
            getattr(transformers, f"AutoModel{head}").from_config(config).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        return folder


def pieces(path, texts):
    """Train a SentencePiece model on some texts, save it, and give its pieces."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*texts, "a"]),
        model_writer=model,
        vocab_size=48,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return list(map(processor.id_to_piece, range(3, len(processor))))


def vocabulary(path, pieces):
    tokens = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *pieces])
    path.write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    return str(path)
