import os
import pty
import subprocess

import psutil

from support.news import write_wav
from support.programs import wait_until
from support.pulse import Microphone
from support.voices import hum

OPTIONAL = ["apprise", "av", "paho", "prometheus_client", "requests", "sounddevice"]


def test_with_no_microphone_it_stays_up_and_says_how_to_give_a_file(monitor):
    microphone = Microphone()
    daemon = monitor("", "--source", "mic", env=microphone.env)
    wait_until(lambda: "--source FILE" in daemon.log)
    assert daemon.url in daemon.log
    assert daemon.health()["sources"]["microphone"]["state"] == "unavailable"


def test_what_is_not_configured_is_neither_imported_nor_connected_to(monitor):
    daemon = monitor(prelude=f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL}))")
    client = daemon.client()
    daemon.feed(hum(1))
    client.expect("reading", level="low")
    connections = psutil.Process(daemon.process.pid).net_connections()
    assert {each.laddr.port for each in connections} == {daemon.port}


def test_on_a_terminal_it_shows_the_live_level(monitor, tmp_path):
    daemon = monitor("", "--source", write_wav(tmp_path / "talk.wav", hum(99)), wait=False)
    daemon.kill()
    screen, terminal = pty.openpty()
    daemon.process = subprocess.Popen(daemon.arguments, stdout=terminal)
    os.close(terminal)
    wait_until(lambda: b"talk: [" in os.read(screen, 4096))
    os.close(screen)


def test_a_bad_model_is_a_one_line_error(monitor):
    daemon = monitor("", "--model", "nothing", wait=False)
    assert daemon.wait() == 1
    (line,) = daemon.log.splitlines()
    assert "no model nothing" in line
