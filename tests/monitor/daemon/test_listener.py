import numpy as np
import pytest

from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.daemon import listener as module
from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.model import load_model
from escalation_monitor.detection.site import Fitting
from escalation_monitor.fitting.store import site_path, write_fitting
from support.programs import wait_until
from support.voices import hum, shriek


@pytest.fixture
def model(tone_folder):
    return load_model(tone_folder)


@pytest.fixture
def listener(tmp_path):
    sent = []
    listener = module.Listener(SourceSettings(name="a"), tmp_path, lambda new, _: sent.extend(new))
    listener.values = lambda key: [getattr(each, key) for each in sent if hasattr(each, key)]
    return listener


def test_a_backlog_is_dropped_for_the_newest_audio_and_counted(listener, model):
    for block in [hum(1)] * 31 + [shriek(3)]:
        listener.hear(block, wait=False)
    listener.start(model)
    wait_until(lambda: "start" in listener.values("event"))
    assert (listener.values("state")[0], listener.dropped_s) == ("overloaded", 31)


def test_audio_that_is_not_finite_is_a_fault_and_never_low(listener, model):
    listener.start(model)
    listener.hear(np.full(16_000, np.nan, np.float32), wait=True)
    assert wait_until(lambda: listener.values("level")) == [None]
    assert listener.values("state") == ["fault"]


def test_a_crash_in_scoring_is_shown_and_outlived(listener, model, monkeypatch):
    monkeypatch.setattr(module, "RESTART_S", 0)
    with monkeypatch.context() as broken:
        broken.setattr(Detector, "push", lambda *_: 1 / 0)
        listener.start(model)
        listener.hear(hum(1), wait=True)
        wait_until(lambda: "fault" in listener.values("state"))
    assert listener.failing
    listener.hear(hum(1), wait=True)
    wait_until(lambda: "low" in listener.values("level"))
    assert not listener.failing


def test_the_site_is_followed_as_its_file_changes(listener, model, tmp_path):
    listener.start(model)
    path = site_path(tmp_path, "a")
    path.parent.mkdir()
    path.write_text("{")
    assert "damaged" in wait_until(lambda: listener.site_problem)
    write_fitting(path, Fitting(model=model.fingerprint, shift=20))
    wait_until(lambda: not listener.site_problem)
    listener.hear(shriek(4), wait=True)
    assert wait_until(lambda: listener.values("level")) == ["low"] * 4
