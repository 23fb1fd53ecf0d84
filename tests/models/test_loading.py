"""Finding a model's files, and recognising a model by its weights."""

import json
import shutil
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
import transformers
from pytest import approx

import manyref
from manyref.models.generators.objective import Objective
from manyref.models.loading import downloads
from manyref.models.loading.hub import locate
from manyref.models.loading.identity import is_model
from tests import tiny
from tests.helpers import value
from tests.oracles import PlainBartScore

pytestmark = pytest.mark.slow

COMMIT = "c0ffee" + "0" * 34


class FakeHub:
    """Serves folders by name into a fresh cache. With no `models`, it cannot be reached."""

    def __init__(self, cache):
        self.cache, self.models = cache, {}

    def files(self, name):
        folder = self.models[name]
        return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]

    def model_info(self, name, **_):
        siblings = [SimpleNamespace(rfilename=file, size=1) for file in self.files(name)]
        return SimpleNamespace(sha=COMMIT, siblings=siblings)

    def snapshot_download(self, name, revision=None, allow_patterns=()):
        repository = self.cache / f"models--{name.replace('/', '--')}"
        for file in allow_patterns:
            (target := repository / "snapshots" / COMMIT / file).parent.mkdir(0o777, True, True)
            shutil.copy(self.models[name] / file, target)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(COMMIT)
        return repository / "snapshots" / COMMIT

    def hf_hub_download(self, name, file, revision=None):
        return self.snapshot_download(name, revision, [file]) / file

    def cut_off(self):
        self.models = {}
        downloads._listing.cache_clear()


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """`serve({name: folder})` puts a fake in place of the hub and its cache."""

    def serve(models):
        fake = FakeHub(tmp_path / "cache")
        fake.models = models
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(fake.cache))
        monkeypatch.setattr(huggingface_hub, "HfApi", lambda: fake)
        for function in ("snapshot_download", "hf_hub_download"):
            monkeypatch.setattr(huggingface_hub, function, getattr(fake, function))
        return fake

    yield serve
    downloads._listing.cache_clear()


@pytest.mark.parametrize("cached_by_transformers", [False, True])
def test_a_vae_from_the_hub_keeps_its_latent_variable(
    serve, models, tmp_path, cached_by_transformers
):
    Objective(locate(str(models("bart"))), "cpu", 2).save(folder := tmp_path / "vae")
    fake = serve({"me/vae": folder})
    if cached_by_transformers:
        fake.snapshot_download("me/vae", None, set(fake.files("me/vae")) - {downloads.LATENT})
    ours, theirs = (
        manyref.generate(m, ["Why?"], 2, "vae", max_tokens=4) for m in ("me/vae", folder)
    )
    assert ours[0].outputs == theirs[0].outputs


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_offline_a_vae_is_not_run_without_its_latent_variable(serve, models, tmp_path, kind):
    Objective(locate(str(models(kind))), "cpu", 2).save(folder := tmp_path / "vae")
    fake = serve({"me/vae": folder})
    fake.snapshot_download("me/vae", None, set(fake.files("me/vae")) - {downloads.LATENT})
    fake.cut_off()
    with pytest.raises(ValueError, match="without latent"):
        manyref.generate("me/vae", ["Why?"], 2, "beam", max_tokens=4)


def test_a_chat_template_is_fetched_and_a_wrong_model_is_not(serve, models):
    fake = serve({"me/chat": models("llama"), "me/bert": models("bert")})
    assert (locate("me/chat").path / "chat_template.jinja").is_file()
    with pytest.raises(ValueError, match="neither a sequence-to-sequence nor a decoder-only"):
        manyref.generate("me/bert", ["Why?"])
    assert not list(fake.cache.glob("models--me--bert/**/*.safetensors"))


def test_a_short_name_finds_its_owner(serve, models):
    serve({"sentence-transformers/mini": models("bert"), "FacebookAI/roberta-x": models("roberta")})
    assert locate("mini").name == "sentence-transformers/mini"
    assert locate("roberta-x").name == "FacebookAI/roberta-x"
    with pytest.raises(ValueError, match="cannot get the model absent:"):
        locate("absent")


