"""BERTScore and Sentence-BERT against their reference packages, on many architectures."""

import json

import pytest
import torch
from pytest import approx
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoModel

import manyref
from manyref.models.encoders import encoder as encoder_module
from manyref.models.encoders.encoder import load_encoder
from manyref.models.hardware import Hardware, run_batches
from manyref.models.loading.hub import locate
from manyref.models.loading.identity import short_name
from manyref.models.store import Models
from manyref.scoring.settings import start_run
from manyref.similarity.bertscore import BertScore
from manyref.similarity.bertscore_tables import LAYERS
from manyref.text.language import detect_language
from tests import oracles, shared, tiny
from tests.helpers import value

pytestmark = pytest.mark.slow

OUTPUTS = ["The ferry leaves at noon.", "We sell warm bread and cold milk every single day.", "No."]
REFERENCES = [
    "At noon the boat departs.",
    "The bread is sold here.",
    "The snow fell all night long.",
]


def scores(metric):
    return manyref.score(OUTPUTS, REFERENCES, metrics=metric)[metric].per_example


@pytest.mark.large
def test_parity(parity):
    metrics = [name for name in parity[0]["expected"] if "bert" in name]
    columns = ([case[key] for case in parity] for key in ("outputs", "references"))
    result = manyref.score(*columns, metrics=metrics)
    for metric in metrics:
        assert result[metric].per_example == approx(
            [c["expected"].get(metric) for c in parity], abs=1e-4
        )


@pytest.mark.large
def test_rescaling_by_the_published_baseline():
    scorer = oracles.bert_scorer("FacebookAI/roberta-large", 17)
    import bert_score

    table = f"{bert_score.__path__[0]}/rescale_baseline/en/roberta-large.tsv"
    scorer._rescale_with_baseline, scorer.baseline_path = True, table
    for part, expected in zip(
        ("precision", "recall", "f"), scorer.score(OUTPUTS, REFERENCES), strict=True
    ):
        assert scores(f"bertscore:rescale=true,part={part}") == approx(expected.tolist(), abs=1e-4)


DEBERTAS = [
    {"position_buckets": 8, "share_att_key": True, "norm_rel_ebd": "layer_norm"},
    {"max_relative_positions": 5, "conv_kernel_size": 3, "position_biased_input": False},
    {"pos_att_type": ["c2p"]},
]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [*((kind, {}) for kind in tiny.KINDS), *(("deberta-v2", settings) for settings in DEBERTAS)],
)
def test_states_equal_a_plain_forward_pass(models, kind, settings):
    folder = models(kind, **settings)
    encoder = load_encoder(Models(), locate(str(folder)), Hardware("cpu"))
    plain = AutoModel.from_pretrained(folder)
    plain = plain.get_encoder() if plain.config.is_encoder_decoder else plain
    sequences = [list(range(5, 5 + length)) for length in (3, 60, 3, 17, 16, 1)]
    for batch, states in encoder.states(sequences):
        expected = [
            plain(input_ids=torch.tensor([sequences[n]])).last_hidden_state[0] for n in batch
        ]
        torch.testing.assert_close(states, torch.cat(expected), atol=1e-4, rtol=0)


@pytest.mark.parametrize("idf", [False, True])
@pytest.mark.parametrize(
    ("kind", "layer"), [("bert", 2), ("bert", 0), ("roberta", 3), ("distilbert", 1), ("bart", 1)]
)
def test_bertscore(models, kind, layer, idf):
    scorer = oracles.bert_scorer(models(kind), layer, idf=idf)
    if idf:
        scorer.compute_idf(REFERENCES)
    expected = scorer.score(OUTPUTS, REFERENCES, batch_size=1)
    for part, values in zip(("precision", "recall", "f"), expected, strict=True):
        metric = f"bertscore:model={models(kind)},layer={layer},idf={idf},part={part}"
        assert scores(metric) == approx(values.tolist(), abs=1e-4)


