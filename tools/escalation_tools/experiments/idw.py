"""Inverse distance weighting as a scikit-learn regressor, on the daemon's own arithmetic."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from escalation_monitor.detection.heads.idw import Matrix, distances, interpolate

BLOCK = 512
"""Rows of distances held at once."""


class IDWRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Shepard's weights with the power ``c``, or Franke and Nielson's if ``r`` is given.

    Their limit R is ``r`` times the greatest distance between two training points. Put a scaler
    in front, since distances are Euclidean.

    >>> IDWRegressor(c=1).fit([[0], [4]], [0, 8]).predict([[1], [4]]).tolist()
    [2.0, 8.0]
    """

    def __init__(self, c: float = 2.0, r: float | None = None) -> None:
        self.c = c
        self.r = r

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if not (self.c > 0 and (self.r is None or self.r > 0)):
            raise ValueError(f"c and r must be above 0, not c={self.c} and r={self.r}")
        floats = [np.float64, np.float32]
        self.points_, scores = validate_data(self, X, y, dtype=floats, y_numeric=True)
        self.scores_ = scores.astype(np.float64)
        self.radius_ = None if self.r is None else self.r * diameter(self.points_)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        queries = validate_data(self, X, dtype=self.points_.dtype, reset=False)
        weighting: dict[str, Any] = {"power": self.c, "radius": self.radius_}
        return np.concatenate(
            [
                interpolate(distances(block, self.points_), self.scores_, **weighting)
                for block in np.split(queries, range(BLOCK, len(queries), BLOCK))
            ]
        )


def diameter(points: Matrix) -> float:
    """The paper's maxd: the greatest distance between two points."""
    starts = range(0, len(points), BLOCK)
    return max(float(distances(points[i : i + BLOCK], points[i:]).max()) for i in starts)


def postprocess(means: Matrix, scores: Matrix) -> NDArray[np.float64]:
    """The paper's rescaling of a whole set of estimates, which lies along the last axis.

    The mean becomes zero and the deviation that of the training ``scores``. Then each is clipped
    to their range and rounded to one decimal.
    """
    centred = means - means.mean(axis=-1, keepdims=True)
    spread = centred.std(axis=-1, keepdims=True)
    rescaled = centred * scores.std() / np.where(spread > 1e-9, spread, np.inf)
    return np.asarray(rescaled.clip(scores.min(), scores.max()).round(1), np.float64) + 0.0
