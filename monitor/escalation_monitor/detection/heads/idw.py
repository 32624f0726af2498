"""Inverse distance weighting, as Gosztolya (2015) applies it to conflict."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from escalation_monitor.detection.description import IdwSettings

Matrix = NDArray[np.floating]


def distances(queries: Matrix, points: Matrix) -> NDArray[np.float64]:
    """Euclidean distances, shaped (queries, points), as one matrix product."""
    lengths = np.einsum("ij,ij->i", queries, queries)[:, None] + np.einsum(
        "ij,ij->i", points, points
    )
    squares = (lengths - 2 * queries @ points.T).astype(np.float64)
    # That subtraction loses the digits of a near pair, and those are the pairs that count most.
    doubtful = squares <= lengths * np.finfo(lengths.dtype).eps ** (1 / 3)
    for row in np.flatnonzero(doubtful.any(axis=1)):
        gaps = points[doubtful[row]].astype(np.float64) - queries[row]
        squares[row, doubtful[row]] = np.einsum("ij,ij->i", gaps, gaps)
    return np.asarray(np.sqrt(squares))


def interpolate(
    gaps: Matrix, scores: Matrix, *, power: float, radius: float | None = None
) -> NDArray[np.float64]:
    """The weighted mean of ``scores`` for each row of distances in ``gaps``.

    Shepard's weights with c = ``power``, or Franke and Nielson's when ``radius`` (R) is given.
    ``scores`` has one value, or one row of values, for each point.
    A query on a point gets that point's score, and one with none in range the nearest's.
    """
    nearest = gaps.min(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        closeness = 1 / gaps if radius is None else np.maximum(radius - gaps, 0) / gaps
        best = closeness.max(axis=1, keepdims=True)
        # Relative to the best, one weight is always 1, so no power can underflow them all.
        weights = (closeness / best) ** power
    lone = (nearest == 0) | (best == 0)
    if lone.any():
        weights = np.where(lone, gaps == nearest, weights)
    return np.asarray((weights @ scores).T / weights.sum(axis=1), np.float64).T


@dataclass(frozen=True)
class Idw:
    """A table of scored points, in the scaled features or in a ``projection`` of them."""

    points: Matrix
    scores: Matrix
    settings: IdwSettings
    projection: Matrix | None = None

    def locate(self, scaled: Matrix) -> Matrix:
        return scaled if self.projection is None else scaled @ self.projection

    def score(self, gaps: Matrix) -> NDArray[np.float64]:
        """The paper rescales a whole test set. A stream has none, so the rescaling is stored."""
        settings = self.settings
        means = interpolate(gaps, self.scores, power=settings.power, radius=settings.radius)
        return (settings.gain * means + settings.offset).clip(settings.lowest, settings.highest)