@pytest.mark.parametrize("pooling", [*modules.Pooling.POOLING_MODES, ("max", "mean")])
@pytest.mark.parametrize("extras", [False, True])
def test_sbert_honours_the_models_own_layers(models, tmp_path, pooling, extras):
    layers = [
        modules.Transformer(str(models("bert"))),
        modules.Pooling(32, pooling, include_prompt=False),
    ]
    settings = {}
    if extras:
        width = layers[1].get_embedding_dimension()
        layers += [modules.Dense(width, 12, use_residual=True), modules.Dense(12, 8)]
        layers += [modules.Dense(8, 8, use_residual=True), modules.Normalize()]
        settings = {"prompts": {"q": "a query: "}, "default_prompt_name": "q", "truncate_dim": 5}
    model = SentenceTransformer(modules=layers, **settings)
    model.save(str(tmp_path))
    for distance in ("cosine", "euclidean"):
        model.similarity_fn_name = distance
        expected = model.similarity_pairwise(model.encode(OUTPUTS), model.encode(REFERENCES))
        assert scores(f"sbert:model={tmp_path},distance={distance}") == approx(
            expected.tolist(), abs=1e-4
        )


@pytest.mark.parametrize(
    ("file", "setting"),
    [
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"max_length": 4}}}),
        ("1_Pooling/config.json", {"pooling_mode": "median"}),
        ("2_Dense/config.json", {"module_input_name": "token_embeddings"}),
        ("2_Dense/config.json", {"activation_function": "mine.Tanh"}),
    ],
)
def test_sbert_refuses_a_setting_that_it_cannot_follow(models, tmp_path, file, setting):
    layers = [modules.Transformer(str(models("bert"))), modules.Pooling(32), modules.Dense(32, 8)]
    SentenceTransformer(modules=layers).save(str(tmp_path))
    (tmp_path / file).write_text(json.dumps(json.loads((tmp_path / file).read_text()) | setting))
    with pytest.raises(ValueError, match="which manyref cannot run"):
        scores(f"sbert:model={tmp_path}")


def test_every_published_layer_is_known():
    from bert_score.utils import model2layers

    assert {short_name(name): layer for name, layer in model2layers.items()} == LAYERS


def test_idf_counts_only_what_is_read_of_a_cut_text_and_loads_no_weights(models, monkeypatch):
    monkeypatch.setattr(encoder_module, "load_network", None)
    kept = "rain " * 62

    def idf(end, long):
        similarity = BertScore(model=str(models("roberta")), idf=True, long=long)
        similarity.prepare(start_run([[manyref.Example(("a",), (kept + end, "snow"))]], lang="en"))
        return similarity.settings()["idf"]

    assert idf("won", "truncate") == idf("", "truncate") == idf("", "windows")
    assert idf("won", "windows") != idf("", "windows")


def test_a_layer_that_is_not_there_is_refused(models):
    with pytest.raises(ValueError, match="has 3 layers"):
        value(f"bertscore:model={models('bert')},layer=4", "a", "b")


@pytest.mark.large
def test_another_language_selects_a_multilingual_model():
    german = ["Die Fähre fährt mittags ab.", "Wir verkaufen warmes Brot."]
    for texts, lang in ((german, None), (OUTPUTS, "fr")):
        assert (
            "multilingual"
            in manyref.score(texts, texts, metrics="sbert", lang=lang)["sbert"].signature
        )
    assert (
        "all-MiniLM"
        in manyref.score(german, german, metrics="sbert", lang="en-GB")["sbert"].signature
    )


def test_english_in_any_shape_stays_english(data):
    for name in (
        "systems/dialog_decoding_sets",
        "judged/bagel",
        "commongen/dev",
        "judged/wmt19_kk-en",
    ):
        for size in (1, 3, 500):
            texts = [
                text
                for row in shared.rows(name)[:size]
                for text in row["references"] or row["outputs"]
            ]
            assert detect_language(texts) == "en"
    assert detect_language(row["source"] for row in shared.rows("commongen/dev")) == "en"
    assert detect_language(f"w{n} tok{n}" for n in range(300)) == "en"
    assert detect_language(row["source"] for row in shared.rows("judged/wmt19_lt-en")) == "lt"


def test_batches_shrink_when_memory_runs_out():
    def work(part):
        if part.stop - part.start > 2:
            raise torch.OutOfMemoryError
        return list(range(9))[part]

    assert [n for _, result in run_batches([10] * 9, 80, work) for n in result] == list(range(9))
