"""The model-free similarities against sacrebleu, rouge-score and NLTK."""

import random
import zipfile

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer
from pytest import approx
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

import manyref
from manyref.chunks import pairs
from manyref.text import lcs, matches
from manyref.text.porter import stem
from manyref.text.sentences import split_sentences
from manyref.text.tokens import tokenize
from manyref.text.wordnet import find_wordnet, load_wordnet
from tests import oracles, shared
from tests.helpers import value

WORDS = "the The a cat cats dog ran running run big large car auto was is quick fast on".split()
MARKS = [*".,-'\"()!?&\n\t1 ", "3.5", "1,000", "...", "&amp;", "&lt;", "-\n", "9-", "<skipped>"]


def texts(pieces, size=14):
    parts = st.lists(
        st.tuples(st.sampled_from(pieces), st.sampled_from(["", " ", " "])), max_size=size
    )
    return parts.map(lambda pairs: "".join(a + b for a, b in pairs)).filter(str.strip)


ascii_text = texts(WORDS + MARKS)
any_text = texts([*WORDS, *MARKS, "é", "ß", "паром", "’", "\u00a0", "😍"])
words = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join)
corpora = st.lists(
    st.tuples(any_text, st.lists(any_text, min_size=2, max_size=2)), min_size=1, max_size=5
)


def test_parity(parity):
    for case in parity:
        for metric, expected in case["expected"].items():
            if any(name in metric for name in ("bleu", "chrf", "rouge")):
                assert value(metric, case["outputs"], case["references"]) == approx(
                    expected, abs=1e-6
                )


def test_13a_on_dense_punctuation():
    rng = random.Random(0)
    lines = ["".join(rng.choices("a1.,- '&", k=rng.randrange(12))) for _ in range(20000)]
    tokens = tokenize(lines, "13a")
    for line, start, stop in zip(lines, tokens.offsets, tokens.offsets[1:], strict=False):
        assert tokens.words(range(start, stop)) == Tokenizer13a()(line.rstrip()).split(), line


@given(
    any_text,
    st.lists(any_text, min_size=1, max_size=3),
    st.integers(1, 5),
    st.booleans(),
    st.sampled_from(["exp", "floor", "add-k", "none"]),
)
def test_bleu(output, references, order, lowercase, smooth):
    peer = sacrebleu.BLEU(
        lowercase, smooth_method=smooth, max_ngram_order=order, effective_order=True
    )
    name = f"bleu:order={order},lowercase={lowercase},smooth={smooth}"
    best = max(peer.sentence_score(output, [reference]).score for reference in references)
    assert value(name, output, references) == approx(best, abs=1e-6)
    joint = peer.sentence_score(output, references).score
    assert value(f"{name},refs=joint", output, references) == approx(joint, abs=1e-6)


@given(st.lists(words, min_size=2, max_size=6), st.integers(0, 2))
def test_self_bleu_against_the_rest(outputs, repeats):
    outputs += outputs[:repeats]
    scores = [
        sacrebleu.sentence_bleu(o, outputs[:n] + outputs[n + 1 :]).score
        for n, o in enumerate(outputs)
    ]
    assert value("self-bleu:against=rest", outputs) == approx(sum(scores) / len(scores))


@given(any_text, any_text, st.integers(0, 2), st.booleans(), st.integers(1, 3))
def test_chrf(output, reference, word_order, whitespace, beta):
    peer = sacrebleu.CHRF(word_order=word_order, whitespace=whitespace, beta=beta)
    name = f"chrf:word_order={word_order},whitespace={whitespace},beta={beta}"
    assert value(name, output, reference) == approx(peer.sentence_score(output, [reference]).score)


@given(corpora)
def test_corpus_forms(examples):
    outputs = [output for output, _ in examples]
    # sacrebleu breaks a tie by the order of the references; manyref takes the shortest.
    references = [
        sorted(texts, key=lambda text: len("".join(text.split()))) for _, texts in examples
    ]
    streams = list(zip(*references, strict=True))
    result = manyref.score(outputs, references, metrics=["corpus-bleu", "corpus-chrf"])
    assert result["corpus-bleu"].value == approx(
        sacrebleu.corpus_bleu(outputs, streams).score, abs=1e-6
    )
    assert result["corpus-chrf"].value == approx(sacrebleu.corpus_chrf(outputs, streams).score)


