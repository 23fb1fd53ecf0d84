"""`manyref study fit`: estimating the weight that a study's raters give to diversity in `overall`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from manyref.display.text import interval, number
from manyref.metrics.overall import USUAL_WEIGHT
from manyref.runtime.files import StrPath, write_json
from manyref.scoring.scores import defined
from manyref.scoring.settings import Settings
from manyref.stats.diversity import overall_score
from manyref.stats.ranks import spearman
from manyref.stats.regression import bootstrap_fits, centred, clustered_fits
from manyref.stats.types import Floats
from manyref.study.findings import SIMULATED
from manyref.study.folder import Kind
from manyref.study.measuring import overall_terms
from manyref.study.ratings import FEWEST_SOURCES, Collected, Criterion

FORMAT = 2  # the version of fit.json. Version 1 did not record `terms`
_FOLDS = 5
_WIDEST = 0.6  # an interval wider than this, on a scale of 0 to 1, decides nothing


def fit(folder: StrPath, metric: str = "overall", **settings: Unpack[Settings]) -> dict[str, Any]:
    """Estimate the weight, write fit.json, and return its contents."""
    study = Collected.load(Path(folder))
    overall = study.criteria.get("overall")
    result: dict[str, Any] = {
        "format": FORMAT,
        "simulated": study.simulated,
        "metric": metric,
        "terms": None,
        "weight": None,
        "held_out": None,
    }
    if overall is None or overall.source_count < FEWEST_SOURCES:
        result["undecided"] = f"a fit needs overall ratings on at least {FEWEST_SOURCES} sources"
    else:
        terms = overall_terms(overall.options, metric, **settings)
        # Systems are compared within a screen. In a trade-off group the two terms are almost
        # perfectly opposed, so there the comparison must run across a rater's groups.
        within = overall.screens if study.kind is Kind.COMPARISON else overall.raters
        table = np.column_stack([terms.quality, terms.useful, np.nan_to_num(terms.diversity)])
        features, scores = centred(table[overall.items], within), centred(overall.scores, within)
        result["terms"] = terms.signature
        result |= _weight(features[:, :2], scores, overall, settings.get("seed", 0))
        result["held_out"] = _held_out(features, scores, overall)
    write_json(Path(folder, "fit.json"), result)
    return result


def _weight(terms: Floats, scores: Floats, overall: Criterion, seed: int) -> dict[str, Any]:
    """Regress the scores, (ratings,), on the two terms of `overall`, (ratings, 2).

    The result has either the `weight`, or under `undecided` the reason why there is none.
    """
    if np.linalg.matrix_rank(terms, tol=1e-4) < 2:
        reason = "quality and diversity never vary independently in these groups"
        return {"undecided": f"{reason}. Add sources or systems"}
    fits = bootstrap_fits(terms, scores, overall.sources, seed)
    if overall.estimate(fits.sum(axis=1))["low"] <= 0:
        remedy = "Collect more ratings, or fit another quality with -m overall:quality=NAME"
        return {
            "undecided": f"the ratings do not clearly rise with quality and diversity. {remedy}"
        }
    weight = overall.estimate(_shares(fits))
    if weight["high"] - weight["low"] > _WIDEST:
        span = f"from {weight['low']:.2f} to {weight['high']:.2f}"
        return {"undecided": f"any weight {span} fits. Collect more ratings"}
    return {"weight": weight}


def _shares(fits: Floats) -> Floats:
    """Return the second coefficient's share of the two in each fit, or NaN if their sum is not positive."""
    total = fits.sum(axis=1)
    return np.asarray((fits[:, 1] / np.where(total > 0, total, np.nan)).clip(0, 1))


def _held_out(features: Floats, scores: Floats, overall: Criterion) -> dict[str, float | None]:
    """Measure how well `overall`, quality alone and diversity alone rank the options by their ratings.

    `features`, (ratings, 3), has the two terms of `overall` and then `diversity`. Each source is
    scored with a weight that was fitted without that source.
    """
    folds = np.arange(overall.source_count) % _FOLDS
    training = np.where(folds == np.arange(_FOLDS)[:, None], 0.0, 1.0)  # (folds, sources)
    fits = clustered_fits(features[:, :2], scores, overall.sources, training)
    weights = np.nan_to_num(_shares(fits), nan=USUAL_WEIGHT)[folds[overall.sources]]
    quality, useful, diversity = features.T
    predictions = {
        "overall": overall_score(quality, useful, weights),
        "accuracy": quality,
        "diversity": diversity,
    }
    means = overall.means(scores)
    once_each = np.ones((1, len(means)))
    return {
        name: defined(spearman(overall.means(values), means, once_each)[0])
        for name, values in predictions.items()
    }


def fit_lines(result: dict[str, Any], folder: Path) -> Iterator[str]:
    """Put the result of `fit` into sentences."""
    if result["simulated"]:
        yield SIMULATED
    if result["weight"]:
        joiner = "," if ":" in result["metric"] else ":"
        to_type = shlex.quote(f"{result['metric']}{joiner}fit={folder}")
        yield f"The weight of diversity is {interval(result['weight'])}."
        yield f"Use it with: manyref score FILE -m {to_type}"
    else:
        yield f"The data cannot decide the weight: {result['undecided']}."
    if held := result["held_out"]:
        yield (
            "On sources that the fit did not see, Spearman's correlation with the ratings is "
            f"{number(held['overall'])} for overall, {number(held['accuracy'])} for quality alone, and "
            f"{number(held['diversity'])} for diversity alone."
        )
