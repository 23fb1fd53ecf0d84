"""Inputs that other tools get wrong."""

import random
import subprocess
import sys

import pytest
from pytest import approx

import manyref
from manyref.models.encoders import encoder
from manyref.models.store import Models, forget_recent
from tests.helpers import value

FERRY = "the ferry leaves at noon"
RAIN = "rain " * 600


@pytest.fixture(params=["bertscore", "sbert"])
def neural(request, models):
    return f"{request.param}:model={models('bert')}"


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_value_does_not_depend_on_its_neighbours(neural):
    rng = random.Random(0)
    others = [" ".join(rng.choices(FERRY.split(), k=k)) for k in (1, 40, 3, 150, 9)]
    for metric in (neural, "bleu", "chrf++", "rougeLsum", "meteor"):
        alone = [value(metric, output, FERRY) for output in others]
        together = manyref.score(others, [FERRY] * 5, metrics=[metric, "rouge2"])[metric]
        assert together.per_example == approx(alone, abs=1e-5)


def test_corpus_bleu_in_either_order():
    outputs, references = [FERRY, "we sell warm bread"], [FERRY, "snow fell all night"]
    for step in (1, -1):
        result = manyref.score(outputs[::step], references[::step], metrics="corpus-bleu")
        assert result["corpus-bleu"].value == approx(59.69, abs=0.005)
    for wrong in ([references], references * 2):
        with pytest.raises(ValueError, match="outputs has 2 entries but references has"):
            manyref.score(outputs, wrong, metrics="corpus-bleu")


def test_the_value_is_the_mean():
    for seed in range(3):
        result = manyref.score(["a", "b", "a b"], ["a"] * 3, metrics="rouge1", seed=seed)
        assert result["rouge1"].value == approx(5 / 9)


@pytest.mark.parametrize("blank", ["", "\f", " \u200b\n"])
def test_blanks(blank, neural):
    for metric, floor in (("bleu", 0), ("meteor", 0), (neural, -1 if "sbert" in neural else 0)):
        assert value(metric, blank, FERRY) == floor
        assert value(f"coverage-{metric}", blank, FERRY) == floor
        assert value(metric, [FERRY, blank], FERRY) == approx(
            (value(metric, FERRY, FERRY) + floor) / 2
        )
    for metric in (
        "self-bleu",
        "self-chrf:against=rest",
        f"vendi-{neural}",
        f"self-{neural}",
        "distinct-1",
        "corpus-entropy-2",
    ):
        assert value(metric, [FERRY, blank]) == approx(value(metric, [FERRY, FERRY]), abs=1e-5)
    result = manyref.score(["a", "b"], ["a", blank], metrics="rouge1")
    assert result["rouge1"].per_example == [1, None]
    assert "no reference, example 1" in result.notes[0]


@pytest.mark.parametrize(
    "text", ["паром уходит в полдень", "渡轮中午出发", "เรือออกตอนเที่ยง", "नौका दोपहर को"]
)
def test_every_script_counts(text):
    assert value("rouge1", text, text) == value("rouge2", text, text) == 1
    assert value("bleu", text, text) == approx(100)
    assert 0 < value("rouge1", text[:-3], text) < 1
    assert 0 < value("bleu", text[:-3], text) < 100


def test_an_accent_typed_apart_is_the_same_text():
    assert value("chrf", "cafe\u0301", "caf\u00e9") == 100


def test_digits_are_not_all_that_counts():
    assert value("rouge1", "паром уходит в 12", "снег шёл 12") == approx(2 / 7)


@pytest.mark.parametrize("metric", ["bertscore", "sbert"])
@pytest.mark.parametrize(
    "pair",
    [
        ("dinner was 😍", "dinner was 🤮"),
        ("it is ꙮꙮ", "it is ꙭꙭ"),
        (RAIN + "we won", RAIN + "we lost"),
        ("x" * 200, "y" * 200),
    ],
)
@pytest.mark.slow
def test_unknown_tokens_and_long_tails_count(metric, pair):
    metric += ":model=sentence-transformers/all-MiniLM-L6-v2"
    assert value(metric, *pair) < 0.9999
    assert value(metric, pair[0], pair[0]) == approx(1, abs=1e-5)
    assert value(f"{metric},unknown=keep,long=truncate", *pair) == approx(1, abs=1e-5)


