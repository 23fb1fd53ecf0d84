"""`python -m benchmarks [SUITE...]`. Values that disagree stop it; a missed target is reported."""

import importlib
import os
import subprocess
import sys

from tests.shared import DATA

SUITES = "lexical native cider shapes encoders bartscore networks defaults generation chat study scale gpu".split()

if __name__ == "__main__":
    if not DATA.is_dir():
        print(f"Skipped: the benchmarks read {DATA}, which is absent. Set MANYREF_SHARED.")
        sys.exit()
    os.environ |= {"MANYREF_CACHE_MB": "0", "TRANSFORMERS_VERBOSITY": "error"}
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    if len(sys.argv) == 2:
        results = list(importlib.import_module(f"benchmarks.{sys.argv[1]}").run())
        print(f"{sys.argv[1]}: {sum(results)} of {len(results)} targets met", flush=True)
    else:  # a process per suite, so that none inherits another's models and memory
        for suite in sys.argv[1:] or SUITES:
            subprocess.run([sys.executable, "-m", "benchmarks", suite], check=True)
