"""`python -m benchmarks [SUITE...]`. Values that disagree stop it; a missed target is reported."""

import importlib
import os
import sys

from tests.shared import DATA

SUITES = ("lexical", "encoders", "bartscore", "defaults", "generation", "study", "scale", "gpu")

if __name__ == "__main__":
    if not DATA.is_dir():
        print(f"Skipped: the benchmarks read {DATA}, which is absent. Set MANYREF_SHARED.")
        sys.exit()
    os.environ |= {"MANYREF_CACHE_MB": "0", "TRANSFORMERS_VERBOSITY": "error"}
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    suites = (importlib.import_module(f"benchmarks.{name}") for name in sys.argv[1:] or SUITES)
    results = [met for suite in suites for met in suite.run()]
    print(f"{sum(results)} of {len(results)} targets met")
