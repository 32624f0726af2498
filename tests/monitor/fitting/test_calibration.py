import time

import numpy as np
import pytest
from scipy.signal import lfilter

from escalation_monitor.detection.alarm import replay
from escalation_monitor.detection.manifest import FusionSettings
from escalation_monitor.detection.model import SHIPPED, load_model
from escalation_monitor.detection.site import Fitting, Lesson
from escalation_monitor.errors import ConfigError, DataError
from escalation_monitor.fitting.calibration import check_hearing, threshold_for

SETTINGS = FusionSettings()


def talk(hours, mean, seed=0):
    """Scores that wander as smoothed ones do, with a deviation of 1.5."""
    steps = np.random.default_rng(seed).normal(0, 1.5 * np.sqrt(7), round(hours * 3600))
    return (mean + lfilter([0.25], [1, -0.75], steps)).tolist()


@pytest.mark.parametrize("hours", [0.5, 8])
def test_the_chosen_rate_holds_on_other_sound_of_the_room(hours):
    threshold = threshold_for([talk(hours, -3)], SETTINGS, per_day=24, usual=0)
    later = talk(24, -3, seed=1)
    assert len(replay(later, SETTINGS, 0)) > 400
    assert 1 <= len(replay(later, SETTINGS, threshold)) <= 48


def test_a_short_calm_sample_never_lowers_the_threshold():
    assert threshold_for([talk(0.5, -9)], SETTINGS, per_day=24, usual=0) == 0


def test_a_long_calm_sample_lowers_it_as_far_as_the_most_sensitive_step():
    assert threshold_for([talk(8, -12)], SETTINGS, per_day=24, usual=0) == -3


def test_too_little_signal_is_refused():
    with pytest.raises(DataError, match="needs 120 s of signal, and got 60 s"):
        threshold_for([[-9.0] * 60 + [None] * 600], SETTINGS, per_day=4, usual=0)


@pytest.mark.parametrize("name", SHIPPED)
def test_changes_that_would_deafen_the_room_are_refused(name):
    model = load_model(name)
    rows = np.load(model.folder / "reference.npz")["places"]
    # The same rows as if heard in another room, where each was marked false.
    lessons = [
        Lesson("", False, time.time(), 1, (row[np.isfinite(row[:, 0])] + 2).tobytes())
        for row in rows
    ]
    assert "caught" in check_hearing(model, Fitting(model="", shift=0.5), 3)
    for fitting in (Fitting(model="", shift=8), Fitting(model="", lessons=lessons)):
        with pytest.raises(ConfigError, match="deafen"):
            check_hearing(model, fitting, 3)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_check_rests_on_many_rows(name):
    outcome = check_hearing(load_model(name), Fitting(model=""), 3)
    assert int(outcome.split()[0]) >= 40
