"""`reward` on tiny random networks, against plain transformers."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers

import manyref
from manyref.quality.reward import Reward

SOURCE = "Name a fruit."
OUTPUTS = ["A pear.", "I would say that a ripe plum is the best of them.", "No."]


def rewards(folder, outputs=OUTPUTS, source=SOURCE, options=""):
    metric = f"reward:model={folder}{options}"
    return manyref.score([outputs], None, [source], [metric])[metric].per_output[0]


def plain(folder, encode):
    """(outputs, classes), one output at a time."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        return np.array([network(**encode(tokenizer, text)).logits[0].numpy() for text in OUTPUTS])


def as_pair(tokenizer, text):
    return tokenizer(SOURCE, text, return_tensors="pt")


@pytest.mark.parametrize("padding", [2, 0, None])
@pytest.mark.slow
def test_a_chat_goes_through_the_template(models, tmp_path, padding):
    folder = shutil.copytree(models("llama", ("reward",)), tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"pad_token_id": padding}))
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": SOURCE}]

    def encode(tokenizer, text):
        whole = [*chat, {"role": "assistant", "content": text}]
        return tokenizer.apply_chat_template(whole, return_tensors="pt", return_dict=True)

    assert rewards(folder, source=chat) == pytest.approx(plain(folder, encode)[:, 0], abs=1e-4)


@pytest.mark.parametrize("kind", ["bert", "deberta-v2"])
@pytest.mark.slow
def test_without_a_template_it_reads_a_pair_or_a_lone_text(models, kind):
    folder = models(kind, ("reward",))
    assert rewards(folder) == pytest.approx(plain(folder, as_pair)[:, 0], abs=1e-4)
    alone = plain(folder, lambda tokenizer, text: tokenizer(text, return_tensors="pt"))
    assert rewards(folder, source=None) == pytest.approx(alone[:, 0], abs=1e-4)


def test_several_classes_give_the_log_odds_of_the_good_one(models):
    folder = models("bert", ("neutral", "ENTAILMENT", "contradiction"))
    chances = torch.tensor(plain(folder, as_pair)).softmax(1)[:, 1]
    found = rewards(folder, options=",good=entailment")
    assert found == pytest.approx(chances.logit().tolist(), abs=1e-4)
    with pytest.raises(ValueError, match="good="):
        rewards(folder)


@pytest.mark.slow
def test_a_blank_gets_the_floor_and_overall_gets_a_chance(models):
    folder = models("llama", ("reward",))
    reward, blank = rewards(folder, ["A pear.", " "])
    assert blank == -50 < reward
    assert rewards(folder, ["A pear."], options=",floor=40") == [40]
    metric = f"overall:quality=reward:model={folder},centre=1,scale=2,weight=0"
    metric += f",encoder={models('bert')}"
    found = manyref.score([["A pear.", " "]], None, [SOURCE], [metric])[metric].value
    assert found == pytest.approx(1 / (1 + np.exp((1 - reward) / 2)) / 2, abs=1e-5)


@pytest.mark.slow
def test_overall_does_not_depend_on_where_the_model_has_its_zero(models, monkeypatch):
    metric = f"overall:quality=reward:model={models('llama', ('reward',))},encoder={models('bert')}"

    def overall():
        outputs = [["A pear.", "A plum, I think."]]
        return manyref.score(outputs, None, [SOURCE], [metric], cache=False)[metric].value

    before, plain = overall(), Reward._rewards
    monkeypatch.setattr(Reward, "_rewards", lambda *given: plain(*given) - 20)
    assert 0.1 < before < 0.9
    assert overall() == pytest.approx(before, abs=1e-5)


def test_all_of_a_long_output_is_read(models):
    folder, filler = models("llama", ("reward",)), "and so on " * 100
    outputs = [f"{a} {filler} {b} {filler} {c}" for a, b, c in ("abc", "xbc", "axc", "abx")]
    assert len(set(rewards(folder, outputs, "Go on. " * 300))) == 4


def test_refusals(models):
    with pytest.raises(ValueError, match="judge:model="):
        rewards(models("llama"))
    with pytest.raises(ValueError, match="a source"):
        rewards(models("llama", ("reward",)), source=None)
    with pytest.raises(ValueError, match="model="):
        manyref.Scorer("reward")
