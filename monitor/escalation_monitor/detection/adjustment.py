"""What one room has learnt, a shift of its thresholds and points of its own, and its effect."""

import hashlib
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from escalation_monitor.detection.heads.idw import Matrix, distances, interpolate
from escalation_monitor.detection.model import Model

FORMAT = 2
"""Format 1 had no ``reach`` or ``withdrawn``, and reads as their defaults."""
POWER = 12.0
FALSE_SCORE, REAL_SCORE = -6.0, 3.0
"""Not ±10: a room's points lie near all of its talk, which would then be dragged along."""


class Evidence(Struct):
    """Where an alert's strongest windows lay: a few dozen numbers for each, and no audio."""

    model: str
    points: bytes = msgspec.field(name="places")
    space: str = ""


class AppliedMark(Struct):
    alert: str
    real: bool
    heard: float
    """Unix time."""
    step: int
    """Which apply added it, counting from 1."""
    points: bytes = msgspec.field(name="places")
    reach: Annotated[float, Meta(gt=0)] | None = None
    """The distance beyond which its points fade, however far away the model's own lie."""
    withdrawn: int = 0
    """Which apply took it away again, if any. It is kept so that that apply can be undone."""


class Change(Struct):
    time: str
    by: str
    what: str


class Fitting(Struct, kw_only=True):
    """A room's file."""

    format: int = FORMAT
    room: str = ""
    earlier_names: list[str] = []
    model: str
    """The fingerprint of the model that it was made with."""
    space: str = ""
    shift: float = 0.0
    marks: list[AppliedMark] = msgspec.field(name="lessons", default_factory=list)
    change: Change | None = None
    """The latest."""

    @property
    def in_force(self) -> list[AppliedMark]:
        return [mark for mark in self.marks if not mark.withdrawn]


def space_of(model: Model) -> str:
    """The same for two models if a sound lies at the same point in both."""
    view = model.views[0]
    front_end = model.description.front_ends[view.settings.front_end]
    digest = hashlib.sha256(
        msgspec.json.encode((front_end, view.settings.window_s, view.settings.features))
    )
    for array in (view.scaling.mean, view.scaling.deviation, view.idw and view.idw.projection):
        digest.update(np.asarray(array, np.float32).tobytes())
    return digest.hexdigest()[:16]


def pack_evidence(model: Model, points: Sequence[Matrix]) -> bytes:
    packed = np.array(points, "<f2").tobytes()
    return msgspec.msgpack.encode(Evidence(model.fingerprint, packed, space_of(model)))


class Adjustment:
    """A fitting, ready for a detector."""

    def __init__(self, fitting: Fitting, model: Model) -> None:
        self.shift = fitting.shift
        self._table = model.views[0].idw
        self.points: Matrix = np.empty((0, 0), np.float32)
        self.real: NDArray[np.bool_] = np.empty(0, bool)
        if self._table and (marks := fitting.in_force):
            width = self._table.points.shape[1]
            points = [np.frombuffer(mark.points, "<f2").reshape(-1, width) for mark in marks]
            counts = [len(each) for each in points]
            self.points = np.concatenate(points, dtype=np.float32)
            self.real = np.repeat([mark.real for mark in marks], counts)
            self._reaches = np.repeat([mark.reach or np.inf for mark in marks], counts)

    def adjust(self, sums: Matrix, points: Matrix) -> Matrix:
        """Pull each window's sums towards the marks that lie near its point.

        Every point, the model's or the room's, gets Shepard's weight, distance ** -POWER. Distances
        to a mark are first stretched, so that at its reach the model's nearest point is as near.
        With f and r the shares of all weight that false and real marks hold, a sum s becomes
        s + f * min(0, FALSE_SCORE - s) + r * max(0, REAL_SCORE - s).
        """
        if not self._table or not len(self.points):
            return sums
        to_model = distances(points, self._table.points)
        stretch = np.maximum(1, to_model.min(axis=1, keepdims=True) / self._reaches)
        gaps = np.hstack([to_model, distances(points, self.points) * stretch])
        kinds = np.zeros((gaps.shape[1], 2))
        kinds[-len(self.points) :] = np.column_stack([~self.real, self.real])
        false, real = np.hsplit(interpolate(gaps, kinds, power=POWER), 2)
        down, up = np.minimum(0, FALSE_SCORE - sums), np.maximum(0, REAL_SCORE - sums)
        adjusted: Matrix = sums + false * down + real * up
        return adjusted
