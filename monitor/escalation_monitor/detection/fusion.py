"""From the heads' weighted sums, second by second, to one steady score.

A row must be both heated, unlike calm talk, and harsh, unlike cheerful talk. The score is the
lower of the two. In one sum, loud delight would outscore cold anger.
"""

from collections import deque
from collections.abc import Sequence
from statistics import median

from escalation_monitor.detection.manifest import CALM_SCORE, Channel, FusionSettings

BASELINE_S = 120
PRIOR_S = 8
HOLD_S = 20

Sums = Sequence[float]
"""Heat, then harshness."""


class Track:
    """One channel, smoothed, less a share of what is usual for speech in this room.

    The baseline cannot absorb a row: it stands still during one, and moves only within a limit.
    It starts at that limit, since an unknown room or language may sound lively when calm.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._speech = deque([channel.usual + channel.baseline_limit] * PRIOR_S, maxlen=BASELINE_S)
        self.value = channel.usual

    def hear(self, value: float, *, learn: bool) -> None:
        channel = self._channel
        if learn:
            self._speech.append(value)
        drift = median(self._speech) - channel.usual
        drift = max(-channel.baseline_limit, min(channel.baseline_limit, drift))
        self.approach(value - channel.baseline_share * drift)

    def approach(self, target: float) -> None:
        self.value += (target - self.value) / self._channel.smoothing_s

    def settle(self) -> None:
        self.value = self._channel.usual


class Fusion:
    def __init__(self, settings: FusionSettings) -> None:
        channels = filter(None, (settings.heat, settings.harshness))
        self.tracks = [Track(channel) for channel in channels]
        self._held_s = 0

    def step(self, sums: Sums | None) -> float:
        """Take one second, None if it held no speech. The score is not yet clipped to ±10."""
        if sums is None:
            # A pause cools the room, but says nothing of how harsh its voices are.
            self.tracks[0].approach(CALM_SCORE)
        else:
            for track, value in zip(self.tracks, sums, strict=False):
                track.hear(value, learn=not self._held_s)
        score = min(track.value for track in self.tracks)
        self._held_s = HOLD_S if score >= 0 else max(0, self._held_s - 1)
        return score

    def settle(self) -> None:
        """Return to calm after a gap. The room is the same, so its baseline stays."""
        for track in self.tracks:
            track.settle()
