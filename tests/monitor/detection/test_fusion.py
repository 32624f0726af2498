import numpy as np
import pytest

from escalation_monitor.detection.description import FusionSettings, Quick, TrackSettings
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


TWO_SPEEDS = FusionSettings(heat=TrackSettings(smoothing_s=9, quick=Quick(2, 6)), loudness=0.4)


def first_alert(heat, louder_db=0):
    fusion = Fusion(TWO_SPEEDS)
    for _ in range(60):
        fusion.step([-10], 0, -40)
    scores = [fusion.step([heat], 0, louder_db - 40) for _ in range(30)]
    return next((second for second, score in enumerate(scores, 1) if score >= 0), None)


def test_a_shout_alerts_at_once_and_a_modest_rise_only_if_it_lasts():
    assert [first_alert(heat) for heat in (15, 3, -1)] == [2, 13, None]


def test_loudness_tips_a_doubtful_row_but_makes_none():
    assert first_alert(-1, louder_db=10) and not first_alert(-10, louder_db=40)
