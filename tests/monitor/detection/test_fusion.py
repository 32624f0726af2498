import numpy as np
import pytest

from escalation_monitor.detection.fusion import Fusion
from escalation_monitor.detection.manifest import Channel, FusionSettings

SETTINGS = FusionSettings(heat=Channel(baseline_share=0.5, baseline_limit=6), harshness=Channel())


def last(heats, harshness=10):
    fusion = Fusion(SETTINGS)
    return [fusion.step(None if heat is None else (heat, harshness)) for heat in heats][-1]


def test_heat_without_harshness_is_no_row():
    assert last([30] * 60, harshness=-4) == pytest.approx(-4)


def test_a_lively_room_is_partly_discounted():
    assert last([-6] * 100) == pytest.approx(-8)


def test_silence_does_not_lower_the_baseline():
    assert last([-6] * 100 + [None] * 500 + [-6] * 40) == pytest.approx(-8)


def test_an_hour_long_row_is_not_absorbed():
    assert last([-10] * 60 + [2] * 3600) == pytest.approx(2)


def test_talk_from_the_first_second_is_discounted_as_far_as_the_limit():
    assert last([5] * 3600) == pytest.approx(2)


def test_a_row_that_creeps_up_is_discounted_only_within_the_limit():
    assert last(np.linspace(-10, 5, 3600)) > 1.9
