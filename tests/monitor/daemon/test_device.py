from escalation_monitor.history.reading import marked_alerts
from support.news import row, sheet
from support.programs import wait_until
from support.voices import hiss, hum, shriek
from support.webhook import Receiver


def test_a_pause_ends_the_alert_scores_nothing_and_resumes_by_itself(monitor):
    daemon = monitor()
    client = daemon.client()
    daemon.feed(shriek(3))
    client.expect("alert", event="start")
    assert client.command("pause", source="stdin", seconds=2)["ok"]
    assert client.seen("alert", event="end", reason="paused")
    assert client.seen("status", state="paused", paused_until=bool)
    client.messages.clear()
    daemon.feed(hum(3))
    client.expect("status", paused_until=None)
    assert not client.seen("reading")
    daemon.feed(hum(1))
    client.expect("reading", level="low")


def test_choices_and_the_device_id_outlast_a_restart_and_alert_ids_do_not_repeat(monitor):
    daemon, runs = monitor(), []
    for _ in range(2):
        client = daemon.client()
        runs.append([client.expect("hello")["name"], client.expect("status")])
        client.command("resume", source="stdin")
        daemon.feed(row())
        runs[-1].append(client.expect("alert", event="end")["id"])
        client.command("sensitivity", source="stdin", sensitivity=5)
        client.command("pause", source="stdin", seconds=600)
        daemon.kill()
        daemon.start()
    (name, _, first_id), (same_name, status, second_id) = runs
    assert (name, status["sensitivity"], status["state"]) == (same_name, 5, "paused")
    assert first_id != second_id


def test_a_marked_alert_has_its_evidence_which_no_client_sees(monitor):
    daemon = monitor()
    client = daemon.client()
    daemon.feed(row())
    alert_id = client.expect("alert", event="end")["id"]
    client.command("mark", id=alert_id, mark="false")
    (marked,) = marked_alerts(daemon.state)
    assert (marked.source, marked.id, marked.mark) == ("stdin", alert_id, "false")
    assert marked.evidence
    assert "evidence" not in str(client.messages)


def test_the_status_has_the_rooms_own_threshold(monitor, tone):
    client = monitor().client()
    client.expect("status", threshold=tone.description.fusion.thresholds[2])
    client.command("sensitivity", source="stdin", sensitivity=1)
    assert client.seen("status")[-1]["threshold"] == tone.description.fusion.thresholds[0]


AT_TEN = """
import os, time
start, true_time = time.time(), time.time
time.time = lambda: 1_799_920_800 + true_time() - start + 3_600 * os.path.exists("{flag}")
"""


def test_quiet_hours_record_and_tell_nobody_until_a_row_outlasts_them(monitor, tmp_path):
    with Receiver() as receiver:
        daemon = monitor(
            '[[source]]\ninput = "-"\nquiet_hours = ["10:00-11:00"]\n'
            f'[[webhook]]\nurl = "{receiver.url}"',
            env={"TZ": "UTC"},
            prelude=AT_TEN.format(flag=tmp_path / "later"),
        )
        client = daemon.client()
        assert client.expect("status", quiet=True)["quiet_until"].endswith("T11:00:00.000Z")
        daemon.feed(row())
        client.expect("incident", quiet=True, ended=bool)
        daemon.feed(shriek(4))
        second = client.expect("incident", quiet=True, ended=None, level="high")
        assert not client.seen("alert")
        (tmp_path / "later").touch()
        daemon.feed(shriek(2))
        client.expect("incident", id=second["id"], quiet=False, alerted=bool)
        (told,) = wait_until(lambda: receiver.messages)
    assert (told["id"], told["event"], told["level"]) == (second["id"], "start", "high")
    assert [each["quiet"] for each in sheet(daemon.state)] == ["True", "False"]


def test_pausing_a_deaf_room_does_not_say_that_it_is_back(monitor):
    client = monitor("[alerts]\ndeaf_after_s = 1").client(since=0)
    client.expect("notice", event="deaf")
    client.command("pause", source="stdin", seconds=60)
    client.expect("heartbeat")
    client.expect("heartbeat")
    assert len(client.seen("notice")) == 1


def test_a_microphone_that_only_hisses_is_told_as_deaf_and_is_back_with_sound(monitor):
    short = "silence.LIMIT_S = (1, 5); silence.DAYTIME = range(24)"
    daemon = monitor(prelude=f"from escalation_monitor.daemon import silence; {short}")
    client = daemon.client()
    daemon.feed(hiss(8, loudness=10 ** (-74 / 20)))
    client.expect("status", state="no-signal", reason=lambda text: "steady noise" in text)
    assert client.expect("reading")["level"] is None
    daemon.feed(shriek(3))
    client.expect("status", state="listening")
    client.expect("alert", event="start")
