"""MoverScore, learned metrics and entailment against direct computations."""

from statistics import fmean

import numpy as np
import pytest
import torch
from pytest import approx
from scipy.optimize import linprog
from sentence_transformers import CrossEncoder
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

import manyref
from manyref.models.hardware import Hardware
from manyref.models.store import Models
from manyref.similarity import neural
from manyref.similarity.base import Run
from manyref.similarity.learned import Learned
from tests.helpers import value

pytestmark = pytest.mark.slow

NLI = ("neutral", "ENTAILMENT", "contradiction")
OUTPUTS = ["The ferry leaves at noon.", "No.", "We sell warm bread and cold milk every day."]
REFERENCES = ["At noon the boat departs, they say.", "It snowed.", "Bread."]


def logits(folder, firsts, seconds):
    inputs = AutoTokenizer.from_pretrained(folder)(
        firsts, seconds, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        return AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits


def test_moverscore_solves_the_transport_problem(models):
    tokenizer, model = (
        AutoTokenizer.from_pretrained(models("bert")),
        AutoModel.from_pretrained(models("bert")),
    )
    texts = ["the cat sat.", "a dog, running"]
    states = [
        model(**tokenizer(t, return_tensors="pt")).last_hidden_state[0].detach() for t in texts
    ]
    a, b = (
        torch.nn.functional.normalize(s[kept])
        for s, kept in zip(states, ([1, 2, 3], [1, 2, 4]), strict=True)
    )
    sums = np.vstack([np.kron(np.eye(3), np.ones(3)), np.kron(np.ones(3), np.eye(3))])
    cost = linprog(torch.cdist(a, b).flatten().numpy(), A_eq=sums, b_eq=np.full(6, 1 / 3)).fun
    name = f"moverscore:model={models('bert')}"
    assert value(f"{name},idf=false", *texts) == approx(1 - cost, abs=1e-4)
    assert value(name, texts[0], texts[0]) == 1
    assert -1 <= value(name, "...", texts[0]) < 1


@pytest.mark.parametrize(
    "kind", ["bert", "roberta", "camembert", "electra", "distilbert", "deberta-v2", "bart"]
)
def test_learned(models, kind):
    folder = models(kind, ["score"])
    name = f"learned:model={folder}"
    result = manyref.score(
        OUTPUTS, REFERENCES, metrics=[name, f"{name},first=output,activation=sigmoid"]
    )
    raw, squashed = (score.per_example for score in result.values())
    assert raw == approx(logits(folder, REFERENCES, OUTPUTS)[:, 0].tolist(), abs=1e-4)
    assert squashed == approx(
        logits(folder, OUTPUTS, REFERENCES)[:, 0].sigmoid().tolist(), abs=1e-4
    )


def test_raw_learned_scores_never_pass_those_of_a_blank(models, monkeypatch):
    name = f"learned:model={models('bert', ['score'])}"
    with manyref.Scorer([name, f"self-{name}"], cache=False) as scorer:
        usual, blank = scorer.score([["No.", ""]], ["Bread."])[name].per_output[0]
        assert blank < usual - 0.9
        for extreme in (-50, 50):
            monkeypatch.setattr(
                "manyref.models.encoders.classifier.Classifier.logits",
                lambda self, pairs, logit=extreme: np.full((len(pairs), 1), float(logit)),
            )
            result = scorer.score([["No.", "Yes."], ["No.", ""]], ["Bread."] * 2)
            assert result[name].per_example[0] >= blank
            assert result[f"self-{name}"].per_example[0] <= result[f"self-{name}"].per_example[1]


def test_learned_follows_a_saved_activation(models, tmp_path):
    for activation in (torch.nn.Sigmoid(), torch.nn.Identity(), torch.nn.Tanh()):
        model = CrossEncoder(str(models("bert", ["score"])), activation_fn=activation)
        model.save(str(tmp_path))
        if isinstance(activation, torch.nn.Tanh):
            with pytest.raises(ValueError, match="names the activation Tanh"):
                value(f"learned:model={tmp_path}", "No.", "Bread.")
        else:
            expected = approx(model.predict([("Bread.", "No.")])[0], abs=1e-4)
            assert value(f"learned:model={tmp_path}", "No.", "Bread.") == expected


def test_with_a_cluster_the_range_is_probed_on_a_worker(models, monkeypatch):
    from ray import cloudpickle

    sent = []

    def on_a_worker(jobs, heavy, ray, device):
        sent.append((ray, device))
        return [cloudpickle.loads(cloudpickle.dumps(job))() for job in jobs]

    monkeypatch.setattr(neural, "run_jobs", on_a_worker)
    run = Run([], "en", Hardware("cpu"), ray="a cluster", models=Models())
    similarity = Learned(model=str(models("bert", ["score"])))
    similarity.prepare(run)
    assert (sent, similarity.floor < similarity.ceiling) == ([("a cluster", "cpu")], True)
    assert not [key for key in run.models._held if key.settings]  # tokenisers have no settings


def test_learned_reads_long_texts_whole(models):
    name = f"learned:model={models('bert', ['score'])}"
    for reference in ("rain", "snow " * 300):
        won, lost = (value(name, "rain " * 200 + end, reference) for end in ("won", "lost"))
        assert won != approx(lost, abs=1e-6)
    with pytest.raises(ValueError, match="not a regression model"):
        value(f"learned:model={models('bert', NLI)}", "a", "b")


def test_nli_sentence_by_sentence(models):
    folder = models("bert", NLI)
    name = f"nli:model={folder}"
    each = logits(folder, REFERENCES[:1] * 2, OUTPUTS[:2]).softmax(1)[:, 1].tolist()
    assert value(name, " ".join(OUTPUTS[:2]), REFERENCES[0]) == approx(fmean(each), abs=1e-4)
    assert value(
        f"{name},sentences=min,against=source", " ".join(OUTPUTS[:2]), source=REFERENCES[0]
    ) == approx(min(each), abs=1e-4)
    windows = logits(folder, [REFERENCES[0], OUTPUTS[2]], ["No."] * 2).softmax(1)[:, 1]
    assert value(f"{name},window=12", "No.", f"{REFERENCES[0]} {OUTPUTS[2]}") == approx(
        windows.max().item(), abs=1e-4
    )
    premise = f"{REFERENCES[0]} {OUTPUTS[2]}"
    both = (windows.max().item() + value(name, "No.", premise)) / 2
    assert value(f"{name},narrow=12", "No.", premise) == approx(both, abs=1e-4)
    with pytest.raises(ValueError, match="no label named entailment"):
        value(f"nli:model={models('bert', ['score'])}", "a", "b")
