import json
import signal

import pytest

from escalation_monitor import sources
from escalation_monitor.config.settings import SourceSettings
from escalation_monitor.errors import AudioError, ConfigError
from support.camera import Camera
from support.voices import hum, shriek


def test_a_stalled_stream_is_reported_and_reopened_while_other_sources_go_on(monitor):
    with Camera() as camera:
        camera.play(shriek(4), loop=True)
        daemon = monitor(
            f'[[source]]\nname = "door"\ninput = "{camera.url}"\n[[source]]\ninput = "-"'
        )
        client = daemon.client()
        client.expect("alert", source="door", event="start")
        camera.server.send_signal(signal.SIGSTOP)
        assert client.expect("alert", event="end")["reason"] == "unavailable"
        daemon.feed(hum(1))
        client.expect("reading", source="stdin", level="low")
        camera.stop()
        camera.start()
        camera.play(hum(4), loop=True)
        client.expect("reading", source="door", level="low")
    assert camera.password not in daemon.log + json.dumps(client.messages)


def test_a_wrong_password_is_named_as_the_cause_and_not_repeated():
    with Camera() as camera:
        camera.play(hum(4), loop=True)
        room = SourceSettings(input=camera.url.replace(camera.password, "wr0ng"))
        with pytest.raises(AudioError, match="401") as caught:
            next(sources.open_source(room))
    assert "wr0ng" not in str(caught.value)


@pytest.mark.parametrize("address", ["ftp://cam/", "rtsp://", "rtsp://user:pass/word@cam/"])
def test_an_address_that_cannot_work_is_refused_at_start(address):
    with pytest.raises(ConfigError, match="must look like rtsp://"):
        sources.verify([SourceSettings(input=address)])
