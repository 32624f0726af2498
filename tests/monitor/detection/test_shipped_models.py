"""The shipped models on real voices that they have never heard."""

import numpy as np
import pytest

from escalation_monitor.detection.audio import RATE
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import SHIPPED, find_model, load_model
from escalation_monitor.sources.decoding import read_file
from support.voices import acted, calm_then_row, hiss, hum, shriek


@pytest.fixture(scope="module", params=SHIPPED)
def model(request):
    return load_model(request.param)


@pytest.fixture(scope="module", params=["default", "open"])
def encoded(request):
    """ComParE alone is slower, and takes a seventh of cheerful talk for a row."""
    return load_model(request.param)


def alerts(model, audio):
    with Detector(model, source="room") as detector:
        messages = detector.push(audio)
    assert all(m.level for m in messages if m.type == "reading")
    return [(m.event, m.t) for m in messages if m.type == "alert" and m.event != "update"]


def test_a_row_is_one_alert(model, corpora):
    (first, start), (second, _) = alerts(model, calm_then_row(corpora))
    assert (first, second) == ("start", "end")
    assert 8 < start <= 22


def test_a_mild_row_from_the_first_second_is_caught(model, corpora):
    assert alerts(model, acted(corpora, 5, 30))[0][1] <= 20


def test_and_held(encoded, corpora):
    assert [event for event, _ in alerts(encoded, acted(corpora, 5, 90))] == ["start"]


@pytest.mark.parametrize("strong", [False, True])
def test_cheer_raises_nothing(encoded, corpora, strong):
    audio = np.concatenate([acted(corpora, 2, 15), acted(corpora, 3, 25, strong=strong)])
    assert alerts(encoded, audio) == []


def test_a_shout_alerts_within_five_seconds(encoded, corpora):
    assert alerts(encoded, calm_then_row(corpora, calm_s=20, row_s=5, after_s=0))[0][1] > 20


def test_calm_talk_through_a_noise_gate_raises_nothing(encoded, corpora):
    frames = acted(corpora, 2, 40).reshape(-1, 160)
    is_open = frames.std(axis=1, keepdims=True) > np.quantile(frames.std(axis=1), 0.4)
    with Detector(encoded, source="room") as detector:
        assert not [m for m in detector.push((frames * is_open).ravel()) if m.type == "alert"]


def test_the_gain_changes_no_score(corpora):
    audio, scores = calm_then_row(corpora, after_s=0), []
    for gain in (1, 0.25):
        with Detector(load_model("open"), source="room") as detector:
            scores.append([m.score for m in detector.push(audio * gain) if m.type == "reading"])
    assert scores[0] == pytest.approx(scores[1], abs=0.3)


def test_no_file_is_shipped_twice():
    files = [path for name in SHIPPED for path in find_model(name).iterdir()]
    assert len({path.read_bytes() for path in files}) == len(files)
    assert sum(path.stat().st_size for path in files) < 30e6


def test_a_row_under_way_at_the_start_is_caught_and_held(model, corpora):
    assert [event for event, _ in alerts(model, acted(corpora, 5, 70, strong=True))] == ["start"]


def test_music_and_crying_raise_nothing(model, corpora):
    paths = [sorted((corpora / "eval" / name).iterdir())[0] for name in ("music", "baby-cry")]
    audio = np.concatenate([np.resize(read_file(path), 15 * RATE) for path in paths])
    assert alerts(model, audio + hiss(30)) == []


def test_tones_and_hiss_raise_nothing(model):
    assert alerts(model, np.concatenate([hum(8), shriek(12), hiss(10, loudness=0.1)])) == []
