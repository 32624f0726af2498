"""What one room has taught the monitor: a shift of its thresholds, and points of its own."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.heads.idw import Matrix, distances, interpolate
from escalation_monitor.detection.model import Model

FORMAT = 1
POWER = 12.0
FALSE_SCORE, REAL_SCORE = -6.0, 3.0
"""Not ±10: a room's points lie near all of its talk, which would then be dragged along."""


class Evidence(msgspec.Struct):
    """Where an alert's strongest windows lay: a few dozen numbers for each, and no audio."""

    model: str
    places: bytes


class Lesson(msgspec.Struct):
    """One marked alert."""

    alert: str
    real: bool
    heard: float
    """Unix time."""
    step: int
    """Which ``marks apply`` added it."""
    places: bytes


class Fitting(msgspec.Struct, kw_only=True):
    """A site's file."""

    format: int = FORMAT
    model: str
    shift: float = 0.0
    lessons: list[Lesson] = []


def pack_evidence(model: Model, places: Sequence[Matrix]) -> bytes:
    packed = np.array(places, "<f2").tobytes()
    return msgspec.msgpack.encode(Evidence(model.fingerprint, packed))


class Site:
    def __init__(self, fitting: Fitting, model: Model) -> None:
        self.shift = fitting.shift
        self._table = model.views[0].idw
        self.points: Matrix = np.empty((0, 0), np.float32)
        self.real: NDArray[np.bool_] = np.empty(0, bool)
        if self._table and fitting.lessons:
            width = self._table.points.shape[1]
            places = [np.frombuffer(x.places, "<f2").reshape(-1, width) for x in fitting.lessons]
            self.points = np.concatenate(places, dtype=np.float32)
            self.real = np.repeat([x.real for x in fitting.lessons], [len(p) for p in places])

    def adjust(self, sums: Matrix, places: Matrix) -> Matrix:
        """IDW over the model's points and the site's, the model's all voting for ``sums``."""
        if not self._table or not len(self.points):
            return sums
        gaps = np.hstack([distances(places, self._table.points), distances(places, self.points)])
        votes = np.zeros((gaps.shape[1], 2))
        votes[-len(self.points) :] = np.column_stack([~self.real, self.real])
        false, real = np.hsplit(interpolate(gaps, votes, power=POWER), 2)
        down, up = np.minimum(0, FALSE_SCORE - sums), np.maximum(0, REAL_SCORE - sums)
        adjusted: Matrix = sums + false * down + real * up
        return adjusted
