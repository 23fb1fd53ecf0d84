"""`manyref study fit`: the weight of `overall` that this task's raters imply."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath, write_json
from manyref.scoring.names import parse_options, with_option, with_options
from manyref.scoring.scorer import score
from manyref.scoring.scores import defined
from manyref.scoring.settings import Settings
from manyref.stats.diversity import overall_score
from manyref.stats.ranks import spearman
from manyref.stats.regression import bootstrap_fits, centred, clustered_fits
from manyref.stats.types import Floats
from manyref.study.analysis import estimate
from manyref.study.groups import FORMAT, OptionGroup
from manyref.study.ratings import FEWEST_SOURCES, Criterion, by_criterion, open_store

_FOLDS = 5
_WIDEST = 0.6  # an interval wider than this, on a scale of 0 to 1, decides nothing


def overall_terms(
    options: Sequence[tuple[OptionGroup, int]], metric: str, **settings: Unpack[Settings]
) -> Floats:
    """For each option with its fixed outputs: mean quality, useful diversity, and `diversity`."""
    if metric.partition(":")[0] != "overall":
        raise InputError(f"only overall has a weight to fit, not {metric}.")
    typed = parse_options(metric.partition(":")[2])
    models = {key: value for key, value in typed.items() if key in ("encoder", "nli")}
    names = [
        with_option(metric, "weight", "0"),
        with_option(metric, "weight", "1"),
        with_options("diversity", models),
    ]
    outputs = [[*group.earlier, group.options[n].text] for group, n in options]
    scores = score(
        outputs,
        [g.references for g, _ in options],
        [g.source for g, _ in options],
        names,
        **settings,
    )
    return np.array([scores[name].per_example for name in names]).T


def fit(folder: StrPath, metric: str = "overall", **settings: Unpack[Settings]) -> dict[str, Any]:
    """Estimate the weight, write fit.json, and return its contents.

    Within a group accuracy and diversity are almost perfectly opposed, so ranks there cannot tell
    a weight. The ratings are regressed on overall's two terms across groups, within raters.
    """
    store = open_store(Path(folder))
    overall = by_criterion(store).get("overall")
    result: dict[str, Any] = {
        "format": FORMAT,
        "simulated": store.simulated,
        "metric": metric,
        "weight": None,
        "held_out": None,
    }
    if overall is None or (sources := int(overall.sources.max()) + 1) < FEWEST_SOURCES:
        result["undecided"] = f"it needs overall ratings for {FEWEST_SOURCES} sources or more"
    else:
        terms = centred(
            overall_terms(overall.options, metric, **settings)[overall.items], overall.raters
        )
        fits = bootstrap_fits(
            terms[:, :2], overall.scores, overall.sources, settings.get("seed", 0)
        )
        weight = estimate(_weights(fits), sources)
        if np.linalg.matrix_rank(terms[:, :2], tol=1e-4) < 2:
            result["undecided"] = "overall's two terms do not vary apart in these groups"
        elif estimate(fits.sum(axis=1), sources)["low"] <= 0:
            result["undecided"] = "the ratings do not clearly rise with overall's two terms"
        elif weight["high"] - weight["low"] > _WIDEST:
            result["undecided"] = (
                f"any weight from {weight['low']:.2f} to {weight['high']:.2f} fits. Collect more ratings"
            )
        else:
            result["weight"] = weight
        result["held_out"] = _held_out(overall, terms)
    write_json(Path(folder, "fit.json"), result)
    return result


def _weights(fits: Floats) -> Floats:
    """The second term's share of the two coefficients, or NaN where their sum is not positive."""
    total = fits.sum(axis=1)
    return np.asarray((fits[:, 1] / np.where(total > 0, total, np.nan)).clip(0, 1))


def _held_out(overall: Criterion, terms: Floats) -> dict[str, float | None]:
    """Spearman with the options' mean ratings, each source scored by a weight fitted without it."""
    folds = np.arange(overall.sources.max() + 1) % _FOLDS
    fits = clustered_fits(
        terms[:, :2], overall.scores, overall.sources, 1.0 * (folds != np.arange(_FOLDS)[:, None])
    )
    weights = np.nan_to_num(_weights(fits), nan=0.5)[folds[overall.sources]]
    predictions = {
        "overall": overall_score(terms[:, 0], terms[:, 1], weights),
        "accuracy": terms[:, 0],
        "diversity": terms[:, 2],
    }
    counts, means = np.bincount(overall.items), overall.means
    return {
        name: defined(
            spearman(np.bincount(overall.items, values) / counts, means, np.ones((1, len(means))))[
                0
            ]
        )
        for name, values in predictions.items()
    }
