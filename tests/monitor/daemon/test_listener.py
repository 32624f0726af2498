import numpy as np
import pytest

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.daemon import listener as module
from escalation_monitor.detection.adjustment import Fitting
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import load_model
from escalation_monitor.fitting.room import RoomFitter
from escalation_monitor.fitting.store import fitting_path, save_fitting
from support.programs import wait_until
from support.voices import hum, shriek


@pytest.fixture
def model(tone_folder):
    return load_model(tone_folder)


@pytest.fixture
def listener(tmp_path, model):
    sent = []
    listener = module.Listener(SourceSettings(name="a"), lambda new, _: sent.extend(new))
    listener.values = lambda key: [getattr(each, key) for each in sent if hasattr(each, key)]
    listener.begin = lambda: listener.start(model, RoomFitter(tmp_path, "a", model))
    return listener


def test_a_backlog_is_dropped_for_the_newest_audio_and_counted(listener):
    for block in [hum(1)] * 31 + [shriek(3)]:
        listener.hear(block, wait=False)
    listener.begin()
    wait_until(lambda: "start" in listener.values("event"))
    assert (listener.values("state")[0], listener.dropped_s) == ("overloaded", 31)


def test_audio_that_is_not_finite_is_a_fault_and_never_low(listener):
    listener.begin()
    listener.hear(np.full(16_000, np.nan, np.float32), wait=True)
    assert wait_until(lambda: listener.values("level")) == [None]
    assert listener.values("state") == ["fault"]


def test_a_crash_in_scoring_is_shown_and_outlived(listener, monkeypatch):
    monkeypatch.setattr(module, "RESTART_S", 0)
    with monkeypatch.context() as broken:
        broken.setattr(Detector, "push", lambda *_: 1 / 0)
        listener.begin()
        listener.hear(hum(1), wait=True)
        wait_until(lambda: "fault" in listener.values("state"))
    assert listener.failing
    listener.hear(hum(1), wait=True)
    wait_until(lambda: "low" in listener.values("level"))
    assert not listener.failing


def test_the_fitting_is_followed_as_its_file_changes(listener, model, tmp_path):
    listener.begin()
    path = fitting_path(tmp_path, "a")
    path.parent.mkdir()
    path.write_text("{")
    assert "damaged" in wait_until(lambda: listener.fitter.problem)
    path.unlink()
    save_fitting(tmp_path, "a", Fitting(model=model.fingerprint, shift=20))
    wait_until(lambda: not listener.fitter.problem)
    listener.hear(shriek(4), wait=True)
    assert wait_until(lambda: listener.values("level")) == ["low"] * 4


def test_a_short_outage_is_shown_but_does_not_split_an_alert(listener):
    listener.begin()
    listener.hear(shriek(4), wait=True)
    wait_until(lambda: "start" in listener.values("event"))
    for state in ("overloaded", "unavailable"):
        listener.interrupt(module.Outage(state, "for a moment"))
        listener.hear(shriek(2), wait=True)
    listener.hear(hum(8), wait=True)
    wait_until(lambda: "end" in listener.values("event"))
    assert len(set(listener.values("id"))) == 1
    assert listener.values("state") == [
        *("listening", "overloaded", "listening", "unavailable", "listening")
    ]


def test_an_outage_that_lasts_ends_the_alert(listener, monkeypatch):
    monkeypatch.setattr(module, "HOLD_S", 1)
    listener.begin()
    listener.hear(shriek(4), wait=True)
    listener.interrupt(module.Outage("unavailable", "unplugged"))
    wait_until(lambda: "end" in listener.values("event"))
    assert "unavailable" in listener.values("reason")
