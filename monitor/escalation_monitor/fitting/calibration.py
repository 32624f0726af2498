"""Moves a room's thresholds to suit its ordinary sound, unless that would leave it deaf."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from escalation_monitor.detection.adjustment import Fitting
from escalation_monitor.detection.alarm import replay
from escalation_monitor.detection.description import CALM_SCORE, FusionSettings
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.errors import ConfigError, DataError
from escalation_monitor.fitting.reference import Reference

LEAST_KEPT = 0.6
"""The share of its reference catches that a model must keep."""
SHORTEST_S, LONGEST_S = 120, 7 * 86_400
DEFAULT_PER_DAY, MOST_PER_DAY = 4, 500
BLOCK_S = 20
COUNTABLE_ALERTS = 3
MOST_MARGIN = 1.5
"""How far above the highest score heard an extrapolation is believed: one step of sensitivity."""
STEP = 0.1

Scores = Sequence[float | None]


def verify(seconds: float, per_day: float) -> None:

    if not 0 < per_day <= MOST_PER_DAY:
        limits = f"above 0 and at most {MOST_PER_DAY}"
        raise ConfigError(f"false alerts per day must be {limits}, not {per_day:g}")
    if not SHORTEST_S <= seconds <= LONGEST_S:
        limits = f"from {SHORTEST_S // 60} to {LONGEST_S // 60} minutes"
        raise ConfigError(f"a calibration takes {limits}, not {seconds / 60:g}")


def calibrate(
    reference: Reference, fitting: Fitting, recordings: Sequence[Scores], *, per_day: float
) -> tuple[Fitting, str]:
    """``fitting`` with the shift that suits ``recordings``, and a sentence on what that does."""
    settings, usual = reference.model.description.fusion, reference.threshold
    needed, threshold = thresholds_for(recordings, settings, per_day=per_day, usual=usual)
    # What the sample itself needs may be refused. A margin beyond that is only a guess, and yields.
    highest = highest_threshold(reference, fitting)
    threshold = max(needed, min(threshold, highest))
    calibrated = replace(fitting, shift=round(threshold - usual, 2))
    before, after = (_alerts(recordings, settings, level) for level in (usual, threshold))
    heard = (
        f"in {sum(map(len, recordings)) / 60:.0f} minutes, {before} alerts at the model's "
        f"threshold of {usual:+.1f}, and {after} at {threshold:+.1f}"
    )
    if threshold > max(highest, usual):
        raise ConfigError(
            f"{heard}; refused, and nothing changed: it would deafen the room "
            f"({reference.describe(calibrated)}); leave out any real row, or allow more false "
            "alerts a day"
        )
    return calibrated, f"{heard}; saved; {reference.describe(calibrated)}"


def highest_threshold(reference: Reference, fitting: Fitting) -> float:
    """Above this, the room would keep under ``LEAST_KEPT`` of what the model catches."""
    kept = int(np.ceil(LEAST_KEPT * reference.caught_unmarked().sum()))
    peaks = np.sort(reference.peaks(fitting))
    return float(np.floor(peaks[-kept] * 100) / 100) if kept else reference.threshold


def thresholds_for(
    recordings: Sequence[Scores], settings: FusionSettings, *, per_day: float, usual: float
) -> tuple[float, float]:
    """The threshold for ``per_day`` alerts in ``recordings``, and that for more sound like them.

    They go below ``usual`` only if there is enough sound to count alerts at that rate.
    """
    heard = np.array([score for scores in recordings for score in scores if score is not None])
    if len(heard) < SHORTEST_S:
        raise DataError(f"calibration needs {SHORTEST_S} s of signal, and got {len(heard)} s")
    allowed, top = per_day * len(heard) / 86_400, float(heard.max())
    countable = allowed >= COUNTABLE_ALERTS
    lowest = min(usual, *settings.thresholds) if countable else usual
    needed = max(lowest, round(top + STEP, 2))
    while needed > lowest:
        lower = max(lowest, round(needed - STEP, 2))
        if _alerts(recordings, settings, lower) > allowed:
            break
        needed = lower
    if countable:
        return needed, needed
    return needed, max(needed, round(min(_tail(heard, allowed), top + MOST_MARGIN), 2))


def _alerts(recordings: Sequence[Scores], settings: FusionSettings, threshold: float) -> int:
    return sum(len(replay(scores, settings, threshold)) for scores in recordings)


def _tail(scores: Matrix, allowed: float) -> float:
    """The score that sound like this would pass ``allowed`` times, by peaks over a threshold.

    In a bell-shaped tail, the square h of a peak's height above calm falls off exponentially.
    So if the k highest blocks exceed the next, u, by m on average, then k * exp(-(h - u) / m)
    blocks pass h, and h = u + m * ln(k / allowed).
    """
    peaks = np.maximum.reduceat(scores, np.arange(0, len(scores), BLOCK_S))
    heights = np.sort((peaks - CALM_SCORE) ** 2)[-max(5, len(peaks) // 10) - 1 :]
    excess = heights[1:] - heights[0]
    return float(np.sqrt(heights[0] + excess.mean() * np.log(len(excess) / allowed))) + CALM_SCORE
