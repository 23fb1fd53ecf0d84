"""Decoding against transformers' `generate`."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, TopPLogitsWarper

import manyref
from manyref.models.generators.search import _draw

SOURCES = ["The ferry leaves at noon.", "No.", "We sell warm bread and cold milk every single day."]


@pytest.fixture
def talker(models, tmp_path):
    """A tiny model that favours a few tokens and the end, so that beams finish and repeat."""

    def make(kind, **settings):
        folder = shutil.copytree(models(kind), tmp_path / kind)
        model = AutoModelForSeq2SeqLM.from_pretrained(folder)
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias[0, [2, *range(10, 16)]] = 20
        model.generation_config.update(num_beams=4, **settings)
        model.generation_config._from_model_config = False
        model.save_pretrained(folder)
        return folder, model, AutoTokenizer.from_pretrained(folder)

    return make


def theirs(model, tokenizer, source, **settings):
    sequences = model.generate(**tokenizer(source, return_tensors="pt"), **settings)
    return tuple(
        text.strip() for text in tokenizer.batch_decode(sequences, skip_special_tokens=True)
    )


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bart", {}),
        ("bart", {"no_repeat_ngram_size": 2, "forced_bos_token_id": 0, "early_stopping": True}),
        ("bart", {"length_penalty": 2.0, "min_length": 5, "early_stopping": "never"}),
        ("bart", {"forced_eos_token_id": None, "length_penalty": 0.0}),
        ("bart", {"repetition_penalty": 1.3, "eos_token_id": [2, 11]}),
        ("bart", {"encoder_repetition_penalty": 9.0, "encoder_no_repeat_ngram_size": 1}),
        ("bart", {"suppress_tokens": [10], "begin_suppress_tokens": [2, 11, 12]}),
        (
            "bart",
            {"sequence_bias": [[[10, 11], 3.0]], "exponential_decay_length_penalty": (3, 1.5)},
        ),
        ("marian", {"bad_words_ids": [[2], [10], [11, 12]], "renormalize_logits": True}),
        *((kind, {}) for kind in ("pegasus", "m2m_100", "t5", "blenderbot")),
    ],
)
def test_beam_search(talker, kind, settings):
    folder, model, tokenizer = talker(kind, **settings)
    for k, beams in ((3, 3), (1, 1), (2, 5)):
        ours = manyref.generate(folder, SOURCES, k, "beam", beams=beams, max_tokens=12)
        expected = [
            theirs(model, tokenizer, s, num_beams=beams, num_return_sequences=k, max_new_tokens=12)
            for s in SOURCES
        ]
        assert [example.outputs for example in ours] == expected


@pytest.mark.parametrize("top_p", [0.05, 0.7, 1.0])
def test_draws_follow_the_nucleus(top_p):
    logits = torch.randn(1, 700, generator=torch.Generator().manual_seed(0))
    expected = TopPLogitsWarper(top_p)(None, logits).double().softmax(1)[0].numpy()
    seeds = np.arange(200_000, dtype=np.uint64)
    counts = np.bincount(
        _draw(logits.softmax(1).numpy(), np.zeros(len(seeds), dtype=int), seeds, 1, top_p),
        minlength=700,
    )
    assert not counts[expected == 0].any()
    assert chisquare(counts[expected > 0], expected[expected > 0] * len(seeds)).pvalue > 0.001


@pytest.mark.parametrize("kind", ["bart", "blenderbot"])
def test_sampled_sequences_follow_transformers(talker, kind):
    folder, model, tokenizer = talker(kind)
    settings = {"top_p": 0.8, "temperature": 1.2}
    ours = Counter(manyref.generate(folder, SOURCES[:1], 1500, max_tokens=4, **settings)[0].outputs)
    torch.manual_seed(0)
    peer = Counter(
        theirs(
            model,
            tokenizer,
            SOURCES[0],
            do_sample=True,
            num_beams=1,
            top_k=0,
            num_return_sequences=400,
            max_new_tokens=4,
            **settings,
        )
    )
    for text, count in peer.most_common(8):
        share = ours[text] / 1500
        assert abs(count / 400 - share) < 4 * (share * (1 - share) / 300) ** 0.5


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_samples_depend_on_the_seed_and_the_example_alone(models, kind):
    rows = [{"id": n, "source": source} for n, source in enumerate(SOURCES)]
    first, again, alone, other = (
        [
            example.outputs
            for example in manyref.generate(
                models(kind), some, 2, max_tokens=5, top_p=0.3, seed=seed
            )
        ]
        for some, seed in ((rows, 0), (rows, 0), (rows[2:], 0), (rows, 1))
    )
    assert first == again != other
    assert first[2:] == alone


def test_the_command_writes_rows_that_score_reads(cli, write, models):
    write("sources.txt", "\n".join(SOURCES))
    cli(
        "generate",
        models("bart"),
        "sources.txt",
        "-r",
        write("refs.txt", "a\tb\nc\nd\n"),
        "-k",
        4,
        "--max-tokens",
        5,
        "-o",
        "mine.jsonl",
    )
    (system,) = json.loads(cli("score", "mine.jsonl", "-m", "bleu", "--json").out)["systems"]
    assert (system["name"], system["examples"], system["outputs"]) == ("mine", 3, 4)
    for extra, message in (
        (["--strategy", "vae"], "not a VAE"),
        (["--strategy", "beam", "--top-p", 0.5], "--top-p is for nucleus"),
    ):
        assert (
            message
            in cli("generate", models("bart"), "sources.txt", "-o", "x.jsonl", *extra, status=2).err
        )
    assert not Path("x.jsonl").exists()
