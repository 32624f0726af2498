"""The score around an alert, second by second. It holds nothing else of the sound."""

import struct
from typing import Annotated

from msgspec import Meta, Struct

from escalation_monitor.messages import Score

LEAD_S = 60
MOST_POINTS = 7_200
_POINT = struct.Struct("<ih")  # Tenths of a second, and hundredths of a score.
_NO_SCORE = -(2**15)

Offset = Annotated[float, Meta(ge=-1e8, le=1e8)]


class Trace(Struct):
    """Times are seconds from the alert's start, so they hold on a hub whose clock differs."""

    threshold: float | None
    points: Annotated[list[tuple[Offset, Score]], Meta(max_length=MOST_POINTS)]

    def add(self, offset_s: float, score: Score) -> None:
        """A trace that has grown too long keeps the higher of each two points."""
        if len(self.points) >= MOST_POINTS:
            pairs = zip(self.points[::2], self.points[1::2], strict=True)
            self.points = [max(pair, key=_height) for pair in pairs]
        if abs(offset_s) <= 1e8:
            self.points.append((round(offset_s, 1), score))

    def pack(self) -> bytes:
        return b"".join(
            _POINT.pack(round(offset_s * 10), _NO_SCORE if score is None else round(score * 100))
            for offset_s, score in self.points
        )

    @classmethod
    def unpack(cls, threshold: float | None, packed: bytes) -> "Trace":
        points = _POINT.iter_unpack(packed)
        return cls(threshold, [(t / 10, None if x == _NO_SCORE else x / 100) for t, x in points])


def _height(point: tuple[float, Score]) -> float:
    return -99 if point[1] is None else point[1]
