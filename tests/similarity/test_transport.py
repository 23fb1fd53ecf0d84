import numpy as np
import pytest
from pytest import approx

from manyref.similarity import transport


@pytest.mark.parametrize(("rows", "columns"), [(150, 120), (1, 90), (90, 1), (100, 100)])
@pytest.mark.parametrize("kind", ["different", "equal masses", "repeated vectors"])
def test_a_few_routes_at_a_time_give_the_cost_of_the_whole_table(monkeypatch, rows, columns, kind):
    random = np.random.default_rng(0)
    left, right = random.normal(size=(rows, 4)) / 2, random.normal(0.3, size=(columns, 4)) / 2
    supply, demand = random.dirichlet(np.ones(rows)), random.dirichlet(np.ones(columns))
    if kind != "different":
        supply, demand = np.full(rows, 1 / rows), np.full(columns, 1 / columns)
    if kind == "repeated vectors":
        left, right = left[np.arange(rows) % 3], left[np.arange(columns) % min(rows, 5)]
    expected = transport.distance(left, right, supply, demand)
    monkeypatch.setattr(transport, "_MOST_CELLS", 80)
    monkeypatch.setattr(transport, "_ROUTES_PER_ROW", 2)
    assert transport.distance(left, right, supply, demand) == approx(expected, abs=2e-6)
