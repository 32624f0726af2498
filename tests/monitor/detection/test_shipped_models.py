"""The shipped models on real voices that they have never heard."""

import numpy as np
import pytest

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import SHIPPED, load_model
from escalation_monitor.sources.decoding import read_file
from support.voices import acted, calm_then_row, hiss, hum, shriek


@pytest.fixture(scope="module", params=SHIPPED)
def model(request):
    return load_model(request.param)


def alerts(model, audio):
    with Detector(model, source="room") as detector:
        messages = detector.push(audio)
    assert all(m.level for m in messages if m.type == "reading")
    return [(m.event, m.t) for m in messages if m.type == "alert" and m.event != "update"]


def test_a_row_is_one_alert(model, corpora):
    (first, start), (second, _) = alerts(
        model, calm_then_row(corpora, calm_s=15, row_s=25, after_s=35)
    )
    assert (first, second) == ("start", "end")
    assert 15 < start <= 40


@pytest.mark.parametrize("name", ["default", "open"])
def test_a_short_row_soon_after_the_start_is_one_alert(name, corpora):
    """`compare` smooths for too long to catch this one."""
    (first, start), (second, _) = alerts(load_model(name), calm_then_row(corpora))
    assert (first, second) == ("start", "end")
    assert 8 < start <= 22


def test_a_row_under_way_at_the_start_is_caught_and_held(model, corpora):
    assert [event for event, _ in alerts(model, acted(corpora, 5, 70, strong=True))] == ["start"]


def test_music_and_crying_raise_nothing(model, corpora):
    paths = [sorted((corpora / "eval" / name).iterdir())[0] for name in ("music", "baby-cry")]
    audio = np.concatenate([np.resize(read_file(path), 15 * RATE) for path in paths])
    assert alerts(model, audio + hiss(30)) == []


def test_tones_and_hiss_raise_nothing(model):
    assert alerts(model, np.concatenate([hum(8), shriek(12), hiss(10, loudness=0.1)])) == []
