"""Changes a site's fitting, unless that would leave the room deaf."""

from collections.abc import Sequence

import numpy as np

from escalation_monitor.detection.alarm import replay
from escalation_monitor.detection.fusion import Fusion
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.manifest import CALM_SCORE, TOP_SCORE, FusionSettings
from escalation_monitor.detection.model import Model
from escalation_monitor.detection.site import Fitting, Site
from escalation_monitor.errors import ConfigError, DataError

LEAST_KEPT = 0.6
"""The share of its reference catches that a model must keep."""
SHORTEST_S = 120
BLOCK_S = 20
CALM_LEAD_S = 30
COUNTABLE_ALERTS = 3

Scores = Sequence[float | None]


def threshold_for(
    recordings: Sequence[Scores], settings: FusionSettings, *, per_day: float, usual: float
) -> float:
    """The threshold at which ordinary sound like ``recordings`` raises ``per_day`` alerts.

    It goes below ``usual`` only if there is enough sound to count alerts at that rate.
    """
    heard = np.array([score for scores in recordings for score in scores if score is not None])
    if len(heard) < SHORTEST_S:
        raise DataError(f"calibration needs {SHORTEST_S} s of signal, and got {len(heard)} s")
    allowed = per_day * len(heard) / 86_400
    countable = allowed >= COUNTABLE_ALERTS
    lowest = min(usual, *settings.thresholds) if countable else max(usual, _tail(heard, allowed))
    threshold = max(lowest, float(heard.max()) + 0.1)
    while threshold - 0.1 >= lowest:
        if sum(len(replay(scores, settings, threshold - 0.1)) for scores in recordings) > allowed:
            break
        threshold -= 0.1
    return round(threshold, 2)


def _tail(scores: Matrix, allowed: float) -> float:
    """Where a bell-shaped tail through the highest peaks would be passed ``allowed`` times."""
    peaks = np.maximum.reduceat(scores, np.arange(0, len(scores), BLOCK_S))
    heights = np.sort((peaks - CALM_SCORE) ** 2)[-max(5, len(peaks) // 10) - 1 :]
    excess = heights[1:] - heights[0]
    return float(np.sqrt(heights[0] + excess.mean() * np.log(len(excess) / allowed))) + CALM_SCORE


def check_hearing(model: Model, fitting: Fitting, sensitivity: int) -> str:
    """Say what ``fitting`` costs on the model's reference rows, or refuse it."""
    path = model.folder / "reference.npz"
    if not path.exists():
        raise ConfigError(
            f"model {model.name} has no reference rows to judge a change by; "
            "use a model made by `escalation-tools build`"
        )
    with np.load(path) as file:
        sums, places = file["sums"].astype(np.float32), file["places"].astype(np.float32)
    settings, site = model.manifest.fusion, Site(fitting, model)
    threshold = settings.thresholds[sensitivity - 1]
    before = _catches(sums, settings, threshold)
    spoken = np.isfinite(sums[..., 0])
    if len(false := site.points[~site.real]):
        # The rows were heard in other rooms, far from this one's points. Bring them here.
        places += false.mean(axis=0) - places[spoken].mean(axis=0)
    sums[spoken] = site.adjust(sums[spoken], places[spoken])
    after = _catches(sums, settings, threshold + site.shift)
    outcome = f"{after} of {len(sums)} reference rows are caught, against {before} as shipped"
    if after < LEAST_KEPT * before:
        raise ConfigError(f"refused, and nothing changed: it would deafen the room ({outcome})")
    return outcome


def _catches(rows: Matrix, settings: FusionSettings, threshold: float) -> int:
    def peak(row: list[list[float]]) -> float:
        fusion = Fusion(settings)
        # After calm talk, since at start-up the monitor holds out for clearer anger.
        for _ in range(CALM_LEAD_S):
            fusion.step([settings.heat.usual, (settings.harshness or settings.heat).usual])
        return max(fusion.step(None if np.isnan(sums[0]) else sums) for sums in row)

    return sum(min(peak(row), TOP_SCORE) >= threshold for row in rows.tolist())
