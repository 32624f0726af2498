"""Fits the heads' weights and the thresholds, on streams of held-out voices and rooms."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from escalation_monitor.detection.description import CALM_SCORE, FusionSettings, TrackSettings
from escalation_monitor.detection.fusion import Fusion
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.view import View
from escalation_tools.evaluation.events import Trace, tally
from escalation_tools.training.hearing import Heard
from escalation_tools.training.recipe import FusionRecipe

SHRINKAGE = 0.02
LEAST_WEIGHT = 0.05
"""In log odds for each standard deviation of a head's output."""
BASELINE_LIMIT = 8.0
HIGH_RANGE = (2.0, 8.0)
HEADS = ("idw", "svm", "harshness")
STEP = 0.1
SETTLING_S = 6


@dataclass(frozen=True)
class Scored:
    heard: Heard
    outputs: Matrix
    """(seconds, views x HEADS), NaN in a second without speech."""
    places: Matrix
    """(seconds, dimensions) in the first view."""

    def spans(self, kind: str) -> list[tuple[float, float]]:
        return [(p.start, p.end) for p in self.heard.labels.passages if p.kind == kind]


@dataclass(frozen=True)
class FittedFusion:
    weights: Matrix
    """(views x HEADS, 2): into heat, and into harshness."""
    settings: FusionSettings

    def sums(self, stream: Scored) -> Matrix:
        return np.asarray(stream.outputs @ self.weights + self.settings.biases)

    def tracks(self, stream: Scored) -> Matrix:
        """(seconds, 2): heat and harshness, as the daemon smooths them."""
        fusion, values = Fusion(self.settings), []
        for sums in self.sums(stream).tolist():
            fusion.step(None if np.isnan(sums[0]) else sums)
            values.append([track.value for track in fusion.tracks])
        return np.array(values)

    def trace(self, stream: Scored) -> Trace:
        return Trace(self.tracks(stream).min(axis=1).tolist(), stream.spans("anger"))


def score_stream(heard: Heard, views: Sequence[View]) -> Scored:
    seconds, table = len(heard.labels.speech), views[0].idw
    assert table is not None
    outputs = np.full((seconds, len(HEADS) * len(views)), np.nan)
    places = np.full((seconds, table.points.shape[1]), np.nan)
    for second in range(seconds):
        rows = [heard.features[view.settings.name][second] for view in views]
        verdicts = [
            verdict
            for view, row in zip(views, rows, strict=True)
            if np.isfinite(row).all() and (verdict := view.judge(row))
        ]
        if len(verdicts) == len(views):
            outputs[second] = [getattr(verdict, head) for verdict in verdicts for head in HEADS]
            places[second] = verdicts[0].place
    return Scored(heard, outputs, places)


def fit_fusion(streams: Sequence[Scored], recipe: FusionRecipe) -> FittedFusion:
    """Scaled so that 0 is the default threshold, and -10 calm talk's heat or cheer's harshness."""
    outputs = np.concatenate([stream.outputs for stream in streams])
    anger, cheer, *_ = np.concatenate([stream.heard.window(3) for stream in streams], axis=1) > 0.5
    spoken = np.isfinite(outputs).all(axis=1)
    harsh = np.resize([head == "harshness" for head in HEADS], outputs.shape[1])
    weights = np.zeros((len(harsh), 2))
    for channel, (heads, seconds) in enumerate([(~harsh, ~cheer), (harsh, anger | cheer)]):
        seconds = seconds & spoken
        weights[heads, channel] = _logistic(outputs[seconds][:, heads], anger[seconds])
    openings = [
        s.outputs[: int(end)] for s in streams for start, end in s.spans("calm") if not start
    ]
    calm, cheerful, angry = (
        np.nanmedian(rows @ weights, axis=0)
        for rows in (np.concatenate(openings), outputs[cheer], outputs[anger])
    )
    floor = np.array([calm[0], cheerful[1]])

    def scaled_to(zero: Matrix) -> FittedFusion:
        scale = CALM_SCORE / (floor - zero)
        heat, harshness = (
            TrackSettings(
                bias=float(-zero[i] * scale[i]),
                usual=float((calm[i] - zero[i]) * scale[i]),
                smoothing_s=recipe.smoothing_s[i],
                baseline_share=recipe.baseline_share[i],
                baseline_limit=BASELINE_LIMIT,
            )
            for i in range(2)
        )
        settings = FusionSettings(
            heat=heat, harshness=harshness, release=recipe.release, calm_s=recipe.calm_s
        )
        return FittedFusion(weights * scale, settings)

    # Each threshold depends on the other, and the baselines on both. A few rounds settle them.
    zero = (floor + angry) / 2
    for _ in range(4):
        zero += _shifts(streams, scaled_to(zero), recipe) * (floor - zero) / CALM_SCORE
    zero[0] += recipe.margin * (floor[0] - zero[0]) / CALM_SCORE
    fitted = scaled_to(zero)
    peaks = [fitted.tracks(stream).min(axis=1).max() for stream in streams if stream.spans("anger")]
    high = np.clip(np.median([peak for peak in peaks if peak >= 0] or 0), *HIGH_RANGE)
    return FittedFusion(fitted.weights, replace(fitted.settings, high=round(float(high), 2)))


def _shifts(streams: Sequence[Scored], fitted: FittedFusion, recipe: FusionRecipe) -> Matrix:
    """How far each threshold must move: heat's for calm talk and sounds, harshness's for cheer."""
    others = [(fitted.tracks(s), s.spans("anger")) for s in streams if not s.spans("cheerful")]

    def rate(shift: float) -> float:
        traces = (Trace((both - [shift, 0]).min(axis=1).tolist(), rows) for both, rows in others)
        return tally(traces, fitted.settings, 0).false_per_hour or 0

    candidates = np.arange(CALM_SCORE / 2, -CALM_SCORE, STEP).tolist()
    first = bisect_left(candidates, True, key=lambda x: rate(x) <= recipe.false_alerts_per_hour)
    heat = candidates[min(first, len(candidates) - 1)]
    # Whatever their heat: cheer elsewhere is often far livelier than any in our corpora.
    peaks = [
        fitted.tracks(stream)[int(start) + SETTLING_S : int(end), 1].max()
        for stream in streams
        for start, end in stream.spans("cheerful")
    ]
    return np.array([heat, np.quantile(peaks, 1 - recipe.cheerful_share)])


def _logistic(outputs: Matrix, angry: NDArray[np.bool_]) -> Matrix:
    """No weight is negative: the heads are much alike, and differences between them do not last."""
    mean, deviation = outputs.mean(axis=0), outputs.std(axis=0)
    inputs = np.column_stack([(outputs - mean) / deviation, np.ones(len(outputs))])
    shrink = np.append(np.full(len(mean), SHRINKAGE), 0)

    def loss(values: Matrix) -> tuple[float, Matrix]:
        logits = inputs @ values
        error = np.mean(np.logaddexp(0, logits) - angry * logits) + shrink @ values**2 / 2
        return error, inputs.T @ (expit(logits) - angry) / len(inputs) + shrink * values

    bounds = [*[(LEAST_WEIGHT, None)] * len(mean), (None, None)]
    values = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return np.asarray(values[:-1] / deviation)
