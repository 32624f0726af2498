"""The model's held-out rows, by which every change to a room's fitting is judged."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.adjustment import Adjustment, Fitting
from escalation_monitor.detection.description import TOP_SCORE
from escalation_monitor.detection.fusion import peak_after_calm
from escalation_monitor.detection.heads.idw import Matrix, distances
from escalation_monitor.detection.model import Model
from escalation_monitor.errors import ConfigError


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
        self.threshold = model.description.fusion.thresholds[sensitivity - 1]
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
            # A threshold changes no score until it is reached, so with none, one peak serves all.
            peaks.append(peak_after_calm(sums.tolist(), self.model.description.fusion, np.inf))
        return np.minimum(peaks, TOP_SCORE)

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
