"""The default run, with every default metric and the references' row, against manyref 0.1.0."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import manyref
from benchmarks.harness import race
from tests import shared

RELEASE = "3c6a6fd"
# Scores each line of rows that it is sent, and then answers with an empty line.
WORKER = """
import json, sys, manyref
for line in sys.stdin:
    manyref.compare(json.loads(line))
    print(flush=True)
"""


@contextmanager
def released_compare():
    """`compare` of version 0.1.0, from this repository's history, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(__file__).parents[1]
        source = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=root)
        subprocess.run(["tar", "-x"], input=source, cwd=folder, check=True)
        with subprocess.Popen(
            [sys.executable, "-c", WORKER],
            env=os.environ | {"PYTHONPATH": f"{folder}/src"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as worker:

            def compare(rows):
                print(json.dumps(rows), file=worker.stdin, flush=True)
                assert worker.stdout.readline(), "version 0.1.0 stopped"

            yield compare


def chat_sets(count):
    """Sets of ten answers of about 150 words, without references."""
    rows = {
        row["source"]: {"source": row["source"], "outputs": row["outputs"]}
        for row in shared.rows("open/novelty_sets")
        if len(set(row["outputs"])) == 10 and 1400 < len(" ".join(row["outputs"]).split()) < 1600
    }
    return list(rows.values())[:count]


def run():
    rows = shared.rows("systems/comve_llm_sets")
    comve = [row for row in rows if row["system"] == "default" and len(row["outputs"]) == 3]
    with released_compare() as peer:
        name = "the default run on ComVE sentences / manyref 0.1.0"
        yield race(name, manyref.compare, peer, comve[:92], 2, None)
        name = "the default run on chat answers / manyref 0.1.0"
        yield race(name, manyref.compare, peer, chat_sets(3), 10, None, warm=[])
