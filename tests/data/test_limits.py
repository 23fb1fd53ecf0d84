"""Past each stated limit, the command refuses under a cap on memory and processor time."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

MEGABYTE = b"a" * (1 << 20)
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from manyref.cli.main import main
main(sys.argv[1:])
"""


def sparse(path):
    with path.open("wb") as file:
        file.truncate(3 << 30)


def packed(content, times):
    return lambda path: path.write_bytes(gzip.compress(content) * times)


def row(**fields):
    return lambda path: path.write_text(json.dumps(fields))


def parquet(column, groups):
    def write(path):
        table = pa.table({"output": column()})
        with pq.ParquetWriter(path, table.schema, compression="zstd", store_schema=False) as writer:
            for _ in range(groups):
                writer.write_table(table)

    return write


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["output", "text"])
        sheet.write("XFD1048576", "stray")


@pytest.mark.parametrize(
    ("name", "make", "limit"),
    [
        ("large.jsonl", sparse, "2 GiB"),
        ("packed.txt.gz", packed(MEGABYTE, 1900), "250 times its size"),
        ("lines.txt.gz", packed(b"\n" * (1 << 20), 100), "20,000,000 rows"),
        ("text.json", row(output="a " * 10_000_000), "1,000,000 characters"),
        ("outputs.json", row(outputs=["a"] * 2_000_000), "1,000,000 outputs"),
        ("deep.json.gz", packed(b"[" * (1 << 20), 10), "50 levels"),
        ("pages.parquet", parquet(lambda: [MEGABYTE.decode() * 10], 30), "250 times its size"),
        ("rows.parquet", parquet(lambda: pa.nulls(1 << 20), 30), "20,000,000 rows"),
        (
            "repeats.parquet",
            parquet(lambda: pa.DictionaryArray.from_arrays([0] * 50_000, ["a" * 100_000]), 1),
            "2 GiB",
        ),
        ("stray.xlsx", stray_cell, "50,000,000 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.slow
def test_a_refusal_is_cheap(write, name, make, limit):
    make(Path(name))
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, "score", name, "-m", "distinct-1"],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},  # each thread's buffers count towards the cap
        check=False,
    )
    assert done.returncode == 2, done.stderr
    assert done.stderr.startswith(f"error: {name}")
    assert f"the limit of {limit}" in done.stderr
