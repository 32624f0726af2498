"""Linear support vector machines, solved through the Gram matrix while clips are few.

They are scikit-learn's models with the same optimum. On thousands of correlated features its own
solver needs many passes for each C, where this needs a few small factorisations.
"""

import functools

import numpy as np
import scipy.linalg
from sklearn.svm import SVR, LinearSVC, LinearSVR

from escalation_monitor.detection.heads.idw import Matrix
from escalation_monitor.detection.heads.scaling import Scaling
from escalation_tools.experiments.metrics import Array


class TrainingSet:
    """Features scaled to zero mean and unit deviation, and what fits on them can share."""

    def __init__(self, features: Matrix, *, bound: float | None = None) -> None:
        deviation = features.std(axis=0, dtype=np.float64) * (np.ptp(features, axis=0) > 0)
        self.scaling = Scaling(features.mean(axis=0, dtype=np.float64), deviation, bound)
        self.scaled = self.scaling.apply(features)
        self._dual = len(features) <= 2 * features.shape[1]

    @functools.cached_property
    def _rows(self) -> Array:
        """With a constant feature, which is how LinearSVC fits its intercept."""
        return np.column_stack([self.scaled, np.ones(len(self.scaled))])

    @functools.cached_property
    def _gram(self) -> Array:
        return self._rows @ self._rows.T

    def svm(self, levels: Array, cost: float, *, counts: Array | None = None) -> LinearSVC:
        """One level against the rest. ``counts`` says how many times each clip is present."""
        svm = LinearSVC(C=cost)
        svm.classes_ = np.unique(levels)
        costs = cost * (np.ones(len(levels)) if counts is None else counts)
        positives = svm.classes_[1:] if len(svm.classes_) == 2 else svm.classes_
        found = np.array([self._hinge(np.where(levels == p, 1.0, -1.0), costs) for p in positives])
        weights = found @ self._rows if self._dual else found
        svm.coef_, svm.intercept_ = weights[:, :-1], weights[:, -1]
        svm.n_features_in_ = self.scaled.shape[1]
        return svm

    def svr(self, scores: Array, cost: float) -> LinearSVR:
        # Its intercept is free, so the constant in the Gram matrix changes nothing.
        dual = SVR(kernel="precomputed", C=cost).fit(self._gram, scores)
        svr = LinearSVR(C=cost, epsilon=dual.epsilon)
        svr.coef_, svr.intercept_ = dual.dual_coef_[0] @ self.scaled[dual.support_], dual.intercept_
        svr.n_features_in_ = self.scaled.shape[1]
        return svr

    def _hinge(self, signs: Array, costs: Array) -> Array:
        """Newton's method on the squared hinge loss. It ends when no clip changes sides."""
        basis = self._gram if self._dual else self._rows

        def loss(coefficients: Array, outputs: Array) -> float:
            norm = coefficients @ (outputs if self._dual else coefficients)
            return float(norm / 2 + costs @ np.maximum(1 - signs * outputs, 0) ** 2)

        coefficients, outputs = np.zeros(basis.shape[1]), np.zeros(len(signs))
        while True:
            inside = signs * outputs < 1
            goal = self._ridge(inside, signs[inside], 2 * costs[inside])
            reached = basis @ goal
            if np.array_equal(signs * reached < 1, inside):
                return goal
            before = loss(coefficients, outputs)
            while loss(goal, reached) > before * (1 + 1e-12):
                goal, reached = (goal + coefficients) / 2, (reached + outputs) / 2
            if loss(goal, reached) > before * (1 - 1e-12):
                return goal
            coefficients, outputs = goal, reached

    def _ridge(self, inside: Array, signs: Array, weights: Array) -> Array:
        """The optimum if just the clips ``inside`` the margin counted."""
        if not self._dual:
            rows = self._rows[inside] * np.sqrt(weights)[:, None]
            return _solve(rows.T @ rows, 1, rows.T @ (signs * np.sqrt(weights)))
        coefficients = np.zeros(len(inside))
        coefficients[inside] = _solve(self._gram[inside][:, inside], 1 / weights, signs)
        return coefficients


def _solve(matrix: Array, diagonal: Array | float, target: Array) -> Array:
    matrix[np.diag_indices_from(matrix)] += diagonal
    factor = scipy.linalg.cho_factor(matrix, overwrite_a=True, check_finite=False)
    return np.asarray(scipy.linalg.cho_solve(factor, target, check_finite=False))


def upsample(levels: Array, *, seed: int) -> Array:
    """How often each clip occurs once random duplicates have made the levels equally common."""
    random = np.random.default_rng(seed)
    counts = np.ones(len(levels))
    for level in np.unique(levels):
        members = np.flatnonzero(levels == level)
        np.add.at(counts, random.choice(members, np.bincount(levels).max() - len(members)), 1)
    return counts
