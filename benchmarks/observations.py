"""Test the three observations of Fang and Jiang (2022) on two training runs.

`python -m benchmarks.observations PLAIN_RUN VAE_RUN PLOT.png`
"""

import sys
from pathlib import Path

import numpy as np

import manyref
from manyref.display.text import interval
from manyref.stats.intervals import BySource, mean_intervals

AXES = {"accuracy": "bertscore", "diversity": "self-bertscore:form=complement"}


def difference(a, b):
    low, high = mean_intervals([BySource(a - b, np.ones(len(a)))], 0)[0]
    return interval({"value": (a - b).mean(), "low": low, "high": high}, 4)


def main(plain, vae, plot):
    runs = {"beam": plain, "nucleus": plain, "vae": vae}
    files = {
        s: sorted(Path(run).glob(f"outputs/{s}-*"), key=lambda f: (len(f.name), f.name))
        for s, run in runs.items()
    }
    comparison = manyref.compare(
        manyref.read([f for each in files.values() for f in each]), list(AXES.values())
    )
    manyref.export(comparison, plot)
    print("1. correlation:", interval(comparison.correlation, 2))
    values = {  # (epochs, examples)
        (s, axis): np.array(
            [
                system[metric].per_example
                for system in comparison.systems
                if system.name.startswith(s)
            ]
        )
        for s in runs
        for axis, metric in AXES.items()
    }
    for a, b in (("vae", "nucleus"), ("vae", "beam"), ("nucleus", "beam")):
        print(
            f"2. {a} minus {b}:",
            {axis: difference(values[a, axis].mean(0), values[b, axis].mean(0)) for axis in AXES},
        )
    for s in runs:
        accurate, diverse = (values[s, axis].mean(1).argmax() for axis in AXES)
        gaps = {
            axis: difference(values[s, axis][diverse], values[s, axis][accurate]) for axis in AXES
        }
        print(
            f"3. {s}: most accurate epoch {accurate + 1}, most diverse {diverse + 1}; the second minus the first:",
            gaps,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
