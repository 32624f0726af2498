import doctest
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from escalation_tools.experiments import idw
from escalation_tools.experiments.idw import IDWRegressor, diameter, postprocess


def equations(points, scores, query, c, r):
    """Equations 1 to 4 of the paper and its two special cases, symbol for symbol."""
    d = [math.dist(x, query) for x in points]
    if min(d) == 0:
        return scores[d.index(0)]
    if r is None:
        w = [d_i**-c / sum(d_j**-c for d_j in d) for d_i in d]  # (2)
        third = sum(d_i**-c * f for d_i, f in zip(d, scores, strict=True)) / sum(x**-c for x in d)
    else:
        limit = r * max(math.dist(x, y) for x in points for y in points)
        if min(d) >= limit:
            return scores[d.index(min(d))]
        terms = [(max(limit - d_i, 0) / (limit * d_i)) ** c for d_i in d]
        w = [term / sum(terms) for term in terms]  # (4)
    first = sum(w_i * f for w_i, f in zip(w, scores, strict=True))  # (1)
    assert r is not None or third == pytest.approx(first)
    return first


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(2, 15), st.integers(1, 40)),
    c=st.floats(0.1, 30),
    r=st.none() | st.floats(0.05, 1),
)
def test_it_agrees_with_the_papers_equations(seed, shape, c, r):
    random = np.random.default_rng(seed)
    points, scores = random.normal(size=shape), random.uniform(-10, 10, shape[0])
    queries = np.vstack([random.normal(size=(4, shape[1])), points[:1], points[:1] + 1e-4])
    expected = [equations(points, scores, query, c, r) for query in queries]
    found = IDWRegressor(c, r).fit(points, scores).predict(queries)
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("r", [None, 0.5])
def test_it_is_a_scikit_learn_estimator(r):
    check_estimator(IDWRegressor(r=r))


def test_blocks_do_not_change_the_answer():
    line = np.arange(1100.0)[:, None]
    assert diameter(line) == 1099
    assert np.array_equal(IDWRegressor().fit(line, line[:, 0]).predict(line), line[:, 0])


def test_postprocessing_centres_rescales_clips_and_rounds():
    # The estimates' deviation is √3 and the scores' 4, so they become -2.31 thrice and 6.93.
    found = postprocess(np.array([1.0, 1, 1, 5]), np.array([-3.0, 5]))
    assert found.tolist() == [-2.3, -2.3, -2.3, 5]
    assert postprocess(np.ones(3), np.array([-3.0, 5])).tolist() == [0, 0, 0]


def test_the_example_runs():
    assert doctest.testmod(idw) == (0, 1)
