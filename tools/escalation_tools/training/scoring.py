"""Scores cached features as the daemon would, a whole recording at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from escalation_monitor.detection.description import FusionSettings
from escalation_monitor.detection.fusion import Fusion, shown
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.model import Model
from escalation_monitor.detection.view import View
from escalation_tools.training.hearing import Features


@dataclass(frozen=True)
class Scored:
    """Each array has a row for each second. The first two are NaN where nobody speaks."""

    outputs: Matrix
    """Each view's ``HeadOutputs.values``, side by side."""
    points: Matrix
    """In the first view."""
    dbfs: Matrix


@dataclass(frozen=True)
class Weighing:
    weights: Matrix
    """From ``Scored.outputs`` to heat and harshness."""
    settings: FusionSettings

    def sums(self, scored: Scored) -> Matrix:
        return np.asarray(scored.outputs @ self.weights + self.settings.biases)

    def tracks(self, scored: Scored, threshold: float = 0.0) -> Matrix:
        """Heat and harshness at each second, as the daemon smooths them."""
        fusion, values = Fusion(self.settings), []
        for sums, level in zip(self.sums(scored).tolist(), scored.dbfs.tolist(), strict=True):
            fusion.step(sums if sums[0] == sums[0] else None, threshold, level)
            values.append([track.value for track in fusion.tracks])
        return np.array(values)

    def scores(self, scored: Scored, threshold: float = 0.0) -> list[float]:
        return list(map(shown, self.tracks(scored, threshold).min(axis=1).tolist()))


def weighing_of(model: Model) -> Weighing:
    return Weighing(np.vstack([view.weights for view in model.views]), model.description.fusion)


def score(features: Features, views: Sequence[View]) -> Scored:
    spoken, outputs = np.ones(len(features["dbfs"]), bool), []
    for view in views:
        rows = features[view.settings.name]
        scaled = view.scaling.apply(np.nan_to_num(rows))
        spoken &= np.isfinite(rows).all(axis=1) & view.hears_speech(scaled)
        outputs.append(view.score(scaled))
    values, points = np.hstack([each.values for each in outputs]), outputs[0].points
    values[~spoken] = np.nan
    points = np.where(spoken[:, None], np.nan if points is None else points, np.nan)
    return Scored(values, points, features["dbfs"])
