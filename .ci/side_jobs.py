"""Use the dependencies that the main job leaves idle. `.ci/installs` runs this after that job."""

import importlib
import json
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pyarrow
import pyarrow.parquet
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

import manyref

for module in pkgutil.walk_packages(manyref.__path__, "manyref."):
    if module.name != "manyref.__main__":
        importlib.import_module(module.name)

rows = [json.loads(line) for line in Path("everyday.jsonl").read_text("utf-8").splitlines()]
pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "everyday.parquet")
examples = manyref.read("everyday.parquet")
assert len(examples) == len(rows)
encoder = "sentence-transformers/all-MiniLM-L6-v2"
moved = manyref.score(["It rained."], ["It rained."], metrics=f"moverscore:model={encoder}")
assert next(iter(moved.values())).value > 0.9

# A tokeniser that comes only as a SentencePiece file needs protobuf.
Path("t5").mkdir()
for name in ("config.json", "spiece.model"):
    shutil.copy(hf_hub_download("google-t5/t5-small", name), "t5")
assert AutoTokenizer.from_pretrained("t5").tokenize("rain") == ["▁rain"]

study = [sys.executable, "-m", "manyref", "study"]
for arguments in (
    "compare everyday.jsonl --out people",
    "simulate people --out trial",
    "report trial -m bleu",
):
    subprocess.run([*study, *arguments.split()], check=True)
serve = [*study, "serve", "people", "--port", "0"]
with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
    try:
        url = re.search(r"http://\S+", server.stdout.readline())[0]
        browser = build_opener(HTTPCookieProcessor(), ProxyHandler({}))
        browser.open(url)
        assert b"Practice" in browser.open(url + "consent", b"agree=yes").read()
    finally:
        server.terminate()
