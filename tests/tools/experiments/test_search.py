import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, f1_score

from escalation_monitor.detection.heads.idw import distances, interpolate
from escalation_tools.experiments.idw import IDWRegressor, diameter, postprocess
from escalation_tools.experiments.search import estimates, search

JUDGES = {
    "cc": lambda truth, found: np.corrcoef(truth, found)[0, 1],
    "uar": lambda truth, found: balanced_accuracy_score(truth >= 0, found >= 0),
    "f1": lambda truth, found: f1_score(truth >= 0, found >= 0),
}


@given(st.integers(0, 10**6), st.floats(0.5, 100), st.none() | st.floats(1, 150))
def test_the_fast_estimates_are_the_daemons(seed, power, radius):
    random = np.random.default_rng(seed)
    gaps, scores = random.uniform(50, 150, (6, 20)), random.uniform(-10, 10, 20)
    gaps[0, :2] = 0
    expected = interpolate(gaps, scores, power=power, radius=radius)
    assert estimates(gaps, scores, [power], radius)[0] == pytest.approx(expected, abs=1e-3)


def test_the_search_does_as_well_as_a_plain_grid():
    random = np.random.default_rng(0)
    points = random.normal(size=(160, 6))
    scores = 4 * np.sin(2 * points[:, 0]) + points[:, 1] + random.normal(size=160)
    train, devel = (points[:100], scores[:100]), (points[100:], scores[100:])

    def merit(objective, c, r):
        means = IDWRegressor(c, r).fit(*train).predict(devel[0])
        return JUDGES[objective](devel[1], postprocess(means, train[1]))

    gaps, maxd = distances(devel[0], train[0]), diameter(train[0])
    for (method, objective), (c, r) in search(gaps, maxd, train[1], devel[1], list(JUDGES)).items():
        fractions = [None] if method == "shepard" else [0.2, 0.4, 0.7, 1]
        grid = max(merit(objective, c, r) for c in (1, 2, 4, 8, 16, 32) for r in fractions)
        assert (r is None) == (method == "shepard")
        assert merit(objective, c, r) >= grid - 1e-3
