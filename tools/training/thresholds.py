"""Fits the heads' weights and the thresholds, on streams of held-out voices and rooms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from escalation_monitor.fusion import Fusion
from escalation_monitor.heads.idw import Matrix
from escalation_monitor.manifest import CALM_SCORE, FusionSettings
from escalation_monitor.view import View
from escalation_tools.evaluation.events import Trace, tally
from escalation_tools.training.hearing import Heard
from escalation_tools.training.recipe import FusionRecipe

SHRINKAGE = 0.02
BASELINE_LIMIT = 7.0
HIGH_RANGE = (2.0, 8.0)


@dataclass(frozen=True)
class Scored:
    heard: Heard
    outputs: Matrix
    """(seconds, 2 x views): each view's IDW and SVM, NaN in a second without speech."""
    places: Matrix
    """(seconds, dimensions) in the first view."""

    @property
    def rows(self) -> list[tuple[float, float]]:
        return [(p.start, p.end) for p in self.heard.labels.passages if p.kind == "anger"]


def score_stream(heard: Heard, views: Sequence[View]) -> Scored:
    seconds, table = len(heard.labels.speech), views[0].idw
    assert table is not None
    outputs = np.full((seconds, 2 * len(views)), np.nan)
    places = np.full((seconds, table.points.shape[1]), np.nan)
    for second in range(seconds):
        rows = [(view, heard.features[view.settings.name][second]) for view in views]
        if all(np.isfinite(row).all() and view.hears_speech(row) for view, row in rows):
            verdicts = [view.judge(row) for view, row in rows]
            outputs[second] = [value for v in verdicts for value in (v.idw, v.svm)]
            places[second] = verdicts[0].place
    return Scored(heard, outputs, places)


def trace(stream: Scored, weights: Matrix, settings: FusionSettings) -> Trace:
    fusion, fused = Fusion(settings), stream.outputs @ weights + settings.bias
    return Trace([fusion.step(None if np.isnan(x) else x) for x in fused.tolist()], stream.rows)


def fit_fusion(streams: Sequence[Scored], recipe: FusionRecipe) -> tuple[Matrix, FusionSettings]:
    """Weights for the columns of ``outputs``, such that calm is -10 and the default threshold 0."""
    outputs = np.concatenate([stream.outputs for stream in streams])
    anger = np.concatenate([stream.heard.window(3)[0] for stream in streams])
    spoken = np.isfinite(outputs).all(axis=1)
    weights, bias = _logistic(outputs[spoken], anger[spoken] > 0.5)
    opening = np.concatenate(
        [
            s.outputs[: int(s.heard.labels.passages[0].end)]
            for s in streams
            if s.heard.labels.passages[0].kind == "calm"
        ]
    )
    calm = float(np.nanmedian(opening @ weights))
    settings = FusionSettings(
        smoothing_s=recipe.smoothing_s,
        baseline_share=recipe.baseline_share,
        baseline_limit=BASELINE_LIMIT,
        release=recipe.release,
        calm_s=recipe.calm_s,
    )
    # The baseline stands still above 0, so the scale and the threshold settle in a few rounds.
    stretch = CALM_SCORE / (calm + bias)
    weights, calm = weights * stretch, calm * stretch
    for _ in range(3):
        settings = replace(settings, bias=CALM_SCORE - calm)
        traces = [trace(stream, weights, settings) for stream in streams]
        found = _thresholds(traces, settings, recipe.false_alerts_per_hour)
        stretch = -CALM_SCORE / (found[2] - CALM_SCORE)
        weights, calm = weights * stretch, calm * stretch
    first, second, _, fourth, fifth = (round((value - found[2]) * stretch, 2) for value in found)
    settings = replace(
        settings, bias=CALM_SCORE - calm, thresholds=(first, second, 0.0, fourth, fifth)
    )
    peaks = [
        max(trace(s, weights, settings).scores, key=lambda x: x or 0) for s in streams if s.rows
    ]
    high = float(
        np.clip(np.median([peak for peak in peaks if peak and peak >= 0] or 0), *HIGH_RANGE)
    )
    return weights, replace(settings, high=round(high, 2))


def _thresholds(
    traces: Sequence[Trace], settings: FusionSettings, rates: Sequence[float]
) -> list[float]:
    """For each rate, the lowest threshold that keeps to it, as do all above it."""
    found: list[float] = []
    peaks = [max(score or 0 for score in trace.scores) for trace in traces]
    ordinary_hours = tally(traces, settings, np.inf).ordinary_s / 3600
    step = 0.1
    threshold = max(peaks) + step
    for rate in rates:
        while threshold > CALM_SCORE + 2:
            reached = [t for t, peak in zip(traces, peaks, strict=True) if peak >= threshold - step]
            if tally(reached, settings, threshold - step).false_alerts > rate * ordinary_hours:
                break
            threshold -= step
        found.append(threshold)
    return found


def _logistic(outputs: Matrix, angry: NDArray[np.bool_]) -> tuple[Matrix, float]:
    """No weight is negative: the heads are much alike, and differences between them do not last."""
    mean, deviation = outputs.mean(axis=0), outputs.std(axis=0)
    inputs = np.column_stack([(outputs - mean) / deviation, np.ones(len(outputs))])
    shrink = np.append(np.full(len(mean), SHRINKAGE), 0)

    def loss(values: Matrix) -> tuple[float, Matrix]:
        logits = inputs @ values
        error = np.mean(np.logaddexp(0, logits) - angry * logits) + shrink @ values**2 / 2
        return error, inputs.T @ (expit(logits) - angry) / len(inputs) + shrink * values

    bounds = [*[(0, None)] * len(mean), (None, None)]
    values = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    weights = values[:-1] / deviation
    return weights, float(values[-1] - mean @ weights)
