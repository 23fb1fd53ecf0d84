"""Training and decoding against transformers, with CTranslate2 in fp32 beside it."""

import functools
import tempfile
from pathlib import Path

import ctranslate2
import torch
import transformers

import manyref
from benchmarks.harness import race, report, timed
from manyref.data.reader import read_sources
from manyref.generation.loop import Loop, make_accelerator
from manyref.generation.recipe import Recipe
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import locate
from tests.generation.helpers import items
from tests.shared import DATA

MODEL = "facebook/bart-base"
STEPS = 32


def training(examples, tokenizer, folder):
    """One epoch of 32 pairs per step. Ours comes first, so that its loss is checked untrained."""
    pairs = [tokenizer(e.source, text_target=r.strip()) for e in examples for r in e.references]
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    collate = transformers.DataCollatorForSeq2Seq(tokenizer, model)
    loop = Loop(Recipe(MODEL, epochs=1), locate(MODEL), examples, make_accelerator(Hardware("cpu")))
    batch = [{"source": e.source, "references": e.references} for e in examples[:5]]
    framed = items(loop.objective, batch)
    with torch.no_grad():
        batch = collate(pairs[:15])
        ours = loop.objective.eval()(framed)[0] / (batch["labels"] >= 0).sum()
        torch.testing.assert_close(ours, model(**batch).loss, atol=1e-4, rtol=0)
    loop.objective.train()
    our_time, figures = timed(loop.run_epoch, 1)
    arguments = transformers.Seq2SeqTrainingArguments(
        folder,
        per_device_train_batch_size=32,
        num_train_epochs=1,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        use_cpu=True,
    )
    trainer = transformers.Seq2SeqTrainer(model, arguments, collate, pairs)
    trainer.remove_callback(transformers.PrinterCallback)
    peer_time, result = timed(trainer.train)
    print(f"  the epoch's mean loss: {figures['loss']:.2f} against {result.training_loss:.2f}")
    ratio = peer_time / our_time
    figures = f"{ratio:7.1f}x (target 2x): {our_time:.1f} s against {peer_time:.1f} s"
    loop.objective.save(Path(folder, "tuned"))
    return report("a training epoch / Seq2SeqTrainer", figures, ratio >= 2)


def generated(model, k, strategy, texts):
    examples = manyref.generate(model, texts, k, strategy, max_tokens=STEPS)
    return [text for example in examples for text in example.outputs]


def library(model, tokenizer, settings, texts):
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    sequences = model.generate(**inputs, max_new_tokens=STEPS, **settings)
    return [text.strip() for text in tokenizer.batch_decode(sequences, skip_special_tokens=True)]


def run():
    train = DATA / "comve/train"
    examples = read_sources(train / "subtaskC_data_all.csv", train / "subtaskC_answers_all.csv")
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    with tempfile.TemporaryDirectory() as folder:
        yield training(examples[:264], tokenizer, folder)
        tuned, sources = f"{folder}/tuned", [example.source for example in examples[-98:]]
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(tuned)
        ctranslate2.converters.TransformersConverter(tuned).convert(f"{folder}/ct2")
        translator = ctranslate2.Translator(
            f"{folder}/ct2", compute_type="float32", intra_threads=torch.get_num_threads()
        )

        def compiled(settings, texts):
            tokens = [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(texts)["input_ids"]]
            translator.translate_batch(
                tokens,
                [["<s>"]] * len(texts),
                max_decoding_length=STEPS,
                no_repeat_ngram_size=3,
                **settings,
            )

        beam, nucleus = (
            functools.partial(generated, tuned, 3, "beam"),
            functools.partial(generated, tuned, 450, "nucleus"),
        )
        beams = functools.partial(
            library, model, tokenizer, {"num_beams": 3, "num_return_sequences": 3}
        )
        assert beam(sources[:32]) == beams(sources[:32])
        yield race("beam search, 3 outputs / generate", beam, beams, sources, 2, None)
        yield race(
            "beam search / CTranslate2",
            beam,
            functools.partial(compiled, {"beam_size": 3, "num_hypotheses": 3}),
            sources,
            1,
            None,
        )
        sampling = {
            "do_sample": True,
            "num_beams": 1,
            "top_k": 0,
            "top_p": 0.9,
            "num_return_sequences": 450,
        }
        yield race(
            "450 samples per source / generate",
            nucleus,
            functools.partial(library, model, tokenizer, sampling),
            sources[:1],
            3,
            None,
            1,
            [],
        )
        sampling = {"beam_size": 1, "sampling_topk": 0, "sampling_topp": 0.9, "num_hypotheses": 450}
        yield race(
            "450 samples per source / CTranslate2",
            nucleus,
            functools.partial(compiled, sampling),
            sources[:1],
            1,
            None,
            1,
            [],
        )
