import numpy as np
import pytest
from scipy.signal import lfilter

from escalation_monitor.detection.alarm import replay
from escalation_monitor.detection.description import FusionSettings
from escalation_monitor.detection.model import SHIPPED, load_model
from escalation_monitor.errors import ConfigError, DataError
from escalation_monitor.fitting.calibration import calibrate, thresholds_for
from escalation_monitor.fitting.loading import empty_fitting
from escalation_monitor.fitting.reference import Reference

SETTINGS = FusionSettings()


def talk(hours, mean, seed=0):
    """Scores that wander as smoothed ones do, with a deviation of 1.5."""
    steps = np.random.default_rng(seed).normal(0, 1.5 * np.sqrt(7), round(hours * 3600))
    return (mean + lfilter([0.25], [1, -0.75], steps)).tolist()


def threshold(scores, per_day=24):
    return thresholds_for([scores], SETTINGS, per_day=per_day, usual=0)[1]


def shift(model, scores, sensitivity=3):
    reference = Reference(model, sensitivity)
    return calibrate(reference, empty_fitting(model), [scores], per_day=4)[0].shift


def one_lively_moment(peak):
    return [-10.0] * 100 + [peak] * 3 + [-10.0] * 97


@pytest.mark.parametrize("hours", [0.5, 8])
def test_the_chosen_rate_holds_on_other_sound_of_the_room(hours):
    later = talk(24, -3, seed=1)
    assert len(replay(later, SETTINGS, 0)) > 400
    assert 1 <= len(replay(later, SETTINGS, threshold(talk(hours, -3)))) <= 48


def test_a_short_calm_sample_never_lowers_the_threshold():
    assert threshold(talk(0.5, -9)) == 0


def test_a_long_calm_sample_lowers_it_as_far_as_the_most_sensitive_step():
    assert threshold(talk(8, -12)) == -3


def test_too_little_signal_is_refused():
    with pytest.raises(DataError, match="needs 120 s of signal, and got 60 s"):
        threshold([-9.0] * 60 + [None] * 600)


@pytest.mark.parametrize("name", SHIPPED)
def test_200_s_of_calm_talk_are_accepted_and_cost_little(name):
    livelier = [min(score, -0.1) for score in talk(200 / 3600, -6)]
    livelier[::40] = [-0.1, -1, -2, -0.5, -8]
    model = load_model(name)
    assert shift(model, one_lively_moment(-2.5)) == 0
    assert 0 <= shift(model, livelier) <= 1.5


def test_a_margin_that_would_deafen_the_room_yields(model):
    assert 5.1 <= shift(model, one_lively_moment(5.0) * 3) < 5.9


@pytest.mark.parametrize("name", SHIPPED)
def test_a_sample_with_a_row_in_it_is_refused(name):
    with pytest.raises(ConfigError, match="deafen"):
        shift(load_model(name), one_lively_moment(10.0))


def test_the_shift_is_from_the_sensitivity_in_use(model):
    scores = one_lively_moment(2.0) * 3
    assert shift(model, scores, 5) - shift(model, scores, 2) == pytest.approx(4.5)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_check_rests_on_many_rows(name):
    assert Reference(load_model(name), 3).caught_unmarked().sum() >= 40
