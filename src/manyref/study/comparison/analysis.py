"""Which system raters prefer, and which metric agrees with them."""

from itertools import combinations
from typing import Any, Unpack

import numpy as np

from manyref.runtime.errors import InputError, listed
from manyref.scoring.scorer import Metrics
from manyref.scoring.settings import Settings
from manyref.stats.intervals import ALPHA, holm
from manyref.stats.types import Floats, Ints
from manyref.study.comparison.shares import EVEN, Screens, not_behind, p_value, ranked, summary
from manyref.study.measuring import measure_sets
from manyref.study.ratings import Collected, Criterion, item_key


class Duels:
    """The duels on one criterion. A duel is a pair of sets that a rater scored on the same screen."""

    def __init__(self, criterion: Criterion) -> None:
        self.criterion = criterion
        starts = np.unique(criterion.screens, return_index=True)[1]
        self.screens = Screens(criterion.sources[starts], criterion.raters[starts])
        on_screen = np.split(np.arange(len(criterion.screens)), starts[1:])
        pairs = np.array([pair for ratings in on_screen for pair in combinations(ratings, 2)])
        self._left, self._right = pairs.T  # each (duels,), as places among the ratings
        self._preference = np.sign(criterion.values[self._left] - criterion.values[self._right])

    def win_shares(self) -> dict[str, Floats]:
        """Return the share of its duels that each system won on each screen, (screens,).

        A tie counts as half. The share is NaN on a screen that the system was not on.
        """
        criterion = self.criterion
        systems = criterion.systems[criterion.items]
        sides = np.concatenate([self._left, self._right])
        won = (1 + np.concatenate([self._preference, -self._preference])) / 2
        return {
            str(name): self._by_screen(np.where(systems[sides] == name, won, np.nan), sides)
            for name in np.unique(systems)
        }

    def agreement(self, values: Floats) -> Floats:
        """Return the share of each screen's duels in which `values`, (ratings,), agree with the rater.

        A duel that the rater tied is left out. Equal values count as half, as a guess would.
        """
        order = np.sign((values[self._left] - values[self._right]).round(9))
        agrees = np.where(self._preference == 0, np.nan, (1 + order * self._preference) / 2)
        return self._by_screen(agrees, self._left)

    def _by_screen(self, values: Floats, ratings: Ints) -> Floats:
        """Average `values` by screen, without NaN. `ratings` gives the rating that each value belongs to."""
        known, count = ~np.isnan(values), len(self.screens.sources)
        screens = self.criterion.screens[ratings[known]]
        totals = np.bincount(screens, values[known], count).astype(np.float64)
        return _means(totals, np.bincount(screens, minlength=count))


def analyse_comparison(
    study: Collected, metrics: Metrics, **settings: Unpack[Settings]
) -> dict[str, Any]:
    """Rank the systems, and the metrics by their agreement, on each criterion. "overall" comes first."""
    names = sorted(study.criteria, key=lambda name: name != "overall")
    duels = {name: Duels(study.criteria[name]) for name in names}
    criteria = {name: _ranking(own) for name, own in duels.items()}
    items = {item_key(*item): item for own in study.criteria.values() for item in own.options}
    try:
        measured = measure_sets(list(items.values()), metrics, **settings) if items else []
    except (InputError, OSError) as error:
        if metrics is not None:
            raise
        # The ranking needs no model, so a default metric that cannot run must not withhold it.
        return {"criteria": criteria, "signatures": {}, "unmeasured": str(error)}
    places = {key: place for place, key in enumerate(items)}
    for name, own in duels.items():
        at = [places[item_key(*item)] for item in own.criterion.options]
        merits = {m.name: v[at] if m.higher_is_better else -v[at] for m, v in measured}
        criteria[name] |= _agreement(own, merits)
    signatures = {metric.name: metric.signature for metric, _ in measured}
    return {"criteria": criteria, "signatures": signatures, "unmeasured": None}


def _ranking(duels: Duels) -> dict[str, Any]:
    """Rank the systems by win rate. `pick` is None unless one is significantly ahead of all the others."""
    criterion, rows = duels.criterion, ranked(duels.win_shares(), duels.screens)
    systems = criterion.systems[criterion.items]
    for row in rows:
        row["mean_score"] = float(criterion.values[systems == row["name"]].mean())
    tested, tied = all(row["low"] is not None for row in rows), not_behind(rows)
    return {
        "sources": criterion.source_count,
        "raters": int(criterion.raters.max()) + 1,
        "tested": tested,
        "pick": rows[0]["name"] if tested and not tied else None,
        "tied": tied if tested else [],
        "systems": rows,
        "metrics": [],
        "other_raters": None,
    }


def _agreement(duels: Duels, merits: dict[str, Floats]) -> dict[str, Any]:
    """Measure how often each metric shares a rater's preference.

    `merits` has each metric's values, (options,), negated where lower is better.
    """
    criterion = duels.criterion
    shares = {name: duels.agreement(values[criterion.items]) for name, values in merits.items()}
    rows = ranked(shares, duels.screens)
    for row in rows:
        row |= {"first": _first_system(merits[row["name"]], criterion), "beats_chance": None}
    if tested := [row for row in rows if row["low"] is not None]:
        own = [shares[row["name"]] for row in tested]
        raw = [p_value(s, np.where(np.isnan(s), np.nan, EVEN), duels.screens) for s in own]
        for row, adjusted in zip(tested, holm(np.array(raw)), strict=True):
            row["beats_chance"] = bool(row["value"] > EVEN and adjusted < ALPHA)
    return {
        "metrics": rows,
        "other_raters": summary(duels.agreement(_others(criterion)), duels.screens),
    }


def _first_system(merits: Floats, criterion: Criterion) -> str:
    """Name the system with the highest mean of `merits`, (options,), or all that share it."""
    known, systems = ~np.isnan(merits), criterion.systems
    means = {name: merits[known & (systems == name)].mean() for name in np.unique(systems[known])}
    return listed(str(name) for name in means if np.isclose(means[name], max(means.values())))


def _others(criterion: Criterion) -> Floats:
    """For each rating, return the mean score that the other raters gave the same set, or NaN if none did."""
    totals = np.bincount(criterion.items, criterion.scores)[criterion.items] - criterion.scores
    counts = np.bincount(criterion.items)[criterion.items] - 1
    return _means(totals, counts)


def _means(totals: Floats, counts: Ints) -> Floats:
    """Divide each total by its count. The result is NaN where the count is 0."""
    return totals / np.where(counts > 0, counts, np.nan)