def test_corpus_forms_of_blanks():
    references = ["the ferry leaves at noon", "snow fell all night"]
    good = "the ferry leaves at noon on most days of the week"
    for name, peer in (
        ("corpus-bleu", sacrebleu.corpus_bleu),
        ("corpus-chrf", sacrebleu.corpus_chrf),
    ):
        as_peer = manyref.score([good, ""], references, metrics=[f"{name}:blank=empty"])
        assert as_peer[f"{name}:blank=empty"].value == approx(peer([good, ""], [references]).score)
        blank, poor = (
            manyref.score([good, t], references, metrics=[name])[name]
            for t in ("", "we sell night bread")
        )
        assert blank.value < poor.value


@given(ascii_text, ascii_text, st.booleans())
def test_rouge(output, reference, stemmed):
    kinds = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    for kind, scores in RougeScorer(kinds, use_stemmer=stemmed).score(reference, output).items():
        for part, expected in zip(("precision", "recall", "f"), scores, strict=True):
            name = f"{kind}:part={part},stem={stemmed}" + ",sentences=newline" * (
                kind == "rougeLsum"
            )
            assert value(name, output, reference) == approx(expected)


@pytest.mark.parametrize("length", [63, 64, 65, 128, 300])
def test_rouge_l_across_machine_words(length):
    rng = random.Random(length)
    for vocabulary in (["a"], WORDS[:3], WORDS):
        a, b = (
            "\n".join(" ".join(rng.choices(vocabulary, k=k)) for k in (length, 70)) for _ in "ab"
        )
        for kind, scores in RougeScorer(["rougeL", "rougeLsum"]).score(b[9:], a).items():
            assert value(kind, a, b[9:]) == approx(scores.fmeasure)


@given(words, words)
@pytest.mark.slow
def test_meteor(output, reference):
    assert value("meteor", output, reference) == approx(oracles.nltk_meteor(output, reference))
    options = {"alpha": 0.5, "beta": 1.0, "gamma": 0.2}
    expected = oracles.nltk_meteor(output, reference, **options)
    assert value("meteor:alpha=0.5,beta=1,gamma=0.2", output, reference) == approx(expected)


@pytest.mark.slow
def test_stems_and_synonyms_of_real_words(data):
    real = {w for row in shared.rows("judged/newsroom") for w in row["source"].lower().split()}
    every = real | set(oracles.nltk_wordnet().words())
    peer = PorterStemmer()
    assert [word for word in every if stem(word) != peer.stem(word)] == []
    wordnet = load_wordnet(find_wordnet())
    for word in sorted(real)[::3]:
        names = {
            n for s in oracles.nltk_wordnet().synsets(word) for n in s.lemma_names() if "_" not in n
        }
        assert wordnet.synonyms(word) == names, word


def test_wordnet_from_nltks_zip_or_not_at_all(tmp_path):
    with pytest.raises(ValueError, match="apt install wordnet-base"):
        value(f"meteor:wordnet={tmp_path}", "car", "auto")
    (tmp_path / "corpora").mkdir()
    with zipfile.ZipFile(tmp_path / "corpora/wordnet.zip", "w") as archive:
        for name, content in load_wordnet(find_wordnet())._files.items():
            archive.writestr(f"wordnet/{name}", content)
    assert value(f"meteor:wordnet={tmp_path}", "car", "auto") == 0.5


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Dr. Lee left the U.S. in May. He paid 3.50 for it!", 2),
        ("roads closed . snow fell .", 2),
        ('"Stop." She did.\nThen what?', 3),
        ("雪下了。路封了。", 2),
    ],
)
def test_sentences(text, count):
    assert len(split_sentences(text)) == count


