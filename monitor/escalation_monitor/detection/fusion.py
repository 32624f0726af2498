"""From the heads' weighted sums, second by second, to one steady score.

A row must be both heated, unlike calm talk, and harsh, unlike cheerful talk. The score is the
lower of the two. In one sum, loud delight would outscore cold anger.

Each is followed at two speeds: a shout need not last, and a modest rise must.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from statistics import median

from escalation_monitor.detection.description import (
    CALM_SCORE,
    TOP_SCORE,
    FusionSettings,
    TrackSettings,
)

BASELINE_S = 60
LAG_S = 8
PRIOR_S = 4
HOLD_S = 20
MOST_RISE_DB = 10

Sums = Sequence[float]
"""Heat, then harshness."""


class Baseline:
    """The median of a value over the room's recent speech, up to ``LAG_S`` ago.

    The lag keeps out the start of a row, which would otherwise be learnt before it is recognised.
    """

    def __init__(self, prior: Iterable[float] = ()) -> None:
        self._learnt = deque(prior, maxlen=BASELINE_S)
        self._newest: deque[float] = deque()

    def step(self, value: float, *, learn: bool) -> float:
        self._newest.append(value)
        usual = self._newest[0]
        if not learn:
            self._newest.clear()
        elif len(self._newest) > LAG_S:
            self._learnt.append(self._newest.popleft())
        return median(self._learnt) if self._learnt else usual


class Track:
    """One sum, smoothed, less a share of what is usual for speech in this room.

    The baseline cannot absorb a row: it stands still during one, and moves only within a limit.
    """

    def __init__(self, settings: TrackSettings) -> None:
        self._settings = settings
        self._baseline = Baseline([settings.usual] * PRIOR_S)
        self._slow = self._quick = settings.usual

    @property
    def value(self) -> float:
        quick = self._settings.quick
        return max(self._slow, self._quick - quick.margin) if quick else self._slow

    def hear(self, value: float, *, learn: bool, bonus: float = 0.0) -> None:
        settings = self._settings
        drift = self._baseline.step(value, learn=learn) - settings.usual
        drift = _clip(drift, settings.baseline_limit)
        self.approach(value - settings.baseline_share * drift + bonus)

    def approach(self, target: float) -> None:
        self._slow += (target - self._slow) / self._settings.smoothing_s
        if quick := self._settings.quick:
            self._quick += (target - self._quick) / quick.smoothing_s
            # Evidence beyond the top of the scale would only delay the alert's end.
            self._slow = min(self._slow, TOP_SCORE)

    def settle(self) -> None:
        self._slow = self._quick = self._settings.usual


class Fusion:
    def __init__(self, settings: FusionSettings) -> None:
        self.tracks = [Track(each) for each in (settings.heat, settings.harshness) if each]
        self._per_db, self._loudness = settings.loudness or 0.0, Baseline()
        self._held_s = 0

    def step(self, sums: Sums | None, threshold: float = 0.0, level_dbfs: float = 0.0) -> float:
        """Take one second, None if it held no speech. The score is not yet clipped to ±10."""
        heat, *harshness = self.tracks
        if sums is None:
            # A pause cools the room, but says nothing of how harsh its voices are.
            heat.approach(CALM_SCORE)
        else:
            learn = not self._held_s
            rise_db = _clip(level_dbfs - self._loudness.step(level_dbfs, learn=learn), MOST_RISE_DB)
            heat.hear(sums[0], learn=learn, bonus=self._per_db * rise_db)
            for track in harshness:
                track.hear(sums[1], learn=learn)
        score = min(track.value for track in self.tracks)
        self._held_s = HOLD_S if score >= threshold else max(0, self._held_s - 1)
        return score

    def settle(self) -> None:
        """Return to calm after a gap. The room is the same, so its baseline stays."""
        for track in self.tracks:
            track.settle()


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def shown(score: float) -> float:
    """A score as readings give it. The alarm sees the same, so that readings can be replayed."""
    return round(_clip(score, TOP_SCORE), 2)


def peak_after_calm(row: Iterable[Sums], settings: FusionSettings, threshold: float) -> float:
    """The highest score of ``row`` in a usual room. NaN stands for a second without speech."""
    fusion = Fusion(settings)
    for _ in range(BASELINE_S // 2):
        fusion.step([settings.heat.usual, (settings.harshness or settings.heat).usual])
    return max(fusion.step(sums if sums[0] == sums[0] else None, threshold) for sums in row)
