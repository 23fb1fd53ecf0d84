"""BARTScore and Prism against a plain forward pass."""

import json
import math
import os
from statistics import fmean

import numpy as np
import pytest
import torch
import transformers
from pytest import approx

import manyref
from manyref.meta.rated import load_rated
from tests import shared, tiny
from tests.helpers import value
from tests.oracles import PlainBartScore

pytestmark = pytest.mark.slow

SOURCE = "The ferry to the island leaves at noon, and it is often late."
OUTPUTS = ["The ferry leaves at noon.", "The ferry leaves late.", "The ferry leaves", "Snow fell."]
REFERENCES = ["It leaves at twelve.", "The ferry is late."]


@pytest.mark.large
def test_parity(parity):
    metrics = [name for name in parity[0]["expected"] if "bartscore" in name]
    columns = ([case[key] for case in parity] for key in ("outputs", "references", "source"))
    for metric, score in manyref.score(*columns, metrics=metrics).items():
        assert score.per_example == approx([case["expected"][metric] for case in parity], abs=1e-4)


@pytest.mark.large
def test_the_authors_own_scores(data):
    metric = "bartscore:direction=precision,long=truncate"
    assert value(metric, "This is fun.", "This is interesting.") == approx(-2.51065, abs=1e-4)
    examples = [row[0] for row in load_rated("newsroom", data / "bartscore").rows]
    result = manyref.score(
        [e.outputs for e in examples], [e.references for e in examples], metrics=metric
    )
    expected = [
        row["bart_score_cnn_ref_hypo"] for row in shared.rows("judged/newsroom_author_scores")
    ]
    assert result[metric].per_example == approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "kind", ["bart", "t5", "mt5", "umt5", "blenderbot", "mbart", "marian", "pegasus", "m2m_100"]
)
def test_directions_and_reductions(models, kind):
    plain = PlainBartScore(models(kind))
    name = f"bartscore:model={models(kind)}"
    precision = np.array([plain(REFERENCES, [output] * 2, 1) for output in OUTPUTS])
    recall = np.array([plain([output] * 2, REFERENCES, 1) for output in OUTPUTS])
    expected = {
        name: (precision + recall).max(1).mean() / 2,
        f"{name},direction=precision,refs=mean": precision.mean(),
        f"coverage-{name},direction=recall": recall.max(0).mean(),
        f"{name},direction=faithfulness": fmean(plain([SOURCE] * 4, OUTPUTS, 1)),
    }
    result = manyref.score([OUTPUTS], [REFERENCES], [SOURCE], list(expected))
    assert {metric: score.value for metric, score in result.items()} == approx(expected, abs=1e-4)


def test_prompts(models, write):
    plain, name = (
        PlainBartScore(models("bart")),
        f"bartscore:model={models('bart')},direction=precision",
    )
    after, before = plain(["Given Well, so,", "Given"], ["Target", "Well, so, Target"])
    assert value(f"{name},prompt=Well, so,side=encoder", "Target", "Given") == approx(
        after, abs=1e-4
    )
    assert value(f"{name},prompt=Well, so", "Target", "Given") == approx(before, abs=1e-4)
    write("prompts.txt", "\ufeffWell, so\r\n\r\nThus\r\n")
    both = fmean([before, *plain(["Given"], ["Thus, Target"])])
    assert value(f"{name},prompts=prompts.txt", "Target", "Given") == approx(both, abs=1e-4)
    assert value(f"{name},prompts=builtin", "Target", "Given") < 0


def test_token_weights_and_explanations(models):
    name = f"bartscore:model={models('bart')},direction=precision"
    output, references = "The theatre is 😍", ["The theatre", "The end"]
    (explained,) = manyref.explain(output, references[0], metric=name)
    assert "".join(token.text for token in explained.tokens) == output
    assert explained.score == approx(value(name, output, references[0]))
    content = [t.log_prob for t in explained.tokens if t.text not in ("The", " is")]
    assert value(f"{name},weights=nostop", output, references[0]) == approx(fmean(content))
    # Of two references, both hold "The" and the control tokens, one " theatre", and none the rest.
    weights = [0, 0, math.log(3 / 2), *[math.log(3)] * (len(explained.tokens) - 4), 0]
    (score,) = manyref.score([output] * 2, references, metrics=f"{name},weights=idf").values()
    assert score.per_example[0] == approx(
        np.average([t.log_prob for t in explained.tokens], weights=weights)
    )


