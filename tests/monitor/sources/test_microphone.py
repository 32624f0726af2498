import signal

import psutil
import pytest

from support.programs import wait_until
from support.pulse import Microphone
from support.voices import hum, shriek


@pytest.fixture
def microphone():
    with Microphone() as microphone:
        yield microphone


@pytest.fixture
def listen(monitor, microphone):
    return lambda: monitor("", "--source", microphone.name, env=microphone.env)


def test_absent_at_boot_then_plugged_in(listen, microphone):
    microphone.unplug()
    daemon = listen()
    client = daemon.client()
    assert "no microphone" in client.expect("status", state="unavailable")["reason"]
    assert daemon.get("healthz").status == 503
    microphone.plug()
    microphone.play(hum(60))
    client.expect("reading", level="low")
    wait_until(lambda: daemon.get("healthz").status == 200)


def test_zeros_are_no_signal_and_never_low(listen):
    daemon = listen()
    client = daemon.client()
    client.expect("status", state="no-signal")
    assert client.expect("reading")["level"] is None
    assert daemon.get("healthz").status == 503


@pytest.mark.parametrize("fault", ["vanishes", "hangs"])
def test_a_lost_microphone_ends_its_alert_and_is_heard_again(listen, microphone, fault):
    microphone.play(shriek(60))
    daemon = listen()
    client = daemon.client()
    client.expect("alert", event="start")
    microphone.unplug() if fault == "vanishes" else microphone.server.send_signal(signal.SIGSTOP)
    assert client.expect("alert", event="end")["reason"] == "unavailable"
    assert daemon.get("healthz").status == 503
    microphone.unplug()
    microphone.plug()
    microphone.play(hum(60))
    client.expect("reading", level="low")


def test_capture_does_not_outlive_a_killed_monitor(listen):
    daemon = listen()
    daemon.client().expect("reading")
    (child,) = psutil.Process(daemon.process.pid).children()
    daemon.kill()
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_two_channels_share_one_capture(monitor, microphone):
    microphone.play(hum(60))
    rooms = "".join(f'[[source]]\nname = "{n}"\nchannel = {n}\n' for n in (1, 2))
    daemon = monitor(rooms, env=microphone.env)
    client = daemon.client()
    for name in "12":
        client.expect("reading", source=name, level="low")
    assert len(psutil.Process(daemon.process.pid).children()) == 1


def test_the_loudspeakers_never_stand_in_for_a_desktops_microphone(monitor):
    with Microphone(desktop=True) as desktop:
        desktop.control("load-module", "module-null-sink", "sink_name=speakers")
        desktop.play(hum(60))
        client = monitor("", "--source", "mic", env=desktop.env).client()
        client.expect("reading", level="low")
        desktop.control("unload-module", "0")
        wait_until(lambda: "loudspeakers" in client.expect("status", state="unavailable")["reason"])
        desktop.control("load-module", "module-null-sink", "sink_name=new", "norewinds=1")
        desktop.control(
            "load-module", "module-remap-source", "master=new.monitor", "source_name=mic"
        )
        desktop.control("set-default-source", "mic")
        desktop.play(shriek(60), sink="new")
        client.expect("alert", event="start")


def test_a_desktop_that_starts_without_a_microphone_is_deaf(monitor):
    with Microphone(desktop=True) as desktop:
        desktop.control("load-module", "module-pipe-sink", "sink_name=speakers")
        desktop.control("unload-module", "0")
        client = monitor("", "--source", "mic", env=desktop.env).client()
        wait_until(lambda: "loudspeakers" in client.expect("status", state="unavailable")["reason"])
        assert not client.seen("reading")
