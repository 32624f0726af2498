"""Sorts each second before any costly work: unusable, quiet, or worth hearing."""

from collections import deque
from enum import Enum

import numpy as np

from escalation_monitor.detection.audio import RATE, Samples

FAINTEST_DBFS = -85.0
"""Two steps of 16-bit audio: a muted or unplugged input, not a quiet room."""
FLAT_S = 3
"""Noise gates leave flat seconds between words. This many in a row is no signal."""
LOUD_DBFS = -30.0
RISE_DB = 4.0
FLOOR_S = 10
CLIPPED_SHARE = 0.02

_FRAME = RATE // 50
_TAPER = np.hanning(_FRAME).astype(np.float32)
_VOICE_BAND = slice(250 * _FRAME // RATE, 3500 * _FRAME // RATE)


class Sound(Enum):
    BROKEN = "the audio holds values that are not finite"
    FLAT = f"the signal is flat, or fainter than {FAINTEST_DBFS:.0f} dBFS"
    QUIET = "steady"
    ACTIVE = "changing"


def is_clipped(hop: Samples) -> bool:
    return bool(np.count_nonzero(np.abs(hop) > 0.99) > CLIPPED_SHARE * len(hop))


class Activity:
    """Quiet means steady, not faint, so that it holds at any gain and beside any fan."""

    def __init__(self) -> None:
        self._floors: deque[float] = deque(maxlen=FLOOR_S)

    def sort(self, hop: Samples, level_dbfs: float) -> Sound:
        if not np.isfinite(level_dbfs):
            return Sound.BROKEN
        if level_dbfs < FAINTEST_DBFS:
            return Sound.FLAT
        band = np.fft.rfft(hop.reshape(-1, _FRAME) * _TAPER)[:, _VOICE_BAND]
        tenths = (band.real**2 + band.imag**2).reshape(10, -1).sum(axis=1)
        self._floors.append(float(tenths.min()))
        # A crowd that shouts, or a clipped row, can be as steady as a fan.
        if level_dbfs > LOUD_DBFS or tenths.max() > min(self._floors) * 10 ** (RISE_DB / 10):
            return Sound.ACTIVE
        return Sound.QUIET