def test_long_texts_are_read_whole(models):
    plain, name = (
        PlainBartScore(models("bart")),
        f"bartscore:model={models('bart')},direction=precision",
    )
    halves = [" rain" * 50, " rain" * 49 + " won"]
    best = plain.token_log_probs(halves, ["we won"] * 2)[0].amax(0).mean().item()
    assert value(name, "we won", "".join(halves)) == approx(best, abs=1e-4)
    assert value(name, "".join(halves), "we won") == approx(
        fmean(plain(["we won"] * 2, halves)), abs=1e-4
    )
    cut = plain([" rain" * 62], ["we won"])[0]
    assert value(f"{name},long=truncate", "we won", "".join(halves)) == approx(cut, abs=1e-4)


def test_blanks_and_bounds(models):
    name = f"bartscore:model={models('bart')}"
    assert value(name, "", "a") == approx(-math.log(50265))
    assert value(f"self-{name}", ["", "a"]) == 0
    for bad, message in (
        (f"vendi-{name}", "bounded"),
        (f"{name},side=encoder", "prompt"),
        (f"bartscore:model={models('bert')}", "sequence-to-sequence"),
    ):
        with pytest.raises(ValueError, match=message):
            value(bad, ["a", "b"], "c")


def test_a_state_dict_loads_and_runs_no_code(models, tmp_path):
    plain, name = (
        PlainBartScore(models("bart")),
        f"bartscore:model={models('bart')},direction=precision",
    )
    untuned = value(name, "a b", "c")
    plain.model.model.decoder.layers[0].fc1.weight.data.mul_(3)
    torch.save(plain.model.state_dict(), tmp_path / "bart.pth")
    tuned = value(f"{name},state={tmp_path}/bart.pth", "a b", "c")
    assert tuned == approx(plain(["c"], ["a b"])[0], abs=1e-4)
    assert value(name, "a b", "c") == untuned != approx(tuned)

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content, message in (({"x": Payload()}, "plain tensors"), ({"x": torch.ones(1)}, "lacks")):
        torch.save(content, tmp_path / "bad.pth")
        with pytest.raises(ValueError, match=message):
            value(f"{name},state={tmp_path}/bad.pth", "a", "b")
    assert not (tmp_path / "ran").exists()


def test_prism_gives_language_tags_and_does_not_score_them(tmp_path):
    vocabulary = tiny.vocabulary(
        tmp_path / "vocabulary", tiny.pieces(tmp_path / "pieces", [SOURCE, *OUTPUTS])
    )
    transformers.M2M100Tokenizer(vocabulary, str(tmp_path / "pieces")).save_pretrained(
        tmp_path / "m"
    )
    config = transformers.M2M100Config(vocab_size=200, **tiny.KINDS["m2m_100"][1])
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(tmp_path / "m")

    plain = PlainBartScore(tmp_path / "m")
    plain.tokenizer.src_lang = plain.tokenizer.tgt_lang = "de"
    ways = [
        plain.token_log_probs([a], [b])[0][0, 1:].mean().item()
        for a, b in (OUTPUTS[:2], OUTPUTS[1::-1])
    ]
    name = f"prism:model={tmp_path}/m"
    assert value(name, *OUTPUTS[:2], lang="de") == approx(fmean(ways), abs=1e-4)
    assert value(name, *OUTPUTS[:2]) != approx(fmean(ways), abs=1e-4)
    plain.tokenizer.src_lang = "fr"
    translated = plain.token_log_probs([SOURCE], OUTPUTS[:1])[0][0, 1:].mean().item()
    tagged = f"{name},direction=faithfulness,tag=de,source_tag=fr"
    assert value(tagged, OUTPUTS[0], source=SOURCE) == approx(translated, abs=1e-4)


def test_explain_command(cli, models, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    arguments = [
        "explain",
        "[red]Snow\x1b fell",
        "-s",
        SOURCE,
        "-m",
        f"bartscore:model={models('bart')},direction=faithfulness",
    ]
    assert "\x1b[30;" in cli(*arguments).out
    (explained,) = json.loads(cli(*arguments, "--json").out)
    assert "".join(token["text"] for token in explained["tokens"]) == "[red]Snow\x1b fell"
