"""The model's held-out rows, by which every change to a room's fitting is judged."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.adjustment import Adjustment, Fitting
from escalation_monitor.detection.fusion import Fusion
from escalation_monitor.detection.heads.idw import Matrix, distances
from escalation_monitor.detection.manifest import TOP_SCORE, FusionSettings
from escalation_monitor.detection.model import Model
from escalation_monitor.errors import ConfigError

CALM_LEAD_S = 30


class Reference:
    def __init__(self, model: Model, sensitivity: int) -> None:
        path = model.folder / "reference.npz"
        if not path.exists():
            raise ConfigError(
                f"model {model.name} has no reference rows to judge a change by; "
                "use a model made by escalation-tools build"
            )
        with np.load(path) as file:
            self._sums, self._points = (file[key].astype(np.float32) for key in ("sums", "places"))
        self._spoken = np.isfinite(self._sums[..., 0])
        self.model = model
        self.threshold = model.manifest.fusion.thresholds[sensitivity - 1]
        self.unmarked_peaks = self.peaks(Fitting(model=model.fingerprint))

    @cached_property
    def spacing(self) -> float:
        """How far a row's window usually lies from the nearest of the model's points."""
        table = self.model.views[0].idw
        assert table, "only a model with points gives evidence"
        rows = (row[spoken] for row, spoken in zip(self._points, self._spoken, strict=True))
        nearest = np.concatenate([distances(row, table.points).min(axis=1) for row in rows])
        return max(float(np.median(nearest)), 1e-6)

    def peaks(self, fitting: Fitting) -> Matrix:
        """Each row's highest score, as if heard in a room with the marks of ``fitting``."""
        adjustment, offset = Adjustment(fitting, self.model), np.float32(0)
        if len(false := adjustment.points[~adjustment.real]):
            # The rows were heard in other rooms, far from this one's points. Centre them here.
            offset = false.mean(axis=0) - self._points[self._spoken].mean(axis=0)
        peaks = []
        # Row by row, since all the distances at once could take hundreds of megabytes.
        for sums, points, spoken in zip(self._sums.copy(), self._points, self._spoken, strict=True):
            sums[spoken] = adjustment.adjust(sums[spoken], points[spoken] + offset)
            peaks.append(_peak(sums, self.model.manifest.fusion))
        return np.array(peaks)

    def caught(self, fitting: Fitting) -> NDArray[np.bool_]:
        return self.peaks(fitting) >= self.threshold + fitting.shift

    def caught_unmarked(self, shift: float = 0.0) -> NDArray[np.bool_]:
        return self.unmarked_peaks >= self.threshold + shift

    def describe(self, fitting: Fitting) -> str:
        caught, shipped = self.caught(fitting), self.caught_unmarked()
        return (
            f"{caught.sum()} of {len(caught)} reference rows are caught, "
            f"against {shipped.sum()} as shipped"
        )


def _peak(row: Matrix, settings: FusionSettings) -> float:
    fusion = Fusion(settings)
    # After calm talk, since at start-up the monitor holds out for clearer anger.
    for _ in range(CALM_LEAD_S):
        fusion.step([settings.heat.usual, (settings.harshness or settings.heat).usual])
    scores = (fusion.step(None if np.isnan(sums[0]) else sums) for sums in row.tolist())
    return min(max(scores), TOP_SCORE)
