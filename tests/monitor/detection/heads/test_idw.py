import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from escalation_monitor.detection.description import IdwSettings
from escalation_monitor.detection.heads.idw import Idw, distances, interpolate
from escalation_monitor.detection.heads.scaling import Scaling

SCORES = np.array([-10.0, 10.0])


def test_shepard_weighs_by_inverse_distance():
    assert interpolate(np.array([[1.0, 2.0]]), SCORES, power=2) == pytest.approx([-6])


def test_franke_nielson_ignores_points_out_of_range():
    assert interpolate(np.array([[1.0, 2.0]]), SCORES, power=1, radius=1.5) == [-10]
    assert interpolate(np.array([[1.0, 2.0]]), SCORES, power=1, radius=4) == pytest.approx([-5])


def test_with_no_point_in_range_the_nearest_decides():
    assert interpolate(np.array([[9.0, 8.0]]), SCORES, power=2, radius=1) == [10]


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_large_power_neither_underflows_nor_overflows(scale):
    assert interpolate(scale * np.array([[2.0, 1.0]]), SCORES, power=5000) == [10]


@given(st.integers(0, 1000), st.sampled_from([None, 0.1, 500.0]))
def test_exact_on_a_training_point(seed, radius):
    random = np.random.default_rng(seed)
    points, scores = random.normal(3, 1, (20, 600)).astype(np.float32), random.normal(size=20)
    guesses = interpolate(distances(points, points), scores, power=0.5, radius=radius)
    assert np.array_equal(guesses, scores)


def test_the_stored_rescaling_is_applied_and_clipped():
    idw = Idw(np.eye(2), SCORES, IdwSettings(power=1, gain=2, offset=1))
    assert idw.score(np.array([[1.0, 1.0], [1.0, 0.0]])).tolist() == [1, 10]


def test_scaling_drops_constant_features_and_bounds_wild_ones():
    scaling = Scaling(np.array([1.0, 1, 1]), np.array([2.0, 0, 1]), bound=3)
    assert scaling.apply(np.array([[5.0, 99, 1e12]])).tolist() == [[2, 0, 3]]
