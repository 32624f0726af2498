"""From the heads' weighted sums, second by second, to one steady score.

A row must be both heated, unlike calm talk, and harsh, unlike cheerful talk. The score is the
lower of the two. In one sum, loud delight would outscore cold anger.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from statistics import median

from escalation_monitor.detection.description import CALM_SCORE, FusionSettings, TrackSettings

BASELINE_S = 120
PRIOR_S = 8
HOLD_S = 20

Sums = Sequence[float]
"""Heat, then harshness."""


class Track:
    """One sum, smoothed, less a share of what is usual for speech in this room.

    The baseline cannot absorb a row: it stands still during one, and moves only within a limit.
    """

    def __init__(self, settings: TrackSettings) -> None:
        self._settings = settings
        self._speech = deque([settings.usual] * PRIOR_S, maxlen=BASELINE_S)
        self.value = settings.usual

    def hear(self, value: float, *, learn: bool) -> None:
        settings = self._settings
        if learn:
            self._speech.append(value)
        drift = median(self._speech) - settings.usual
        drift = max(-settings.baseline_limit, min(settings.baseline_limit, drift))
        self.approach(value - settings.baseline_share * drift)

    def approach(self, target: float) -> None:
        self.value += (target - self.value) / self._settings.smoothing_s

    def settle(self) -> None:
        self.value = self._settings.usual


class Fusion:
    def __init__(self, settings: FusionSettings) -> None:
        self.tracks = [Track(each) for each in (settings.heat, settings.harshness) if each]
        self._held_s = 0

    def step(self, sums: Sums | None, threshold: float = 0.0) -> float:
        """Take one second, None if it held no speech. The score is not yet clipped to ±10."""
        if sums is None:
            # A pause cools the room, but says nothing of how harsh its voices are.
            self.tracks[0].approach(CALM_SCORE)
        else:
            for track, value in zip(self.tracks, sums, strict=False):
                track.hear(value, learn=not self._held_s)
        score = min(track.value for track in self.tracks)
        self._held_s = HOLD_S if score >= threshold else max(0, self._held_s - 1)
        return score

    def settle(self) -> None:
        """Return to calm after a gap. The room is the same, so its baseline stays."""
        for track in self.tracks:
            track.settle()


def peak_after_calm(row: Iterable[Sums], settings: FusionSettings, threshold: float) -> float:
    """The highest score of ``row`` in a usual room. NaN stands for a second without speech."""
    fusion = Fusion(settings)
    for _ in range(4 * PRIOR_S):
        fusion.step([settings.heat.usual, (settings.harshness or settings.heat).usual])
    return max(fusion.step(sums if sums[0] == sums[0] else None, threshold) for sums in row)
