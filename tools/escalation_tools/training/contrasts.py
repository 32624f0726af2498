"""Linear SVMs that heed a change of mood, and not the speaker, the room or the words.

A passage is taken as its mean features less those of the same stream's calm talk, which removes
the speakers and the room. Those differences are whitened by how features vary within one mood
(within-class covariance normalisation; Hatch, Kajarekar and Stolcke 2006), which plays down the
directions in which the words and the turns move them.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, solve_triangular
from sklearn.svm import LinearSVC

from escalation_monitor.detection.heads.idw import Matrix
from escalation_tools.training.recipe import ViewRecipe
from escalation_tools.training.table import CALM, Table

CALM_SHARE = 0.7
"""Less than all of the calm is removed for the covariance, as a live baseline is imperfect."""
NATURAL_SHARE = 0.4
"""What natural talk's variation counts for beside that of acted talk."""


class Contrasts:
    def __init__(self, table: Table, scaled: Matrix, recipe: ViewRecipe) -> None:
        pairs = table.pairs()
        firsts = [rows[0] for rows, _ in pairs]
        self.moods, self.rated = table.moods[firsts], table.of_stream("rated")[firsts].astype(bool)
        self.scores = np.array([table.scores[rows].mean() for rows, _ in pairs])
        means, calms = (np.array([scaled[pair[i]].mean(0) for pair in pairs]) for i in (0, 1))
        self._complexity = recipe.complexity
        self._groups = list(zip(table.of_stream("corpus")[firsts], self.moods, strict=True))

        between = means - CALM_SHARE * calms
        for group in set(self._groups):
            members = [each == group for each in self._groups]
            between[members] -= between[members].mean(axis=0)
        natural = table.of_stream("natural")[firsts].astype(bool)
        parts = []
        for kind, share in ((~natural, 1.0), (natural, NATURAL_SHARE)):
            if kind.any():
                within = np.vstack(
                    [scaled[pairs[i][0][::2]] - means[i] for i in np.flatnonzero(kind)]
                )
                parts.append(between[kind] * np.sqrt(share / kind.sum()))
                parts.append(within * np.sqrt(share / len(within)))
        blocks = np.array_split(np.vstack(parts, dtype=np.float32), recipe.blocks, axis=1)
        self._root = block_diag(*(_root(block, recipe.shrinkage) for block in blocks))
        self._whitened = solve_triangular(self._root, (means - calms).T, lower=True).T

    def direction(self, high: NDArray[np.bool_], low: NDArray[np.bool_]) -> Matrix:
        """Weights on the scaled features, which put the two sides' means 1 apart."""
        sizes = Counter(self._groups)
        # Each corpus counts alike, however many streams it filled.
        weights = np.array([1 / sizes[group] for group in self._groups])
        weights[self.moods == CALM] *= 2
        high_weights, low_weights = (weights * side / (weights @ side) for side in (high, low))
        rows = high | low
        # The features are differences, so the intercept is left free and then dropped.
        svm = LinearSVC(C=self._complexity, dual=False, intercept_scaling=100)
        svm.fit(self._whitened[rows], high[rows], (high_weights + low_weights)[rows])
        gap = (high_weights - low_weights) @ self._whitened @ svm.coef_[0]
        return np.asarray(solve_triangular(self._root.T, svm.coef_[0] / gap))


def _root(residuals: Matrix, shrinkage: float) -> Matrix:
    """L, where L L' is the covariance, scaled to a mean variance of 1, plus ``shrinkage`` I."""
    covariance = residuals.T @ residuals
    covariance /= covariance.diagonal().mean()
    covariance[np.diag_indices_from(covariance)] += shrinkage
    return np.linalg.cholesky(covariance)
