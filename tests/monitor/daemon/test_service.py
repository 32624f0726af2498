"""Faults of the whole process. Those of sources, the history and outputs are beside them."""

import csv
import io
import resource
import signal
import socket
import time

import numpy as np
import pytest

from escalation_monitor.common import clock
from support.news import row, write_wav
from support.programs import free_port, is_listening, wait_until
from support.voices import hum, shriek
from support.webhook import Receiver

JUMPING_CLOCK = """
import os, time
from escalation_monitor.daemon import service
service.CLOCK_JUMP_SHOWN_S = 2
true_time = time.time
time.time = lambda: true_time() + {seconds} * os.path.exists("{flag}")
"""
HANGING_SCORER = """
import os, time
from escalation_monitor.detection.detector import Detector
push = Detector.push
def hang(*arguments):
    while os.path.exists("{flag}"):
        time.sleep(0.05)
    return push(*arguments)
Detector.push = hang
"""


def table(daemon, name="alerts"):
    text = daemon.get(f"history.csv?table={name}").read().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def in_trouble(part):
    return lambda problems: any(part in each["part"] for each in problems)


@pytest.fixture
def systemd():
    """A real notification socket: its variable, and a function that takes what has come."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel:
        channel.bind("")

        def drain():
            try:
                return channel.recv(4096).decode().split("\n") + drain()
            except BlockingIOError:
                return []

        yield {"NOTIFY_SOCKET": "@" + channel.getsockname()[1:].decode()}, drain


def test_sigterm_ends_the_open_alert_and_tells_clients_outputs_and_systemd(monitor, systemd):
    env, notifications = systemd
    with Receiver() as receiver:
        daemon = monitor(f'[[webhook]]\nurl = "{receiver.url}"', env=env)
        client = daemon.client()
        daemon.feed(shriek(4))
        client.expect("alert", event="start")
        wait_until(lambda: receiver.messages)
        assert daemon.stop() == 0
    assert client.expect("alert", event="end")["reason"] == "stopped"
    client.expect("status", state="stopped")
    assert {"READY=1", "STOPPING=1"} <= set(notifications())


def test_after_sigkill_the_end_is_sent_with_the_true_peak_and_length(monitor):
    with Receiver() as receiver:
        daemon = monitor(f'[[webhook]]\nurl = "{receiver.url}"')
        client = daemon.client()
        while not client.seen("alert"):
            daemon.feed(shriek(1))
            client.expect("reading")
            client.command("trend", seconds=1)
        (start,) = client.seen("alert")
        client.expect("heartbeat")
        client.expect("heartbeat")
        daemon.feed(shriek(3))
        peak = max(client.expect("reading")["score"] for _ in range(3))
        client.command("review", since=0, until=1)  # Waits for the disk.
        daemon.kill()
        end = daemon.start().client(since=start["seq"]).expect("alert", event="end")
        wait_until(lambda: "end" in [each["event"] for each in receiver.messages])
    assert (end["id"], end["reason"], end["score"]) == (start["id"], "stopped", peak)
    assert peak > start["score"]
    assert float(table(daemon)[0]["duration_s"]) >= 0.9
    assert "stopped" in [gap["state"] for gap in table(daemon, "gaps")]


def test_starved_of_cpu_it_drops_audio_says_so_and_keeps_the_alert_whole(monitor, tmp_path):
    daemon = monitor(
        "",
        "--source",
        write_wav(tmp_path / "a.wav", np.concatenate([hum(1), shriek(200)])),
    )
    client = daemon.client()
    client.expect("alert", event="start")
    daemon.process.send_signal(signal.SIGSTOP)
    time.sleep(8)
    daemon.process.send_signal(signal.SIGCONT)
    client.expect("heartbeat", problems=in_trouble("audio"))
    assert daemon.health()["status"] == "degraded"
    assert daemon.health()["sources"]["a"]["dropped_s"] > 3
    client.expect("reading", level="high")
    assert not client.seen("alert", event="end")
    gaps = [each for each in table(daemon, "gaps") if each["state"] == "overloaded"]
    assert sum(clock.unix(each["ended"]) - clock.unix(each["started"]) for each in gaps) >= 8


def test_stuck_scoring_is_shown_and_starves_the_watchdog(monitor, systemd, tmp_path):
    env, notifications = systemd
    daemon = monitor(env=env, prelude=HANGING_SCORER.format(flag=tmp_path / "hang"))
    client = daemon.client()
    wait_until(lambda: "WATCHDOG=1" in notifications())  # Waiting for a source is no failure.
    (tmp_path / "hang").touch()
    daemon.feed(hum(0.5))
    client.expect("status", state="fault")
    notifications()
    client.expect("heartbeat")
    client.expect("heartbeat")
    assert "WATCHDOG=1" not in notifications()
    (tmp_path / "hang").unlink()
    daemon.feed(hum(2))
    client.expect("status", state="listening")
    wait_until(lambda: "WATCHDOG=1" in notifications())


def test_with_a_full_disk_alerts_go_out_and_are_stored_later(monitor):
    daemon = monitor()
    client = daemon.client()
    daemon.feed(hum(1))
    client.expect("reading")
    # Every write to a file now fails, even for root.
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, -1))
    daemon.feed(row())
    end = client.expect("alert", event="end")
    client.expect("heartbeat", problems=in_trouble("history"))
    assert daemon.get("healthz").status == 503
    assert daemon.client(since=0).expect("alert", event="end")["id"] == end["id"]
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
    client.expect("heartbeat", problems=[])
    daemon.kill()
    assert [(each["id"], each["reason"]) for each in table(daemon.start())] == [(end["id"], "calm")]


def test_a_database_damaged_while_running_is_shown_and_mended(monitor):
    daemon = monitor()
    client = daemon.client()
    daemon.feed(row())
    end = client.expect("alert", event="end")
    client.expect("heartbeat")
    (daemon.state / "history/main.sqlite3").write_bytes(b"junk" * 4096)
    client.expect("heartbeat", problems=in_trouble("history"))
    assert daemon.get("healthz").status == 503
    assert [each["id"] for each in table(daemon)] == [end["id"]]


@pytest.mark.parametrize("years", [10, -10])
def test_a_clock_jump_is_shown_and_changes_nothing(monitor, tmp_path, years):
    daemon = monitor(prelude=JUMPING_CLOCK.format(seconds=years * 3e7, flag=tmp_path / "jump"))
    client = daemon.client()
    daemon.feed(row())
    first = client.expect("alert", event="end")
    client.command("pause", source="stdin", seconds=1)
    (tmp_path / "jump").touch()
    client.expect("heartbeat", problems=in_trouble("clock"))
    client.expect("heartbeat", problems=[])
    daemon.feed(row())
    assert client.expect("alert", event="end")["seq"] > first["seq"]
    daemon.stop()
    assert len(table(daemon.start())) == 2


def test_a_restart_with_the_clock_behind_keeps_the_pause_and_says_why(monitor, tmp_path):
    daemon = monitor(prelude=JUMPING_CLOCK.format(seconds=-3e7, flag=tmp_path / "jump"))
    daemon.client().command("pause", source="stdin", seconds=600)
    daemon.kill()
    (tmp_path / "jump").touch()
    status = daemon.start().client().expect("status")
    assert (status["state"], "clock was behind" in status["reason"]) == ("paused", True)


def test_a_taken_port_is_a_one_line_error(monitor):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        daemon = monitor("", "--port", str(squatter.getsockname()[1]), wait=False)
        assert daemon.wait() == 1
    (line,) = daemon.log.splitlines()
    assert "Address already in use" in line


def test_with_an_output_a_taken_port_stops_no_alert_and_is_retried(monitor):
    port = free_port()
    with Receiver() as receiver, socket.create_server(("127.0.0.1", port)):
        daemon = monitor(f'[[webhook]]\nurl = "{receiver.url}"', "--port", str(port), wait=False)
        daemon.feed(shriek(3))
        wait_until(lambda: receiver.messages and "already in use" in daemon.log)
    wait_until(lambda: is_listening(port))


def test_two_monitors_cannot_share_a_state_directory(monitor):
    second = monitor("", "--state-dir", monitor().state, name="second", wait=False)
    assert second.wait() == 1
    assert "another monitor is using it" in second.log
