"""The reference tools, set up to give their published numbers."""

import functools
import shutil
import tempfile
import warnings
from itertools import permutations
from pathlib import Path
from statistics import fmean

from manyref.text.wordnet import find_wordnet


def accuracy(pair, outputs, references):
    return fmean(max(pair(output, reference) for reference in references) for output in outputs)


def self_similarity(pair, outputs):
    return fmean(pair(a, b) for a, b in permutations(outputs, 2))


@functools.cache
def nltk_wordnet():
    """NLTK's own reader over the copy that manyref finds."""
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    place = find_wordnet()
    folder = tempfile.TemporaryDirectory()
    root = Path(folder.name, "wordnet")
    if place.is_file():
        shutil.unpack_archive(place, folder.name)
    else:
        shutil.copytree(place, root, ignore=shutil.ignore_patterns("bin", "pixmaps", "wnres"))
    # Debian leaves out this list of file names, which METEOR never reads.
    (root / "lexnames").write_text("".join(f"{n:02} file{n} 1\n" for n in range(45)))
    nltk.data.path.append(folder.name)

    class Reader(WordNetCorpusReader):
        kept = folder

        def map_wn(self, version="wordnet"):
            return None

    with warnings.catch_warnings(action="ignore"):
        return Reader(str(root), None)


def nltk_meteor(output, reference, **options):
    from nltk.translate.meteor_score import single_meteor_score

    return single_meteor_score(reference.split(), output.split(), wordnet=nltk_wordnet(), **options)


def bert_scorer(model, layer, **options):
    """Under transformers 5, bert-score loses RoBERTa's leading space unless it is asked for."""
    from bert_score import BERTScorer
    from transformers import AutoTokenizer

    scorer = BERTScorer(model_type=str(model), num_layers=layer, nthreads=0, **options)
    if "Roberta" in type(scorer._tokenizer).__name__[:7]:
        scorer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    return scorer


class PlainGptScore:
    """The mean log-probability of a reply and its end of turn, by a padded pass over whole chats."""

    def __init__(self, model):
        from transformers import AutoModelForCausalLM, AutoTokenizer

        self.tokenizer = AutoTokenizer.from_pretrained(model)
        self.model = AutoModelForCausalLM.from_pretrained(model, dtype="float32").eval()

    def prompt(self, text):
        chat = [{"role": "user", "content": text}]
        return self.tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]

    def __call__(self, givens, targets):
        import torch

        prompts = list(map(self.prompt, givens))
        replies = self.tokenizer([text + self.tokenizer.eos_token for text in targets])["input_ids"]
        rows = [prompt + reply for prompt, reply in zip(prompts, replies, strict=True)]
        batch = self.tokenizer.pad({"input_ids": rows}, padding_side="right", return_tensors="pt")
        skipped = min(map(len, prompts)) - 1  # no logits are made for the prompt
        with torch.no_grad():
            kept = batch["input_ids"].shape[1] - skipped
            logits = self.model(**batch, use_cache=False, logits_to_keep=kept).logits[:, -kept:]
        return [
            -torch.nn.functional.cross_entropy(
                row[len(prompt) - 1 - skipped :][: len(reply)], torch.tensor(reply)
            ).item()
            for row, prompt, reply in zip(logits, prompts, replies, strict=True)
        ]


class PlainBartScore:
    """BARTScore by its definition: one padded forward pass for every few pairs."""

    def __init__(self, model, device="cpu", dtype="float32"):
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        self.tokenizer = AutoTokenizer.from_pretrained(model)
        attention = "eager" if "umt5" in str(model) else None  # see load_network
        network = AutoModelForSeq2SeqLM.from_pretrained(
            model, dtype=dtype, attn_implementation=attention
        )
        self.model = network.to(device).eval()

    def token_log_probs(self, givens, targets):
        import torch

        padded = {"padding": True, "truncation": True, "max_length": 1024, "return_tensors": "pt"}
        given = self.tokenizer(list(givens), **padded).to(self.model.device)
        target = self.tokenizer(text_target=list(targets), **padded).to(self.model.device)
        labels = target["input_ids"]
        with torch.no_grad():
            logits = self.model(given["input_ids"], given["attention_mask"], labels=labels).logits
            return logits.log_softmax(-1).gather(-1, labels[..., None])[..., 0].float(), target[
                "attention_mask"
            ]

    def __call__(self, givens, targets, batch=4):
        scores = []
        for start in range(0, len(givens), batch):
            log_probs, mask = self.token_log_probs(
                givens[start : start + batch], targets[start : start + batch]
            )
            scores += ((log_probs * mask).sum(1) / mask.sum(1)).tolist()
        return scores


def cider(outputs, references):
    """pycocoevalcap's score of each output. It takes texts that are tokenised already."""
    from pycocoevalcap.cider.cider import Cider

    candidates = {n: [output] for n, output in enumerate(outputs)}
    return Cider().compute_score(dict(enumerate(references)), candidates)[1]
