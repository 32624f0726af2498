"""The search for IDW's c and r on the development set, to two decimals as in the paper.

A coarse grid serves every objective; each then refines its best.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from escalation_monitor.detection.heads.idw import Matrix
from escalation_tools.experiments.idw import postprocess
from escalation_tools.experiments.metrics import Array, score_figures, score_terms

POWERS = np.geomspace(0.5, 100, 17).round(2)
FRACTIONS = np.concatenate([np.arange(2, 40, 2), np.arange(40, 101, 5)]) / 100
CACHED_GAPS = 50_000
"""As many distances as stay in the processor's cache while every power is tried."""

Candidate = tuple[float, float | None]
"""c and r. Without r, the weights are Shepard's."""


def best(objective: Array, correlation: Array) -> int:
    """The position of the greatest. UAR and F1 move in steps, so correlation breaks ties."""
    keys = np.nan_to_num([correlation, np.round(objective, 9)], nan=-np.inf)
    return int(np.lexsort(-keys)[0])


def estimates(gaps: Matrix, scores: Matrix, powers: Sequence[float], radius: float | None) -> Array:
    """What ``interpolate`` gives for each of ``powers``, sharing one logarithm among them."""
    rows = max(1, CACHED_GAPS // gaps.shape[1])
    blocks = np.split(gaps, range(rows, len(gaps), rows))
    return np.hstack([_estimates(block, scores, powers, radius) for block in blocks])


def _estimates(
    gaps: Matrix, scores: Matrix, powers: Sequence[float], radius: float | None
) -> Array:
    nearest = gaps.min(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        closeness = 1 / gaps if radius is None else np.maximum(radius - gaps, 0) / gaps
        top = closeness.max(axis=1, keepdims=True)
        relative = np.where((nearest == 0) | (top == 0), gaps == nearest, closeness / top)
        logs = np.log(relative.astype(np.float32))
    totals = np.stack([scores, np.ones_like(scores)], axis=1).astype(np.float32)
    # Weights below e^-60 add nothing, and subnormal numbers are very slow.
    sums = np.array([np.exp(np.maximum(logs * float(c), -60)) @ totals for c in powers], np.float64)
    return sums[..., 0] / sums[..., 1]


def search(
    gaps: Matrix, maxd: float, scores: Matrix, truth: Matrix, objectives: Sequence[str]
) -> dict[tuple[str, str], Candidate]:
    """The best candidate for each method (shepard, franke) and objective.

    ``gaps`` are the distances from devel to train, whose scores are ``truth`` and ``scores``.
    """
    tried: dict[Candidate, Array] = {}

    def attempt(powers: Array, fractions: Iterable[float | None]) -> None:
        for r in fractions:
            if new := [c for c in np.unique(powers.round(2)).tolist() if (c, r) not in tried]:
                means = estimates(gaps, scores, new, None if r is None else r * maxd)
                sums = score_terms(truth, postprocess(means, scores)).sum(axis=1)
                tried.update(zip([(c, r) for c in new], sums, strict=True))

    def leader(method: str, objective: str) -> Candidate:
        rivals = [
            candidate for candidate in tried if (candidate[1] is None) == (method != "franke")
        ]
        figures = score_figures(np.array([tried[candidate] for candidate in rivals]))
        return rivals[best(figures[objective], figures["cc"])]

    attempt(POWERS, [None, *FRACTIONS.tolist()])
    goals = [(method, objective) for objective in objectives for method in ("shepard", "franke")]
    for goal in goals:
        for factor, steps in ((1.4, (-2, -1, 0, 1, 2)), (1.06, (0,)), (1.01, (0,))):
            c, r = leader(*goal)
            near = (
                [None] if r is None else [min(max(round(r + s / 100, 2), 0.01), 1) for s in steps]
            )
            attempt(np.geomspace(c / factor, c * factor, 13).clip(POWERS[0], POWERS[-1]), near)
    return {goal: leader(*goal) for goal in goals}
