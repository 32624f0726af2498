"""Both papers' measures, from sums over clips, so that resampling is one matrix product.

Correlation and RMSE are as they are; everything else is in percent. NaN is undefined.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[Any]
Figures = dict[str, Array]
DRAWS = 1000
RANGES = {"cc": (-1, 1), "rmse": (0, np.inf)}


def level_terms(truth: Array, predicted: Array, levels: int = 3) -> Array:
    """Each clip's cell in the flattened confusion matrix, shaped (..., clips, levels²)."""
    return np.asarray(np.eye(levels**2)[truth * levels + predicted])


def score_terms(truth: Array, predicted: Array) -> Array:
    """What each clip adds to the sums, shaped (..., clips, 9). A score of 0 or more is high."""
    x, y = np.broadcast_arrays(truth, predicted)
    moments = np.stack([x, y, x * x, y * y, x * y], axis=-1)
    return np.concatenate([level_terms(x >= 0, y >= 0, 2), moments], axis=-1)


@np.errstate(invalid="ignore", divide="ignore")
def level_figures(sums: Array) -> Figures:
    """``uar_raised`` counts medium and high as one, for corpora with one grade of anger."""
    confusion = sums.reshape(*sums.shape[:-1], 3, 3)
    merge = np.array([[1, 0, 0], [0, 1, 1]])
    return {
        "uar": _uar(confusion),
        "war": 100 * np.einsum("...ii", confusion) / sums.sum(axis=-1),
        "uar_raised": _uar(merge @ confusion @ merge.T),
    }


@np.errstate(invalid="ignore", divide="ignore")
def score_figures(sums: Array) -> Figures:
    shares = sums / sums[..., :4].sum(axis=-1, keepdims=True)
    true_low, false_high, false_low, true_high, x, y, xx, yy, xy = np.moveaxis(shares, -1, 0)
    spreads = np.array([xx - x * x, yy - y * y])
    return {
        "cc": (xy - x * y) / np.sqrt(np.where(spreads > 1e-9, spreads, np.nan).prod(axis=0)),
        "rmse": np.sqrt(np.maximum(xx - 2 * xy + yy, 0)),
        "accuracy": 100 * (true_low + true_high),
        "uar": _uar(sums[..., :4].reshape(*sums.shape[:-1], 2, 2)),
        "f1": 200 * true_high / (2 * true_high + false_low + false_high),
    }


def bootstrap(
    terms: Array, groups: Sequence[int], figures: Callable[[Array], Figures], *, seed: int
) -> dict[str, tuple[float, float]]:
    """95% intervals, from drawing whole groups (numbered from 0) with replacement.

    Plain percentiles are too narrow for few groups. These are Hesterberg's expanded ones, which
    cut each tail at Φ(-t √(n / (n - 1))) for n groups, where t is Student's 97.5% point.
    """
    count = max(groups) + 1
    freedom = max(count - 1, 1)
    tail = 100 * special.ndtr(-special.stdtrit(freedom, 0.975) * np.sqrt(count / freedom))
    sums = np.zeros((count, terms.shape[-1]))
    np.add.at(sums, list(groups), terms)
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), DRAWS)
    intervals = {}
    for name, values in figures(draws @ sums).items():
        if np.isfinite(values).any():
            low, high = np.nanpercentile(values, [tail, 100 - tail])
            intervals[name] = float(low), float(high)
    return intervals


def mean_with_interval(values: Sequence[float], measure: str) -> list[float]:
    """The mean of two figures or more, and Student's 95% interval within the measure's range."""
    error = np.std(values, ddof=1) / np.sqrt(len(values)) * special.stdtrit(len(values) - 1, 0.975)
    ends = np.mean(values) + error * np.array([0, -1, 1])
    return [round(float(end), 4) for end in ends.clip(*RANGES.get(measure, (0, 100)))]


def _uar(confusion: Array) -> Array:
    """The mean recall of the classes that occur."""
    totals = confusion.sum(axis=-1)
    recalls = np.einsum("...ii->...i", confusion) / np.where(totals > 0, totals, np.inf)
    return np.asarray(100 * recalls.sum(axis=-1) / (totals > 0).sum(axis=-1))
