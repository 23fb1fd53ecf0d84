"""The third-party data that tests and benchmarks read in place."""

import gzip
import json
import os
from pathlib import Path

SHARED = Path(os.environ.get("MANYREF_SHARED") or Path(__file__).parents[2] / "shared")
DATA = SHARED / "data"


def rows(name):
    with gzip.open(DATA / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]
