"""Placing a label beside each point of a plot, so that it hides nothing. Lengths are in points."""

from typing import NamedTuple

import numpy as np

from manyref.stats.types import Bools, Floats

_NEAR = 8.0  # a label that stands further from its point needs a line to it
_POINT_RADIUS = 4.5
_ROUNDS = 4  # in each round, every label chooses again, given where the others now are

# The places to try: on rings around the point, beside it first and above or below it last.
_RINGS = np.array([_NEAR, 14, 22, 32, 45, 62, 84])
_DEGREES = sorted(range(0, 360, 15), key=lambda angle: min(angle % 180, -angle % 180))
_ANGLES = np.tile(np.radians(_DEGREES), len(_RINGS))
_DISTANCES = _RINGS.repeat(len(_DEGREES))
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ALONG = np.linspace(0.1, 0.97, 14)  # where a line to a label is checked for what it meets

# What a place costs, in addition to its distance from the point.
_OUTSIDE = 1e6
_HIDING = 1000.0
_CROSSING = 70.0  # the label's line crosses another label, or its box crosses another's line
_PASSING_A_POINT = 45.0
_BESIDE_ANOTHER = 25.0
_ON_A_LINE = 12.0


class Place(NamedTuple):
    """Where one label goes."""

    anchor: Floats  # (2,) the spot of its box that is nearest to the point
    box: Floats  # (4,) left, bottom, right and top
    path: Floats  # (spots, 2) along the line from the point. Empty if it needs no line
    cost: float

    @property
    def is_clear(self) -> bool:
        """Whether the label lies inside the plot, and hides no point or other label."""
        return self.cost < _HIDING


def place_labels(
    points: Floats, sizes: Floats, area: tuple[float, float], others: Floats, lines: Floats
) -> list[Place]:
    """Find a place for a label of each size, (labels, 2), near its point, (labels, 2).

    The plot runs from (0, 0) to `area`. `others`, (n, 2), are points without a label, and `lines`,
    (m, 2), are spots along lines that are better left free. The most crowded points choose first.
    """
    every = np.concatenate([points, others])
    choices = [
        _Choices(point, size, area, np.delete(every, n, axis=0), lines)
        for n, (point, size) in enumerate(zip(points, sizes, strict=True))
    ]
    crowding = np.exp(-np.linalg.norm((points[:, None] - every) / [60, 25], axis=2)).sum(axis=1)
    order = np.argsort(-crowding, kind="stable").tolist()
    places: dict[int, Place] = {}
    for _ in range(_ROUNDS):
        before = {n: place.anchor.tolist() for n, place in places.items()}
        for n in order:
            if n in places and places[n].cost == _NEAR:
                continue  # there is no better place
            places[n] = choices[n].best([place for k, place in places.items() if k != n])
        if before == {n: place.anchor.tolist() for n, place in places.items()}:
            break
    return [places[n] for n in range(len(points))]


class _Choices:
    """The places that one label can take, with the costs that do not depend on the other labels."""

    def __init__(
        self, point: Floats, size: Floats, area: tuple[float, float], others: Floats, lines: Floats
    ) -> None:
        self._anchors = point + _DIRECTIONS * _DISTANCES[:, None]
        centres = self._anchors + (2.5 * _DIRECTIONS).clip(-1, 1) * size / 2
        self._boxes = np.hstack([centres - size / 2, centres + size / 2])
        self._paths = point + (self._anchors - point)[:, None] * _ALONG[:, None]
        self._reach = np.concatenate(
            [self._boxes[:, :2].min(axis=0), self._boxes[:, 2:].max(axis=0)]
        )

        dots = self._within_reach(_around(others, _POINT_RADIUS))
        is_beside_another = _meet_any(self._boxes, self._within_reach(_around(others, _NEAR)))
        self._needs_line = (_DISTANCES > _NEAR) | is_beside_another
        self._costs = _DISTANCES + _HIDING * _overlap(self._boxes, dots).sum(axis=1)
        is_outside = ((self._boxes[:, :2] < 0) | (self._boxes[:, 2:] > area)).any(axis=1)
        self._costs[is_outside] += _OUTSIDE
        self._costs[is_beside_another] += _BESIDE_ANOTHER
        self._costs[self._paths_meet(dots)] += _PASSING_A_POINT
        self._costs[_meet_any(self._boxes, self._within_reach(_around(lines)))] += _ON_A_LINE

    def best(self, taken: list[Place]) -> Place:
        """Choose the cheapest place, given the places that the other labels have taken."""
        boxes = self._within_reach(np.array([place.box for place in taken]).reshape(-1, 4))
        paths = _around(np.concatenate([np.empty((0, 2)), *(place.path for place in taken)]))
        costs = self._costs + _HIDING * _overlap(self._boxes, boxes).sum(axis=1)
        costs[self._paths_meet(boxes)] += _CROSSING
        costs[_meet_any(self._boxes, self._within_reach(paths))] += _CROSSING
        best = int(costs.argmin())
        path = self._paths[best] if self._needs_line[best] else np.empty((0, 2))
        return Place(self._anchors[best], self._boxes[best], path, float(costs[best]))

    def _within_reach(self, boxes: Floats) -> Floats:
        return np.asarray(boxes[_overlap(boxes, self._reach[None])[:, 0]])

    def _paths_meet(self, boxes: Floats) -> Bools:
        met = _meet_any(_around(self._paths.reshape(-1, 2)), boxes)
        return np.asarray(met.reshape(len(self._paths), -1).any(axis=1))


def _around(points: Floats, radius: float = 0.0) -> Floats:
    """Return a square box around each point, (n, 4)."""
    return np.hstack([points - radius, points + radius])


def _overlap(first: Floats, second: Floats) -> Bools:
    """Return whether each of the first boxes meets each of the second, (first, second)."""
    left, bottom, right, top = first.T[:, :, None]
    across = (left < second[:, 2]) & (right > second[:, 0])
    return np.asarray(across & (bottom < second[:, 3]) & (top > second[:, 1]))


def _meet_any(first: Floats, second: Floats) -> Bools:
    return np.asarray(_overlap(first, second).any(axis=1))
