"""200 raters at once on loopback. Each pauses 0.5 to 1.5 s a screen, far less than people do."""

import asyncio
import random
import re
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from benchmarks.harness import report
from manyref.study.records import Records
from tests.studies import filled_form, make_study, serving

RATERS, GROUPS_EACH = 200, 4


async def visit(port, waits):
    """One rater on one connection. A bare client, so that it does not take the server's core."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    cookie = ""

    async def request(method, path, body=""):
        nonlocal cookie
        headers = f"Host: localhost\r\nCookie: {cookie}\r\nContent-Length: {len(body)}\r\n"
        writer.write(f"{method} {path} HTTP/1.1\r\n{headers}\r\n{body}".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        assert head.split()[1] in ("200", "303"), head
        cookie = cookie or re.search(r"set-cookie: ([^;]*)", head)[1]
        return (
            await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
        ).decode()

    await request("GET", "/")
    path, form = "/consent", {"agree": "yes"}
    while form:
        await asyncio.sleep(random.uniform(0.5, 1.5))
        start = time.perf_counter()
        await request("POST", path, urlencode(form))
        path, form = "/rate", filled_form(await request("GET", "/rate"))
        waits.append(time.perf_counter() - start)
    writer.close()


async def crowd(port):
    waits = []
    await asyncio.wait_for(asyncio.gather(*(visit(port, waits) for _ in range(RATERS))), 120)
    return waits


def run():
    with tempfile.TemporaryDirectory() as scratch:
        folder = make_study(
            Path(scratch, "study"), 500, groups_per_rater=GROUPS_EACH, check_every=2
        )
        with serving("study", "serve", folder) as url:
            waits = asyncio.run(crowd(urlsplit(url).port))
        assert len(Records(folder).ratings()) == RATERS * GROUPS_EACH * 3 * 3
    wait = np.percentile(waits, 95) * 1000
    yield report(
        "200 raters: 95th percentile, submit to next page",
        f"{wait:7.0f} ms (target 100 ms), nothing lost",
        wait < 100,
    )
