import numpy as np
import pytest

from escalation_monitor.detection.description import FusionSettings, TrackSettings
from escalation_monitor.detection.fusion import Fusion

SETTINGS = FusionSettings(
    heat=TrackSettings(baseline_share=0.5, baseline_limit=6), harshness=TrackSettings()
)


def last(heats, harshness=10, threshold=0):
    fusion = Fusion(SETTINGS)
    return [fusion.step(None if heat is None else (heat, harshness), threshold) for heat in heats][
        -1
    ]


def test_heat_without_harshness_is_no_row():
    assert last([30] * 60, harshness=-4) == pytest.approx(-4)


def test_a_lively_room_is_partly_discounted():
    assert last([-6] * 100) == pytest.approx(-8)


def test_silence_does_not_lower_the_baseline():
    assert last([-6] * 100 + [None] * 500 + [-6] * 40) == pytest.approx(-8)


@pytest.mark.parametrize("calm_s", [0, 60])
def test_an_hour_long_row_is_not_absorbed(calm_s):
    assert last([-10] * calm_s + [2] * 3600) == pytest.approx(2)


def test_nor_is_one_that_only_a_sensitive_room_alerts_on():
    assert last([-10] * 60 + [-2] * 600, threshold=-3) == pytest.approx(-2)


def test_a_row_that_creeps_up_is_discounted_only_within_the_limit():
    assert last(np.linspace(-10, 5, 3600)) > 1.9
