"""Timing manyref and a peer on the same input, and checking that their values agree."""

import statistics
import time

import numpy as np

import manyref
from tests import shared


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def report(name, figures, met):
    print(f"{name:58} {figures:62} {'met' if met else 'MISSED'}", flush=True)
    return met


def race(name, ours, peer, rows, target, tolerance, rounds=3, warm=None):
    """Warm both on other rows, then time each on fresh slices. The figure is the median ratio."""
    warm, rows = (rows[:2], rows[2:]) if warm is None else (warm, rows)
    if warm:
        ours(warm), peer(warm)
    times = []
    for part in (rows[n::rounds] for n in range(rounds)):
        (our_time, our_values), (peer_time, peer_values) = timed(ours, part), timed(peer, part)
        if tolerance is not None:
            np.testing.assert_allclose(
                our_values, peer_values, rtol=0, atol=tolerance, err_msg=name
            )
        times.append((peer_time / our_time, our_time, peer_time))
    ratio, our_time, peer_time = statistics.median_low(times)
    figures = f"{ratio:7.1f}x (target {target}x): {our_time:.3f} s against {peer_time:.2f} s"
    return report(name, figures, ratio >= target)


def scored(*metrics, **settings):
    """manyref's per-example values, through its public function."""

    def run(rows):
        columns = ([row.get(key) for row in rows] for key in ("outputs", "references", "source"))
        result = manyref.score(*columns, metrics=metrics, **settings)
        return [result[metric].per_example for metric in metrics]

    return run


def sets(size, count):
    """Real sets of 3 outputs; larger ones pool distinct outputs for neighbouring inputs."""
    if size == 3:
        return list({r["id"]: r for r in shared.rows("systems/comve_llm_sets")}.values())[:count]
    rows = sorted(shared.rows("systems/commongen_llm_sets"), key=lambda row: int(row["id"]))
    texts = list(dict.fromkeys(text for row in rows for text in row["outputs"]))
    pools = [texts[n * (size + 3) : (n + 1) * (size + 3)] for n in range(count)]
    return [{"outputs": pool[3:], "references": pool[:3]} for pool in pools]