@pytest.mark.parametrize("kind", ["bert", "roberta", "t5"])
@pytest.mark.slow
def test_typed_control_tokens_stay_text(models, kind):
    from manyref.models.loading.hub import locate
    from manyref.models.loading.networks import load_tokenizer

    tokenizer = load_tokenizer(Models(), locate(str(models(kind))))
    texts = [f"so {token} and{token}" for token in tokenizer.inner.all_special_tokens[:8]]
    encoded = tokenizer.encode(texts)
    assert len(set(map(tuple, encoded))) == len(texts)
    assert not {token for ids in encoded for token in ids} & set(tokenizer.inner.all_special_ids)


def test_idf_of_identical_references(models):
    metric = f"bertscore:model={models('bert')},idf=true"
    same, other = manyref.score([FERRY, "the bread"], [FERRY] * 2, metrics=metric)[
        metric
    ].per_example
    assert same == approx(1, abs=1e-5)
    assert 0 < other < 1


def test_rescaling_needs_a_baseline(models):
    metric = f"bertscore:model={models('bert')}"
    with pytest.raises(ValueError, match="no published baseline"):
        value(f"{metric},rescale=true", "a", "b")
    assert value(f"{metric},baseline=0.5", "a", "b") == approx(2 * value(metric, "a", "b") - 1)


def test_ngram_metrics_need_no_torch_and_no_network():
    run_python(
        "import sys\n"
        "def audit(event, arguments):\n"
        "    assert event not in ('socket.connect', 'socket.getaddrinfo'), event\n"
        "sys.addaudithook(audit)\n"
        "import manyref.cli.main\n"
        "assert 'numba' not in sys.modules\n"
        "manyref.score([['a b', 'c']], ['a'], None, ['bleu', 'meteor', 'vendi-chrf'])\n"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )


def test_a_missing_model_is_an_error_with_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ValueError, match="hf download nobody/nothing"):
        value("sbert:model=nobody/nothing", "a", "b")
    with pytest.raises(ValueError, match="not a whole model"):
        value(f"sbert:model={tmp_path}", "a", "b")


def test_one_model_load_and_one_encoding(models, monkeypatch):
    loads, encoded = [], []
    load, forward = encoder.load_network, encoder.Encoder.forward
    monkeypatch.setattr(encoder, "load_network", lambda *a, **k: loads.append(a) or load(*a, **k))
    monkeypatch.setattr(encoder.Encoder, "forward", lambda e, s: encoded.extend(s) or forward(e, s))
    forget_recent()
    name = f"bertscore:model={models('electra')}"
    for _ in range(20):
        manyref.score(
            [["a", "b", "a"]], [["b", "c"]], metrics=[name, f"self-{name}", f"{name},part=recall"]
        )
    assert (len(loads), len(encoded)) == (1, 20 * 3)


@pytest.mark.parametrize(("metric", "count"), [("self-bertscore", 5000), ("vendi-sbert", 90000)])
@pytest.mark.slow
def test_large_sets_fit_in_memory(models, metric, count):
    peak = run_python(
        "import manyref\n"
        f"outputs = [f'item {{n}}' for n in range({count})]\n"
        f"(score,) = manyref.score([outputs], metrics='{metric}:model={models('bert')}').values()\n"
        "assert score.value > 0\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(peak) * 1024 < 2e9


def test_small_facts():
    assert value("distinct-1", ["thank you"] * 2) == value("distinct-2", ["thank you"] * 2) == 0.5
    assert value("meteor", "dogs chased red balls", "dog chase red ball") == approx(
        0.9922, abs=5e-5
    )
    for joint in " \n":
        pair = (f"Roads closed.{joint}Snow fell.", f"Snow fell.{joint}Roads closed.")
        assert (value("rougeL", *pair), value("rougeLsum", *pair)) == (0.5, 1)


def test_rouge_l_of_long_texts():
    words = [f"w{n % 700}" for n in range(5000)]
    changed = ["other" if n % 10 == 0 else word for n, word in enumerate(words)]
    assert value("rougeL", " ".join(words), " ".join(changed)) == approx(0.9)
