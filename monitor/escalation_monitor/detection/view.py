"""One window of one front end's features, scored by its heads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.description import ViewSettings
from escalation_monitor.detection.frontends import Vector
from escalation_monitor.detection.heads.idw import Idw, Matrix, distances
from escalation_monitor.detection.heads.scaling import Scaling
from escalation_monitor.detection.heads.svm import Svm


@dataclass(frozen=True)
class HeadOutputs:
    """Each array has a row for each window."""

    values: Matrix
    """IDW's score, how far from low the SVM finds the window, and its harshness; or zeros."""
    margins: Matrix | None
    points: Matrix | None
    """Where the windows lie among IDW's points."""


class View:
    def __init__(self, settings: ViewSettings, folder: Path) -> None:
        self.settings = settings
        with np.load(folder / f"{settings.name}.npz") as file:
            arrays = {name: file[name].astype(np.float32) for name in file.files}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError(f"{settings.name}.npz holds values that are not finite")
        if arrays["mean"].shape != (len(settings.features),):
            raise ValueError(f"{settings.name}.npz does not fit the description's features")
        self.scaling = Scaling(arrays["mean"], arrays["deviation"], settings.bound)
        self.svm = Svm(folder / f"{settings.name}.onnx") if settings.svm else None
        self.harshness = None
        if settings.harshness_weight is not None:
            self.harshness = Svm(folder / f"{settings.name}-harshness.onnx")
        self.idw = None
        if settings.idw:
            projection = arrays.get("projection")
            self.idw = Idw(arrays["points"], arrays["scores"], settings.idw, projection)
        self.gate = Svm(folder / f"{settings.name}-gate.onnx") if settings.gated else None
        heads = (settings.idw, settings.svm)
        weights = [(head.weight, head.harshness_weight or 0) if head else (0, 0) for head in heads]
        self.weights = np.array([*weights, (0, settings.harshness_weight or 0)], float)
        """From ``HeadOutputs.values`` to this view's part of the heat, and of the harshness."""

    def hears_speech(self, scaled: Vector) -> NDArray[np.bool_]:
        return self.gate.margins(scaled)[:, -1] >= 0 if self.gate else np.ones(len(scaled), bool)

    def score(self, scaled: Vector) -> HeadOutputs:
        values, margins, points = np.zeros((len(scaled), 3)), None, None
        if self.idw:
            points = self.idw.locate(scaled)
            values[:, 0] = self.idw.score(distances(points, self.idw.points))
        if self.svm and self.settings.svm:
            margins, levels = self.svm.margins(scaled), self.settings.svm.levels
            values[:, 1] = -margins[:, levels.index("low")] if levels else margins[:, 0]
        if self.harshness:
            values[:, 2] = self.harshness.margins(scaled)[:, -1]
        return HeadOutputs(values, margins, points)

    def report(self, outputs: HeadOutputs) -> dict[str, Any]:
        """Each head's own output for the first window, as a reading shows it."""
        idw, svm, harshness = outputs.values[0].tolist()
        report: dict[str, Any] = {"idw": round(idw, 2)} if self.idw else {}
        if self.settings.svm and self.settings.svm.levels and outputs.margins is not None:
            report["svm"] = self.settings.svm.levels[outputs.margins[0].argmax()]
            report["margins"] = [round(margin, 3) for margin in outputs.margins[0].tolist()]
        elif self.svm:
            report["svr"] = round(svm, 2)
        return report | ({"harshness": round(harshness, 3)} if self.harshness else {})
