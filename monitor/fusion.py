"""From the heads' weighted sum, second by second, to one steady score."""

from collections import deque
from statistics import median

from escalation_monitor.manifest import CALM_SCORE, FusionSettings

BASELINE_S = 120
PRIOR_S = 12
HOLD_S = 20


class Fusion:
    """Smooths the sum, less a share of what is usual for speech in this room.

    The baseline cannot absorb a row: it stands still during one, moves only within a limit, and
    starts from the model's own idea of usual.
    """

    def __init__(self, settings: FusionSettings) -> None:
        self._settings = settings
        self._speech = deque([settings.baseline_usual] * PRIOR_S, maxlen=BASELINE_S)
        self._held_s = 0
        self._score = CALM_SCORE

    def step(self, fused: float | None) -> float:
        """Take one second, None if it held no speech. The score is not yet clipped to ±10."""
        settings = self._settings
        self._held_s = HOLD_S if self._score >= 0 else max(0, self._held_s - 1)
        target = CALM_SCORE
        if fused is not None:
            if not self._held_s:
                self._speech.append(fused)
            drift = median(self._speech) - settings.baseline_usual
            drift = max(-settings.baseline_limit, min(settings.baseline_limit, drift))
            target = fused - settings.baseline_share * drift
        self._score += (target - self._score) / settings.smoothing_s
        return self._score

    def settle(self) -> None:
        """Return to calm after a gap. The room is the same, so its baseline stays."""
        self._score = CALM_SCORE
