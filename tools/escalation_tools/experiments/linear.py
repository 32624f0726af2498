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

ROUGH_FROM = 600
"""With more clips than this, a fit on a third of them gives the start."""


class TrainingSet:
    """Features scaled to zero mean and unit deviation, and what fits on them can share."""

    def __init__(self, features: Matrix, *, bound: float | None = None) -> None:
        deviation = features.std(axis=0, dtype=np.float64) * (np.ptp(features, axis=0) > 0)
        self.scaling = Scaling(features.mean(axis=0, dtype=np.float64), deviation, bound)
        self.scaled = self.scaling.apply(features)
        self._dual = len(features) <= 1.3 * features.shape[1]
        self._searches: dict[bytes, _Hinge] = {}
        """One for each division into two sides, which starts from its last solution."""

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
        counts = np.ones(len(levels)) if counts is None else counts
        positives = svm.classes_[1:] if len(svm.classes_) == 2 else svm.classes_
        found = np.array([self._search(levels == p, cost).solve(cost, counts) for p in positives])
        weights = found @ self._rows if self._dual else found
        svm.coef_, svm.intercept_ = weights[:, :-1], weights[:, -1]
        svm.n_features_in_ = self.scaled.shape[1]
        return svm

    def svr(self, scores: Array, cost: float) -> LinearSVR:
        # Its intercept is free, so the constant in the Gram matrix changes nothing.
        dual = SVR(kernel="precomputed", C=cost, cache_size=1000).fit(self._gram, scores)
        svr = LinearSVR(C=cost, epsilon=dual.epsilon)
        weights = np.zeros(len(scores))
        weights[dual.support_] = dual.dual_coef_[0]
        svr.coef_, svr.intercept_ = (weights @ self._rows)[:-1], dual.intercept_
        svr.n_features_in_ = self.scaled.shape[1]
        return svr

    def _search(self, positive: Array, cost: float) -> "_Hinge":
        if (key := positive.tobytes()) not in self._searches:
            basis = self._gram if self._dual else self._rows
            self._searches[key] = _Hinge(basis, np.where(positive, 1.0, -1.0), dual=self._dual)
            if self._dual and len(positive) > ROUGH_FROM:
                self._searches[key].solve(cost, 3.0 * (np.arange(len(positive)) % 3 == 0))
        return self._searches[key]


class _Hinge:
    """Newton's method on the squared hinge loss, with a coefficient for each clip if ``dual``."""

    def __init__(self, basis: Array, signs: Array, *, dual: bool) -> None:
        self._basis, self._signs, self._dual = basis, signs, dual
        self._coefficients = np.zeros(basis.shape[1])
        # If not dual: the sum of each row's outer product, as many times as it is counted.
        self._counted = np.zeros(len(signs))
        self._scatter = np.zeros((0, 0) if dual else (basis.shape[1],) * 2)

    def solve(self, cost: float, counts: Array) -> Array:
        """It ends when no clip changes sides of the margin."""

        def loss(coefficients: Array, outputs: Array) -> float:
            norm = coefficients @ (outputs if self._dual else coefficients)
            return float(norm / 2 + cost * counts @ np.maximum(1 - self._signs * outputs, 0) ** 2)

        outputs = self._basis @ self._coefficients
        while True:
            inside = counts * (self._signs * outputs < 1)
            goal = self._ridge(inside, cost)
            reached, before = self._basis @ goal, loss(self._coefficients, outputs)
            settled = np.array_equal(counts * (self._signs * reached < 1), inside)
            while not settled and loss(goal, reached) > before * (1 + 1e-12):
                goal, reached = (goal + self._coefficients) / 2, (reached + outputs) / 2
            self._coefficients, outputs = goal, reached
            if settled or loss(goal, reached) > before * (1 - 1e-12):
                return goal

    def _ridge(self, counts: Array, cost: float) -> Array:
        """The optimum if the clips with a count stayed inside the margin, and the rest outside."""
        if self._dual:
            coefficients, inside = np.zeros(len(counts)), counts > 0
            gram, diagonal = self._basis[np.ix_(inside, inside)], 1 / (2 * cost * counts[inside])
            coefficients[inside] = _solve(gram, diagonal, self._signs[inside])
            return coefficients
        for sign in (1, -1):
            change = sign * (counts - self._counted)
            rows = self._basis[change > 0] * np.sqrt(change[change > 0])[:, None]
            # In place, and just the triangle that the factorisation reads.
            scipy.linalg.blas.dsyrk(sign, rows.T, 1, self._scatter.T, overwrite_c=True)
        self._counted = counts
        return _solve(self._scatter.copy(), 1 / (2 * cost), (self._signs * counts) @ self._basis)


def _solve(matrix: Array, diagonal: Array | float, target: Array) -> Array:
    matrix[np.diag_indices_from(matrix)] += diagonal
    # It is symmetric, and transposed it is in the order that LAPACK needs no copy of.
    factor = scipy.linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(scipy.linalg.cho_solve(factor, target, check_finite=False))


def upsample(levels: Array, *, seed: int) -> Array:
    """How often each clip occurs once random duplicates have made the levels equally common."""
    random = np.random.default_rng(seed)
    counts = np.ones(len(levels))
    for level in np.unique(levels):
        members = np.flatnonzero(levels == level)
        np.add.at(counts, random.choice(members, np.bincount(levels).max() - len(members)), 1)
    return counts
