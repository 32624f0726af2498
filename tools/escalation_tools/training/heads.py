"""Fits one view's scaling, SVM and IDW table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.svm import LinearSVC

from escalation_monitor.detection.description import IdwSettings, SvmSettings, ViewSettings
from escalation_monitor.detection.heads.idw import Idw, Matrix, distances, interpolate
from escalation_monitor.detection.heads.scaling import Scaling
from escalation_monitor.messages import LEVELS
from escalation_tools.corpora.clips import HIGH_FROM, MEDIUM_FROM
from escalation_tools.training.hearing import Heard
from escalation_tools.training.recipe import ViewRecipe
from escalation_tools.training.saving import FittedView

BOUND = 3.0
GATE_COMPLEXITY = 3e-3
LEAST_SPEECH_S = 0.8
POWERS = (3.0, 5.0, 8.0, 12.0, 18.0, 25.0)
MOST_CALM_ANGER, LEAST_ROW_ANGER = 0.1, 0.55
"""A window whose share of angry speech lies between these teaches the SVM nothing."""
DEGREE_SHARE = 0.1
"""Of C, and of the margin, for medium against high: it has few examples, and only breaks a tie."""


@dataclass(frozen=True)
class Table:
    features: Matrix
    anger: NDArray[np.float64]
    cheer: NDArray[np.float64]
    scores: NDArray[np.float64]
    speech_s: NDArray[np.float64]
    rated: NDArray[np.bool_]

    @property
    def levels(self) -> NDArray[np.int64]:
        """0, 1 or 2, and -1 where the window is mixed."""
        angry = np.where(self.anger >= LEAST_ROW_ANGER, 1 + (self.scores >= HIGH_FROM), -1)
        return np.where(self.anger <= MOST_CALM_ANGER, 0, angry)

    @property
    def lively(self) -> NDArray[np.bool_]:
        """Clearly angry, or clearly cheerful."""
        return np.where(self.levels == 0, self.cheer >= LEAST_ROW_ANGER, self.levels > 0)


def tabulate(streams: Sequence[Heard], view: ViewSettings) -> Table:
    """The windows that the view's heads would be shown. Long ones overlap, so most are left out."""
    features = np.concatenate([stream.features[view.name] for stream in streams])
    labels = np.concatenate([stream.window(view.window_s) for stream in streams], axis=1)
    kept = np.isfinite(features).all(axis=1) & (
        np.arange(len(features)) % (1 + view.window_s // 20) == 0
    )
    rated = np.concatenate([np.full(len(s.labels.speech), s.labels.rated) for s in streams])
    anger, cheer, scores, speech_s = labels[:, kept]
    return Table(features[kept], anger, cheer, scores, speech_s, rated[kept])


def fit_view(
    view: ViewSettings, recipe: ViewRecipe, learn: Table, judge: Table, seed: int
) -> tuple[FittedView, dict[str, float]]:
    """The fitted view, and its figures on ``judge``."""
    scaling = Scaling(learn.features.mean(axis=0), learn.features.std(axis=0), BOUND)
    scaled, held_out = scaling.apply(learn.features), scaling.apply(judge.features)
    blank = LinearSVC(
        C=recipe.complexity, class_weight="balanced", dual=False, tol=1e-3, random_state=seed
    )
    svm = _fit_levels(blank, scaled, learn)
    harshness = _fit_harshness(blank, scaled, learn)
    gate = None
    if view.gated:
        # Unbalanced, so that doubt goes to speech: a gate shut on a row is the worse fault.
        plain = (learn.speech_s == 0) | (learn.speech_s >= LEAST_SPEECH_S)
        gate = clone(blank).set_params(class_weight=None, C=GATE_COMPLEXITY)
        gate.fit(scaled[plain], np.sign(learn.speech_s[plain]).astype(int))

    projection = _projection(
        scaled, np.vstack([svm.coef_, harshness.coef_]), recipe.dimensions, seed
    )
    chosen = np.random.default_rng(seed).permutation(len(scaled))[: recipe.points]
    points, scores = (scaled[chosen] @ projection).astype(np.float16), learn.scores[chosen]
    gaps = distances(held_out @ projection, points.astype(np.float32))
    guesses = {power: interpolate(gaps, scores, power=power) for power in POWERS}
    fits = {power: np.corrcoef(guess, judge.scores)[0, 1] for power, guess in guesses.items()}
    power = max(POWERS, key=fits.__getitem__)
    gain = float(judge.scores.std() / guesses[power].std())
    offset = float(judge.scores.mean() - gain * guesses[power].mean())
    idw = Idw(
        points,
        scores.astype(np.float16),
        IdwSettings(power=power, gain=gain, offset=offset),
        projection,
    )

    predicted = svm.predict(held_out)
    recalls = [
        np.mean(predicted[judge.levels == level] == level) for level in set(judge.levels) - {-1}
    ]
    settings = replace(
        view,
        bound=BOUND,
        idw=idw.settings,
        harshness_weight=0.0,
        svm=SvmSettings(levels=[LEVELS[level] for level in svm.classes_]),
    )
    figures = {"idw_correlation": float(fits[power]), "svm_uar": float(np.mean(recalls))}
    return FittedView(settings, scaling, judge.features[:200], idw, svm, harshness, gate), figures


def _fit_levels(blank: LinearSVC, scaled: Matrix, table: Table) -> LinearSVC:
    """Low against the rest, then medium against high, as one SVM of three classes.

    Only listeners' ratings tell those two apart. The recipe's scores would teach it the corpus.
    """
    levels = table.levels
    svm = clone(blank).fit(scaled[levels >= 0], levels[levels >= 0].clip(max=1))
    graded = (levels > 0) & (table.scores >= MEDIUM_FROM) & (table.rated | ~table.rated.any())
    if len(set(levels[graded])) == 2:
        degree = clone(blank).set_params(C=DEGREE_SHARE * blank.C)
        degree.fit(scaled[graded], levels[graded])
        mix = np.array([[-1, 0], [1, 0], [1, DEGREE_SHARE]])
        svm.coef_ = mix @ np.vstack([svm.coef_, degree.coef_])
        svm.intercept_ = mix @ np.hstack([svm.intercept_, degree.intercept_])
        svm.classes_ = np.arange(len(LEVELS))
    return svm


def _fit_harshness(blank: LinearSVC, scaled: Matrix, table: Table) -> LinearSVC:
    """Angry against cheerful, less what mere liveliness explains.

    Actors play anger harder than cheer, so the plain margin takes loud delight for a row.
    """
    lively, angry = table.lively, table.levels > 0
    harshness = (
        clone(blank).set_params(C=2 * blank.C).fit(scaled[lively], angry[lively].astype(int))
    )
    spoken = (table.levels >= 0) & (table.speech_s >= LEAST_SPEECH_S)
    arousal = clone(blank).set_params(C=blank.C / 4).fit(scaled[spoken], lively[spoken])
    margins = [each.decision_function(scaled[lively]) for each in (arousal, harshness)]
    # The slope within each class, so that the difference between them is left alone.
    inputs = np.column_stack([margins[0], angry[lively], ~angry[lively]])
    slope = np.linalg.lstsq(inputs, margins[1])[0][0]
    harshness.coef_ -= slope * arousal.coef_
    harshness.intercept_ -= slope * (arousal.intercept_ - margins[0].mean())
    return harshness


def _projection(scaled: Matrix, directions: Matrix, dimensions: int, seed: int) -> Matrix:
    """The SVMs' directions, and principal ones that together count for as much.

    In thousands of dimensions every point is about as far as any other. The principal directions
    keep apart windows that score alike but sound different, which a site's own points rely on.
    """
    count = min(dimensions, *scaled.shape) - len(directions)
    principal = PCA(count, svd_solver="randomized", random_state=seed).fit(scaled).components_
    parts = [
        part.T / np.sqrt((scaled @ part.T).var(axis=0).sum()) for part in (directions, principal)
    ]
    return np.hstack(parts, dtype=np.float32)