def test_a_cached_plain_encoder_needs_no_hub(serve, models, tmp_path):
    pretrained = shutil.copytree(models("bert"), tmp_path / "pretrained")
    config = json.loads((pretrained / "config.json").read_text())
    (pretrained / "config.json").write_text(
        json.dumps(config | {"architectures": ["XForMaskedLM"]})
    )
    fake = serve({"me/ours": models("bert"), "me/bare": models("bert"), "me/head": pretrained})
    locate("me/ours")
    for name in ("me/bare", "me/head"):  # as transformers caches them
        fake.snapshot_download(name, None, fake.files(name))
    fake.cut_off()
    expected = approx(value(f"sbert:model={models('bert')}", "a cat", "a dog"))
    assert value("sbert:model=me/ours", "a cat", "a dog") == expected
    assert value("sbert:model=me/head", "a cat", "a dog") == expected
    with pytest.raises(ValueError, match=r"without modules\.json, and the hub cannot be reached"):
        value("sbert:model=me/bare", "a cat", "a dog")  # it may pool in another way


def test_an_adapter_is_refused_as_one(serve, write, tmp_path):
    write("lora/adapter_config.json", "{}"), write("lora/adapter_model.safetensors", "")
    serve({"me/lora": tmp_path / "lora"})
    for name in ("lora", "me/lora"):
        with pytest.raises(ValueError, match=r"PEFT adapter.*merge_and_unload"):
            locate(name)


def test_byt5_needs_no_vocabulary_file(tmp_path):
    transformers.ByT5Tokenizer().save_pretrained(tmp_path)
    config = transformers.T5Config(vocab_size=384, **tiny.KINDS["t5"][1])
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    expected = PlainBartScore(tmp_path)(["Où?"], ["Là, 猫."])[0]
    name = f"bartscore:model={tmp_path},direction=precision"
    assert value(name, "Là, 猫.", "Où?") == approx(expected, abs=1e-4)


def test_a_model_is_known_by_its_weights_and_not_by_its_name(serve, models, tmp_path):
    name = "google/bert_uncased_L-2_H-128_A-2"  # BERTScore reads its first layer
    serve({name: models("bert")})
    expected = value(f"bertscore:model={name}", "a cat", "a dog")
    network = transformers.AutoModelForMaskedLM.from_pretrained(models("bert"))
    copy, tuned = tmp_path / "mine", tmp_path / name
    for folder in (copy, tuned):  # with a head, other keys and the older format
        shutil.copytree(models("bert"), folder, ignore=shutil.ignore_patterns("*.safetensors"))
        torch.save(network.state_dict(), folder / "pytorch_model.bin")
        network.bert.encoder.layer[2].output.dense.weight.data += 1e-6
    assert [is_model(locate(str(folder)), name) for folder in (copy, tuned)] == [True, False]
    assert value(f"bertscore:model={copy}", "a cat", "a dog") == approx(expected)
    result = manyref.score(["a cat"], ["a dog"], metrics=f"bertscore:model={tuned}")
    assert "layer=3" in result[f"bertscore:model={tuned}"].signature
    assert "lists no best layer" in " ".join(result.notes)


def test_another_owners_model_of_the_same_name_is_another_model(serve, models):
    serve({"me/roberta-large": models("roberta")})
    assert not is_model(locate("me/roberta-large"), "FacebookAI/roberta-large")


@pytest.mark.large
def test_a_saved_copy_is_known_with_nothing_in_the_cache(serve, tmp_path):
    name = "distilbert/distilbert-base-uncased"
    expected, path = (
        value(f"bertscore:model={name},rescale=true", "a cat", "a dog"),
        locate(name).path,
    )
    transformers.AutoModel.from_pretrained(path).save_pretrained(tmp_path / "mine")
    transformers.AutoTokenizer.from_pretrained(path).save_pretrained(tmp_path / "mine")
    serve({})
    found = value(f"bertscore:model={tmp_path}/mine,rescale=true", "a cat", "a dog")
    assert found == approx(expected)
