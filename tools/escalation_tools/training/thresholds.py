"""Weighs the heads, and places the thresholds.

The weights come from held-out streams. The thresholds are shares of the distance from calm speech
to anger, which are medians over all streams, so they barely move from one build to the next.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize
from scipy.special import expit

from escalation_monitor.detection.description import (
    CALM_SCORE,
    FusionSettings,
    Quick,
    TrackSettings,
)
from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.errors import DataError
from escalation_tools.evaluation.events import Trace, tally
from escalation_tools.training.recipe import FusionRecipe, ModelRecipe
from escalation_tools.training.scoring import Scored, Weighing
from escalation_tools.training.streams import Labels
from escalation_tools.training.table import ANGRY, CALM, CHEERFUL, moods_of

SHRINKAGE = 0.02
IDW_SHRINKAGE = 1.0
"""IDW remembers voices, so it does better on held-out speakers than on other languages."""
LEAST_WEIGHT = 0.02
"""In log odds for each standard deviation of a head's output."""
STEP = 0.25
SMOOTHING_S = 4

Streams = Sequence[tuple[Labels, Scored]]


class Seconds:
    """The spoken seconds of some streams, each less the mean of its stream's calm seconds.

    They are smoothed as the score will be. Otherwise a long window wins weight by being smooth.
    """

    def __init__(self, streams: Streams) -> None:
        rises, calms, moods = [], [], []
        for labels, scored in streams:
            spoken = np.isfinite(scored.outputs[:, 0])
            mood, outputs = moods_of(labels, SMOOTHING_S)[spoken], scored.outputs[spoken]
            if CALM in mood:
                outputs = uniform_filter1d(outputs, SMOOTHING_S, 0, origin=(SMOOTHING_S - 1) // 2)
                calms.append(outputs[mood == CALM].mean(axis=0))
                rises.append(outputs - calms[-1])
                moods.append(mood)
        if not any(ANGRY in each for each in moods):
            raise DataError("too little of the calm and raised clips was heard as speech")
        self.rises, self.moods = np.vstack(rises), np.concatenate(moods)
        self.calms = np.array(calms)

    def rise(self, mood: int, weights: Matrix) -> Matrix:
        return np.asarray(np.median(self.rises[self.moods == mood] @ weights, axis=0))

    def spread(self, weights: Matrix) -> Matrix:
        return np.asarray((self.rises[self.moods == CALM] @ weights).std(axis=0))

    def weigh(self, inputs: Matrix, track: int, shrinkage: Matrix) -> Matrix:
        """Weights for the columns of ``rises @ inputs``: for heat (0) or for harshness (1)."""
        rows = (self.moods == ANGRY) | (self.moods == (CALM, CHEERFUL)[track])
        return _logistic(self.rises[rows] @ inputs, self.moods[rows] == ANGRY, shrinkage)


def fit_weighing(
    recipe: ModelRecipe, bases: Sequence[Weighing], learn: Streams, judge: Streams
) -> Weighing:
    """``bases`` weigh the first of the outputs. Scaled so that calm's heat is -10 and 0 alerts."""
    held_out, everything = Seconds(judge), Seconds([*learn, *judge])
    width, members, first = held_out.rises.shape[1], [], 0
    for base in bases:
        members.append(np.pad(base.weights, ((first, width - first - len(base.weights)), (0, 0))))
        first += len(base.weights)
    if first < width:
        members.append(_weigh_heads(held_out, first))
    if recipe.fusion:
        weighing = _from_recipe(recipe.fusion, members[0], everything)
    else:
        base = Weighing(members[0], bases[0].settings)
        weighing = _beside_base(base, members[1], recipe.most_share, held_out, everything)
        weighing = _shifted(weighing, _needed_shift(weighing, base, judge), 0)
    return _shifted(weighing, *recipe.shift)


def _weigh_heads(seconds: Seconds, first: int) -> Matrix:
    """IDW and the levels' SVM go into heat, and the third head of each view into harshness."""
    columns = np.arange(seconds.rises.shape[1])
    usable = (columns >= first) & seconds.rises.any(axis=0)
    weights = np.zeros((len(columns), 2))
    for track, heads in enumerate((usable & (columns % 3 < 2), usable & (columns % 3 == 2))):
        if heads.any() and (CALM, CHEERFUL)[track] in seconds.moods:
            shrinkage = np.where(columns[heads] % 3, SHRINKAGE, IDW_SHRINKAGE)
            weights[heads, track] = seconds.weigh(np.eye(len(columns))[:, heads], track, shrinkage)
    return weights


def _from_recipe(recipe: FusionRecipe, weights: Matrix, seconds: Seconds) -> Weighing:
    if not weights[:, 1].any():
        raise DataError("without a base, the held-out streams need cheerful passages")
    angry, cheerful = (seconds.rise(mood, weights) for mood in (ANGRY, CHEERFUL))
    weights = weights / [angry[0], angry[1] - cheerful[1]]
    # Actors play anger harder than cheer, so plain harshness takes loud delight for a row.
    weights[:, 1] -= recipe.liveliness * weights[:, 0]
    points = -CALM_SCORE / recipe.heat.threshold
    heat, harshness = (
        TrackSettings(
            bias=float(-(calm + track.threshold) * points),
            usual=-track.threshold * points,
            smoothing_s=track.smoothing_s,
            baseline_share=1.0,
            baseline_limit=track.baseline_limit * points,
            quick=Quick(track.quick_s, track.quick_margin * points),
        )
        for track, calm in zip(
            (recipe.heat, recipe.harshness), np.median(seconds.calms @ weights, axis=0), strict=True
        )
    )
    settings = FusionSettings(
        heat=heat,
        harshness=harshness,
        high=recipe.high,
        release=recipe.release,
        calm_s=recipe.calm_s,
        loudness=recipe.loudness * points,
    )
    return Weighing(weights * points, settings)


def _beside_base(
    base: Weighing, own: Matrix, most_share: float, held_out: Seconds, everything: Seconds
) -> Weighing:
    """A mix of the two, in which calm talk lies and swings as it does in the base alone.

    So the base's thresholds still hold. It keeps most of the say, since it alone may have
    met natural talk and other rooms.
    """
    weights = base.weights.copy()
    for track in np.flatnonzero(own.any(axis=0)).tolist():
        both = np.column_stack([base.weights[:, track], own[:, track]])
        spreads = held_out.spread(both)
        says = held_out.weigh(both / spreads, track, np.full(2, SHRINKAGE))
        share = min(most_share, says[1] / says.sum())
        mix = both / spreads @ [1 - share, share]
        weights[:, track] = mix * spreads[0] / held_out.spread(mix)
    heat, harshness = np.median(everything.calms @ (weights - base.weights), axis=0).tolist()
    return Weighing(weights, _with_biases(base.settings, -heat, -harshness, calm_moves=False))


def _with_biases(
    settings: FusionSettings, heat: float, harshness: float, *, calm_moves: bool
) -> FusionSettings:
    def moved(track: TrackSettings | None, points: float) -> TrackSettings:
        assert track is not None
        return replace(track, bias=track.bias + points, usual=track.usual + points * calm_moves)

    tracks = moved(settings.heat, heat), moved(settings.harshness, harshness)
    return replace(settings, heat=tracks[0], harshness=tracks[1])


def _shifted(weighing: Weighing, heat: float, harshness: float) -> Weighing:
    settings = _with_biases(weighing.settings, -heat, -harshness, calm_moves=True)
    return Weighing(weighing.weights, settings)


def _needed_shift(weighing: Weighing, base: Weighing, streams: Streams) -> float:
    """How far heat's threshold must rise, to raise no more false alerts than ``base`` does."""
    rows = [labels.spans("anger") for labels, _ in streams]
    ours, theirs = ([each.tracks(scored) for _, scored in streams] for each in (weighing, base))

    def false_alerts(tracks: Sequence[Matrix], shift: float) -> int:
        scores = ((both - [shift, 0]).min(axis=1).tolist() for both in tracks)
        return tally(map(Trace, scores, rows), weighing.settings, 0).false_alerts

    allowed, shifts = false_alerts(theirs, 0), np.arange(0, -CALM_SCORE, STEP).tolist()
    first = bisect_left(shifts, True, key=lambda shift: false_alerts(ours, shift) <= allowed)
    return float(shifts[min(first, len(shifts) - 1)])


def _logistic(outputs: Matrix, angry: NDArray[np.bool_], shrinkage: Matrix) -> Matrix:
    """No weight is negative: the heads are much alike, and differences between them do not last."""
    mean, deviation = outputs.mean(axis=0), outputs.std(axis=0)
    inputs = np.column_stack([(outputs - mean) / deviation, np.ones(len(outputs))])
    shrink = np.append(shrinkage, 0)

    def loss(values: Matrix) -> tuple[float, Matrix]:
        logits = inputs @ values
        error = np.mean(np.logaddexp(0, logits) - angry * logits) + shrink @ values**2 / 2
        return error, inputs.T @ (expit(logits) - angry) / len(inputs) + shrink * values

    bounds = [*[(LEAST_WEIGHT, None)] * len(mean), (None, None)]
    values = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return np.asarray(values[:-1] / deviation)
