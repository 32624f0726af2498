import time

import msgspec
import numpy as np
import pytest

from escalation_monitor.detection.detector import Detector
from escalation_monitor.detection.site import Evidence, Fitting, Lesson, Site
from escalation_monitor.errors import ModelError
from escalation_monitor.fitting.store import load_site, site_path, write_fitting
from support.voices import shriek, warble

KETTLE = warble(6, 2050)


def alerts(model, audio, site=None):
    with Detector(model, source="room", site=site) as detector:
        messages = detector.push(audio)
        return [
            m for m in messages if m.type == "alert" and m.event == "start"
        ], detector.evidence()


def taught(model, *, real=False, days_ago=0):
    places = msgspec.msgpack.decode(alerts(model, KETTLE)[1], type=Evidence).places
    lesson = Lesson("1", real, time.time() - days_ago * 86_400, 1, places)
    return Fitting(model=model.fingerprint, lessons=[lesson])


def test_a_false_alarm_stops_and_other_alerts_go_on(tone):
    site = Site(taught(tone), tone)
    assert alerts(tone, KETTLE)[0]
    assert not alerts(tone, KETTLE, site)[0]
    assert alerts(tone, shriek(6), site)[0]


def test_a_real_mark_raises_the_score_nearby(tone):
    site = Site(taught(tone, real=True), tone)
    assert site.adjust(np.array([[-3.0, -3.0]]), site.points[:1]).tolist() == [[3, 3]]


def test_a_shift_moves_the_threshold(tone):
    assert not alerts(tone, KETTLE, Site(Fitting(model="", shift=10.5), tone))[0]


def test_expired_points_leave_the_disk(tone, tmp_path):
    write_fitting(site_path(tmp_path, "room"), taught(tone, days_ago=31))
    assert load_site(tmp_path, "room", tone) is None
    assert b"places" not in site_path(tmp_path, "room").read_bytes()


def test_a_fitting_is_for_one_model(tone, tmp_path):
    write_fitting(site_path(tmp_path, "room"), Fitting(model="another", shift=3))
    assert load_site(tmp_path, "room", tone) is None


def test_a_name_is_never_a_path(tmp_path):
    assert site_path(tmp_path, "../../x").parent == tmp_path / "sites"


@pytest.mark.parametrize(("text", "cause"), [("{", "damaged"), ('{"format": 2}', "later release")])
def test_an_unreadable_fitting_says_why(tone, tmp_path, text, cause):
    (tmp_path / "sites").mkdir()
    site_path(tmp_path, "room").write_text(text)
    with pytest.raises(ModelError, match=cause):
        load_site(tmp_path, "room", tone)
