"""One window of one front end's features, scored by its heads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from escalation_monitor.detection.description import ViewSettings
from escalation_monitor.detection.frontends import Vector
from escalation_monitor.detection.heads.idw import Idw, Matrix, distances
from escalation_monitor.detection.heads.scaling import Scaling
from escalation_monitor.detection.heads.svm import Svm


@dataclass(frozen=True)
class HeadOutputs:
    report: dict[str, Any]
    """Each head's own output, as a reading shows it."""
    idw: float = 0.0
    svm: float = 0.0
    """How far from low the SVM finds the window."""
    harshness: float = 0.0
    point: Matrix | None = None
    """Where the window lies among IDW's points."""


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

    def judge(self, features: Vector) -> HeadOutputs | None:
        """None if the gate hears no speech."""
        scaled = self.scaling.apply(features[None])
        if self.gate and self.gate.margins(scaled)[0, -1] < 0:
            return None
        return self.score(scaled)

    def score(self, scaled: Vector) -> HeadOutputs:
        report: dict[str, Any] = {}
        idw, svm, harshness, point = 0.0, 0.0, 0.0, None
        if self.idw:
            point = self.idw.locate(scaled)
            idw = float(self.idw.score(distances(point, self.idw.points))[0])
            report["idw"] = round(idw, 2)
        if self.svm and self.settings.svm:
            margins = self.svm.margins(scaled)[0].tolist()
            if levels := self.settings.svm.levels:
                svm = -margins[levels.index("low")]
                report["svm"] = levels[margins.index(max(margins))]
                report["margins"] = [round(margin, 3) for margin in margins]
            else:
                (svm,) = margins
                report["svr"] = round(svm, 2)
        if self.harshness:
            harshness = float(self.harshness.margins(scaled)[0, -1])
            report["harshness"] = round(harshness, 3)
        return HeadOutputs(report, idw, svm, harshness, point)

    def weigh(self, verdict: HeadOutputs) -> tuple[float, float]:
        """This view's part of the heat, and of the harshness."""
        idw, svm = self.settings.idw, self.settings.svm
        heat = (idw.weight * verdict.idw if idw else 0) + (svm.weight * verdict.svm if svm else 0)
        return heat, (self.settings.harshness_weight or 0) * verdict.harshness