@given(st.text("ab c.-\n雨", max_size=20), st.text("ab c.-\n雨", max_size=20).map("{}a".format))
def test_a_lone_pair_scores_as_it_does_among_others(output, reference):
    names = ["bleu:refs=joint", "chrf++", "rouge2:stem=true", "rougeLsum:refs=mean", "meteor"]
    alone, among = (manyref.score([output] * n, [reference] * n, metrics=names) for n in (1, 2))
    for name in names:
        assert alone[name].per_example == pytest.approx(among[name].per_example[:1])
        assert alone[name].to_dict() == among[name].to_dict() | {
            "value": alone[name].value,
            "low": None,
            "high": None,
        }


def test_summary_level_lcs_may_pause_anywhere(monkeypatch):
    rng = random.Random(0)
    texts = ["\n".join(" ".join(rng.choices("abc", k=3)) for _ in range(9)) for _ in range(8)]
    # A kernel holds its constants as they were when it was compiled, so it runs as Python here.
    monkeypatch.setattr(lcs, "_add_hits", lcs._add_hits.py_func)
    monkeypatch.setattr(lcs, "_WORK_PER_CALL", 5)
    name, peer = "rougeLsum:sentences=newline", RougeScorer(["rougeLsum"])
    found = manyref.score(texts[:4], texts[4:], metrics=name)[name].per_example
    pairs = zip(texts[4:], texts[:4], strict=True)
    assert found == pytest.approx([peer.score(*pair)["rougeLsum"].fmeasure for pair in pairs])


@pytest.mark.parametrize("block", [1 << 21, 2000])
def test_large_sets_score_as_they_do_two_by_two(monkeypatch, block):
    """Large sets go through an index of n-grams, and ROUGE-L skips pairs that cannot be the best."""
    rng = random.Random(0)
    common_and_rare = [*WORDS * 8, *map(str, range(200)), "."]
    pool = [" ".join(rng.choices(common_and_rare, k=rng.randint(1, 12))) for _ in range(300)]
    pool += ["...", " ".join(WORDS * 5)]
    rows = [
        {"outputs": ["", *rng.choices(pool, k=40)], "references": [*rng.choices(pool, k=size), "?"]}
        for size in (30, 30, 70, 150)
    ]
    similarities = ["bleu", "bleu:order=2,smooth=add-k", "chrf++", "rouge1", "rouge2", "rougeL"]
    similarities += ["rougeL:part=precision", "rougeLsum:part=recall,stem=true"]
    metrics = [
        form + name for form in ("", "self-", "coverage-", "vendi-") for name in similarities
    ]
    metrics += ["bleu:refs=mean", "self-rougeL:against=rest", "corpus-chrf"]

    with monkeypatch.context() as patch:
        patch.setattr(matches, "_FEWEST_INDEXED", 10**6)
        plain = manyref.compare(rows, metrics)
    monkeypatch.setattr(pairs, "_LARGEST_BLOCK", block)
    indexed = manyref.compare(rows, metrics)
    for ours, theirs in [
        (indexed.systems[0], plain.systems[0]),
        (indexed.references, plain.references),
    ]:
        for name in metrics:
            assert ours[name].summary.influence == approx(theirs[name].summary.influence), name


@pytest.mark.parametrize("ending", ["", "é", "😍"])
def test_many_texts_that_differ_in_one_character_stay_apart(ending):
    spelled = [
        "x" * n + "y" + "x" * (length - n) for length in range(40) for n in range(length + 1)
    ]
    outputs = [text + ending for text in spelled] * 2
    assert value("distinct-1:tokenize=space", outputs) == 0.5


@given(st.lists(st.text(st.characters(max_codepoint=127), max_size=70) | ascii_text, max_size=5))
def test_ascii_words_are_those_that_the_general_tokeniser_finds(lines):
    quick, general = (tokenize(own, "alphanumeric", True) for own in (lines, [*lines, "’"]))
    assert quick.offsets.tolist() == general.offsets[:-1].tolist()
    assert quick.hashes.tolist() == general.hashes.tolist()
    every = range(len(quick.hashes))
    assert quick.words(every) == general.words(every)
