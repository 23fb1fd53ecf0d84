"""Decoding against transformers' `generate`."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from scipy.stats import chisquare
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, TopPLogitsWarper

import manyref
from manyref.models.generators.decoding import decode
from manyref.models.generators.load import load_generator
from manyref.models.generators.objective import Objective
from manyref.models.generators.sampling import _draw, _draw_on_device
from manyref.models.generators.strategy import Strategy
from manyref.models.generators.vae import Vae
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import locate
from manyref.models.store import Models

pytestmark = pytest.mark.slow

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
    some = np.zeros(300, dtype=int), seeds[:300], 1, top_p
    on_device = _draw_on_device(logits.softmax(1), *some)
    assert (on_device == _draw(logits.softmax(1).numpy(), *some)).all()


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


def test_a_source_is_stripped_as_in_training(models):
    plain, spaced = manyref.generate(models("bart"), ["No.", " No.\n"], 2, "beam", max_tokens=6)
    assert plain.outputs == spaced.outputs


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_a_vae_decodes_and_scores_alike_packed_and_plain(models, tmp_path, kind):
    objective = Objective(locate(str(models(kind))), "cpu", 2)
    objective.latent.projections.data.normal_(generator=torch.Generator().manual_seed(0))
    objective.latent.prior_layer.bias.data[:2] = 0.5
    objective.save(tmp_path)
    packed = load_generator(Models(), locate(str(tmp_path)), Hardware("cpu"))
    plain = Vae(packed.inner.plain, packed.latent)
    sources = [(5, 6, 7, 2), (8, 2)]
    for name in ("vae", "nucleus", "beam"):
        strategy = Strategy(name, 3, max_tokens=5)
        ours, theirs = (dict(decode(m, sources, [1, 2], strategy)) for m in (packed, plain))
        assert ours == theirs
        assert len(set(ours[0])) > 1
    pairs = [(source, target) for source in sources for target in sources]
    ours, theirs, unshifted = (
        np.concatenate(model.log_probs(pairs)) for model in (packed, plain, packed.inner)
    )
    assert ours == approx(theirs, abs=1e-4)
    assert ours != approx(unshifted, abs=1e-2)


def test_the_command_writes_rows_that_score_reads(cli, write, models):
    write("sources.txt", "\n".join(SOURCES))
    options = ["-r", write("refs.txt", "a\tb\nc\te\nd\tf\n"), "-k", 4, "--max-tokens", 5]
    cli("generate", models("bart"), "sources.txt", *options, "-o", "mine.jsonl")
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
