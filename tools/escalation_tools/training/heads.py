"""Fits one view's scaling, SVMs and IDW table."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.svm import LinearSVC

from escalation_monitor.detection.description import IdwSettings, SvmSettings, ViewSettings
from escalation_monitor.detection.heads.idw import Idw, Matrix, distances, interpolate
from escalation_monitor.detection.heads.scaling import Scaling
from escalation_monitor.errors import DataError
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import HIGH_FROM, MEDIUM_FROM
from escalation_tools.training.contrasts import Contrasts
from escalation_tools.training.recipe import ViewRecipe
from escalation_tools.training.saving import FittedView
from escalation_tools.training.streams import LEAST_SPEECH_S
from escalation_tools.training.table import ANGRY, CHEERFUL, MIXED, Table

BOUND = 3.0
GATE_COMPLEXITY = 1e-3
GATE_ODDS = 5
"""Windows of speech for each of other sound."""
POWERS = (3.0, 5.0, 8.0, 12.0, 18.0, 25.0)
DEGREE_SHARE = 0.1
"""Of the margin, for medium against high, so that it only breaks their tie."""


def fit_view(
    view: ViewSettings, recipe: ViewRecipe, learn: Table, judge: Table, seed: int
) -> tuple[FittedView, dict[str, float]]:
    """The fitted view, and its figures on ``judge``."""
    random = np.random.default_rng(seed)
    scaling = Scaling(learn.features.mean(axis=0), learn.features.std(axis=0), BOUND)
    scaled, held_out = scaling.apply(learn.features), scaling.apply(judge.features)
    contrasts = Contrasts(learn, scaled, recipe)
    angry, cheerful = contrasts.moods == ANGRY, contrasts.moods == CHEERFUL
    if angry.all() or not angry.any():
        raise DataError(f"too few streams fill a {view.window_s} s window with one mood")
    heat = contrasts.direction(angry, ~angry)
    levels = _levels(learn)
    margins = [_margin(heat, scaled, levels > 0, levels == 0, recipe.level_shifts[0])]
    harshness = None
    if cheerful.any():
        sides = learn.moods == ANGRY, learn.moods == CHEERFUL
        margins.append(_margin(contrasts.direction(angry, cheerful), scaled, *sides))
        harshness = _svm(margins[1][None])
    # Only listeners' ratings tell medium from high. The recipe's scores would teach it the corpus.
    rated = learn.of_stream("rated").astype(bool)
    graded = (levels > 0) & (learn.scores >= MEDIUM_FROM) & (rated | ~rated.any())
    if len(set(levels[graded])) == 2:
        degree = _margin(
            heat, scaled, graded & (levels == 2), graded & (levels == 1), recipe.level_shifts[1]
        )
        svm = _svm(np.array([-margins[0], margins[0], margins[0] + DEGREE_SHARE * degree]))
    else:
        svm = _svm(margins[0][None])

    chosen = random.permutation(len(scaled))
    directions = np.array(margins)[:, :-1]
    projection = _projection(scaled[chosen[:8000]], directions, recipe.dimensions, seed)
    chosen = chosen[: recipe.points]
    idw, correlation = _fit_idw(scaled[chosen], learn.scores[chosen], projection, held_out, judge)
    truth, predicted = _levels(judge).clip(max=svm.classes_[-1]), svm.predict(held_out)
    recalls = [np.mean(predicted[truth == level] == level) for level in set(truth) - {MIXED}]
    settings = replace(
        view,
        bound=BOUND,
        idw=idw.settings,
        harshness_weight=0.0 if harshness else None,
        svm=SvmSettings(levels=[LEVELS[level] for level in svm.classes_]),
    )
    gate = _fit_gate(scaled, learn, random) if view.gated else None
    figures = {"idw_correlation": correlation, "svm_uar": float(np.mean(recalls))}
    return FittedView(settings, scaling, judge.features[:200], idw, svm, harshness, gate), figures


def _levels(table: Table) -> NDArray[np.int64]:
    """0, 1 or 2, and ``MIXED`` where the window is."""
    others = np.where(table.moods == MIXED, MIXED, 0)
    return np.where(table.moods == ANGRY, 1 + (table.scores >= HIGH_FROM), others)


def _margin(
    weights: Matrix,
    scaled: Matrix,
    high: NDArray[np.bool_],
    low: NDArray[np.bool_],
    shift: float = 0,
) -> Matrix:
    """``weights``, and an intercept: 0 is ``shift`` above the middle of the two sides' medians."""
    values = scaled @ weights.astype(np.float32)
    return np.append(weights, -(np.median(values[high]) + np.median(values[low])) / 2 - shift)


def _svm(margins: Matrix) -> LinearSVC:
    """An SVM with these margins: one for two classes, or one for each class."""
    svm = LinearSVC()
    svm.coef_, svm.intercept_ = margins[:, :-1], margins[:, -1]
    svm.classes_, svm.n_features_in_ = np.arange(max(2, len(margins))), margins.shape[1] - 1
    return svm


def _fit_gate(scaled: Matrix, table: Table, random: np.random.Generator) -> LinearSVC:
    """Unbalanced, so that doubt goes to speech: a gate shut on a row is the worse fault."""
    others, spoken = np.flatnonzero(table.speech_s == 0), table.speech_s >= LEAST_SPEECH_S
    if not len(others):
        raise DataError("no stream holds sound without speech: raise streams.learn")
    rows = np.append(others, random.permutation(np.flatnonzero(spoken))[: GATE_ODDS * len(others)])
    gate = LinearSVC(C=GATE_COMPLEXITY, dual=False, tol=1e-2)
    return gate.fit(scaled[rows], np.sign(table.speech_s[rows]).astype(int))


def _fit_idw(
    scaled: Matrix, scores: Matrix, projection: Matrix, held_out: Matrix, judge: Table
) -> tuple[Idw, float]:
    """With the c that correlates best on ``judge``, rescaled to its scores' mean and spread."""
    points = (scaled @ projection).astype(np.float16)
    gaps = distances(held_out @ projection, points.astype(np.float32))
    guesses = {power: interpolate(gaps, scores, power=power) for power in POWERS}
    fits = {power: np.corrcoef(guess, judge.scores)[0, 1] for power, guess in guesses.items()}
    power = max(POWERS, key=fits.__getitem__)
    gain = float(judge.scores.std() / guesses[power].std())
    offset = float(judge.scores.mean() - gain * guesses[power].mean())
    settings = IdwSettings(power=power, gain=gain, offset=offset)
    return Idw(points, scores.astype(np.float16), settings, projection), float(fits[power])


def _projection(scaled: Matrix, directions: Matrix, dimensions: int, seed: int) -> Matrix:
    """The SVMs' directions, and principal ones that together have the same variance.

    In thousands of dimensions every point is about as far as any other. The principal directions
    keep apart windows that score alike but sound different, which a room's marks rely on.
    """
    count = min(dimensions, *scaled.shape) - len(directions)
    principal = PCA(count, svd_solver="randomized", random_state=seed).fit(scaled).components_
    parts = [
        part.T / np.sqrt((scaled @ part.T).var(axis=0).sum()) for part in (directions, principal)
    ]
    return np.hstack(parts, dtype=np.float32)
