"""Every metric's value, pinned. After a change that is meant to move one, run this file as a module."""

import json
import tempfile
from pathlib import Path

import pytest
from pytest import approx

import manyref
from tests import tiny

PINNED = Path(__file__).with_name("pinned.json")
SOURCES = ["Why might the street be wet?", "Name a pet.", "Why is the lamp off?"]
REFERENCES = [
    ["It has rained all night.", "A water pipe has burst under the road."],
    ["A dog.", "A cat.", "A dog."],
    ["The bulb has burned out. It was old."],
]
OUTPUTS = [
    ["It has rained.", "A pipe has burst.", "It has rained.", "rained has It street"],
    ["A small dog.", "", "Name a pet."],
    ["It was old. The bulb is dead.", "Nobody has switched the lamp on, so the lamp is off."],
]
FORMS = ("", "coverage-", "self-", "vendi-")
LEXICAL = ("bleu", "chrf", "chrf++", "rouge1", "rouge2", "rougeL", "rougeLsum", "meteor")
FAMILIES = {
    "lexical": [
        *(form + name for name in LEXICAL for form in FORMS),
        *("bleu:refs=joint", "chrf:refs=mean", "rouge1:against=source"),
        *("self-bleu:against=rest", "self-chrf:against=rest", "self-rouge1:form=inverse"),
        *("corpus-bleu", "corpus-chrf", "corpus-self-bleu", "corpus-self-chrf"),
        *("distinct-2", "entropy-2", "corpus-distinct-2", "corpus-entropy-2"),
        *("cider", "self-cider", "compression"),
        *(f"{name}:pattern=dog|pet" for name in ("correct", "pass@2", "majority")),
    ],
    "tiny": [
        *(f"{form}{name}:model={{bert}}" for name in ("bertscore", "sbert") for form in FORMS),
        "bertscore:model={bert},idf=true",
        "moverscore:model={bert}",
        "learned:model={regressor}",
        "nli:model={nli}",
        "prism:model={bart}",
        "bartscore:model={bart}",
        "self-bartscore:model={t5}",
        "bartscore:model={t5},direction=faithfulness",
    ],
    "recommended": ["accuracy", "diversity", "modes", "overall", "overall:quality=free"],
}


def measured(family, models):
    """By metric: the system's value, its value for each example, and the references' value."""
    folders = {kind: models(kind) for kind in ("bert", "bart", "t5")}
    folders["regressor"] = models("bert", ("score",))
    folders["nli"] = models("bert", ("neutral", "ENTAILMENT", "contradiction"))
    names = {name: name.format(**folders) for name in FAMILIES[family]}
    rows = [
        {"source": source, "references": references, "outputs": outputs}
        for source, references, outputs in zip(SOURCES, REFERENCES, OUTPUTS, strict=True)
    ]
    # In int8, the last digits differ from one kind of processor to another.
    system, human = manyref.compare(rows, [*names.values()], cache=False, precision="fp32").everyone
    return {
        key: [system[name].value, *(system[name].per_example or ()), human[name].value]
        for key, name in names.items()
    }


@pytest.mark.parametrize(
    "family",
    [
        "lexical",
        pytest.param("tiny", marks=pytest.mark.slow),
        pytest.param("recommended", marks=pytest.mark.large),
    ],
)
def test_values(family, models):
    pinned = json.loads(PINNED.read_text())
    for name, values in measured(family, models).items():
        assert values == approx(pinned[name], abs=1e-9 if family == "lexical" else 1e-4), name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        found = [measured(family, tiny.Models(Path(folder))) for family in FAMILIES]
    lines = (f"{json.dumps(name)}: {json.dumps(part[name])}" for part in found for name in part)
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
