import json
import shutil
import signal

import pytest
from msgspec import to_builtins

from escalation_monitor.history import backup
from support.broker import Broker
from support.daemon import Daemon
from support.news import alert, reading, row, sheet, status
from support.programs import wait_until
from support.voices import hum, shriek
from support.webhook import Receiver

IMPATIENT = "from escalation_monitor.fleet import hub; hub.SILENT_S = 4.5; hub.ANSWER_S = 3"
LONG_AGO = "1980-01-01T00:00:00.000Z"


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def hub(tmp_path, broker, receiver):
    config = f'{broker.toml}[[webhook]]\nurl = "{receiver.url}"\n[alerts]\ndeaf_after_s = 3'
    with Daemon(tmp_path / "hub", config, command="hub", prelude=IMPATIENT) as hub:
        hub.desk = hub.client()
        hub.desk.expect("heartbeat", problems=[])
        yield hub


@pytest.fixture
def device(monitor, broker, hub):
    device = monitor(f'device = "ward"\n{broker.toml}')
    hub.desk.expect("status", source="ward/stdin")
    return device


@pytest.fixture
def pretend(broker, hub):
    """Publishes as a device whose clock is decades behind, and whose release is 0.1."""
    publisher = broker.subscribe("nothing").client

    def publish(message, topic, device="old"):
        payload = json.dumps({"time": LONG_AGO} | to_builtins(message))
        publisher.publish(f"escalation/{device}/{topic}", payload, qos=1).wait_for_publish()

    def beat(run="1", device="old", rooms=("lounge",), seq=0, going=()):
        fields = {
            "protocol": 1,
            "run": run,
            "seq": seq,
            "commands": True,
            "problems": [],
            "open": going,
        }
        statuses = [status("listening", room, time=LONG_AGO) for room in rooms]
        publish({"type": "heartbeat", "statuses": statuses, **fields}, "heartbeat", device)

    publish.beat = beat
    beat()
    return publish


def test_an_alert_reaches_the_outputs_once_and_changes_flow_both_ways(hub, device, receiver):
    local = device.client()
    device.feed(row())
    alert_id = hub.desk.expect("alert", source="ward/stdin", event="end")["id"]
    hub.desk.command("acknowledge", id=alert_id, by="desk")
    local.expect("incident", acknowledged_by="desk")
    local.command("mark", id=alert_id, mark="real")
    hub.desk.expect("incident", mark="real", acknowledged_by="desk")
    hub.desk.command("pause", source="ward/stdin", seconds=60)
    hub.desk.expect("status", state="paused")
    wait_until(lambda: "end" in [each["event"] for each in receiver.messages])
    told = [each["event"] for each in receiver.messages if each["type"] == "alert"]
    assert told == [each["event"] for each in local.seen("alert")]


def test_an_alert_raised_while_the_hub_is_down_is_fetched(hub, device):
    hub.stop()
    local = device.client()
    device.feed(row())
    alert_id = local.expect("alert", event="end")["id"]
    desk = hub.start().client(since=0)
    assert desk.expect("hello")["sources"] == ["ward/stdin"]
    desk.expect("alert", id=alert_id, event="end", reason="calm")


def test_a_lost_broker_is_shown_and_an_acknowledgement_waits_for_it(hub, device, broker):
    alert_id = device.client().command("test")["id"]
    hub.desk.expect("alert", id=alert_id, test=True)
    broker.process.terminate()
    hub.desk.expect("status", state="offline", reason=lambda text: "lost the broker" in text)
    broker.stop()
    assert hub.health()["problems"][0]["part"] == "broker"
    assert "offline" in hub.desk.command("resume", source="ward/stdin")["error"]
    hub.desk.command("acknowledge", id=alert_id, by="desk")
    hub.kill()
    hub.start()
    broker.start()
    device.client(since=0).expect("incident", acknowledged_by="desk")


def test_a_silent_device_is_announced_and_its_alert_is_unknown_until_it_returns(
    hub, device, receiver
):
    device.feed(shriek(3))
    hub.desk.expect("alert", event="start")
    device.process.send_signal(signal.SIGSTOP)
    assert "did not answer" in hub.desk.command("resume", source="ward/stdin")["error"]
    hub.desk.expect("incident", unknown=True, ended=None)
    wait_until(lambda: "deaf" in [each["event"] for each in receiver.messages])
    assert not hub.desk.seen("alert", event="end")
    device.kill()
    device.start()
    assert hub.desk.expect("alert", event="end")["reason"] == "stopped"


def test_a_row_goes_on_through_a_lost_broker_and_both_notes_are_kept(hub, device, broker, receiver):
    local = device.client()
    device.feed(shriek(3))
    alert_id = hub.desk.expect("alert", event="start")["id"]
    broker.stop()
    hub.desk.expect("incident", unknown=True)
    local.command("note", id=alert_id, note="on the device")
    for command, fields in [("acknowledge", {}), ("note", {"note": "on the hub"})]:
        hub.desk.command(command, id=alert_id, **fields)
    device.feed(shriek(2))
    broker.start()
    for client in (hub.desk, local):
        client.expect("incident", acknowledged=bool, notes=lambda notes: len(notes) == 2)
    device.feed(hum(8))
    end = wait_until(lambda: [each for each in receiver.messages if each["event"] == "end"])
    assert (len(end), end[0]["id"], end[0]["reason"] != "offline") == (1, alert_id, True)


def test_alerts_of_a_device_that_the_hub_has_never_met_are_fetched(monitor, broker, hub, receiver):
    hub.stop()
    device = monitor(f'device = "new"\n{broker.toml}')
    local = device.client()
    device.feed(row())
    alert_id = local.expect("alert", event="end")["id"]
    desk = hub.start().client(since=0)
    desk.expect("alert", id=alert_id, event="end")
    wait_until(lambda: "start" in [each["event"] for each in receiver.messages])
    ours, theirs = (each.command("trace", id=alert_id)["trace"] for each in (desk, local))
    assert [score for _, score in ours] == [score for _, score in theirs] != []


def test_who_did_what_and_an_erasure_reach_both_ends(hub, device):
    local, ids = device.client(), []
    for _ in range(3):
        device.feed(row())
        ids.append(hub.desk.expect("alert", event="end")["id"])
    assert hub.desk.command("sensitivity", source="ward/stdin", sensitivity=5, by="Ann")["ok"]
    assert hub.desk.command("erase", source="ward/stdin", id=ids[0], by="Bob")["ok"]
    local.expect("erased", id=ids[0])
    assert local.command("erase", source="stdin", id=ids[1], by="Cy")["ok"]
    hub.desk.expect("erased", id=ids[1])
    for client, daemon in [(hub.desk, hub), (local, device)]:
        actions = client.command("review", since=0, until=1e10)["review"]["actions"]
        assert [each["by"] for each in actions] == ["Cy", "Bob", "Ann"]
        assert [each["id"] for each in sheet(daemon.state)] == ids[2:]
    device.kill()
    hub.desk.expect("status", state="offline", model="tone", version=bool)
    assert "once it is back" in hub.desk.command("erase", source="ward/stdin")["warning"]
    device.start()
    wait_until(lambda: sheet(device.state) == sheet(hub.state) == [])


def test_a_restored_device_gets_back_its_edits_and_its_erasures(hub, device, tmp_path):
    ids = []
    for _ in range(2):
        device.feed(row())
        ids.append(hub.desk.expect("alert", event="end")["id"])
    local = device.client()
    local.command("review", since=0, until=1)  # Waits for the disk.
    backup.snapshot(device.state, tmp_path / "copy")
    local.command("erase", source="stdin", id=ids[0])
    local.command("note", id=ids[1], note="later")
    wait_until(lambda: [each["note"] for each in sheet(hub.state)] == ["later"])
    device.stop()
    shutil.rmtree(device.state / "history")
    backup.install_snapshot(tmp_path / "copy", device.state / "history")
    device.start()
    wait_until(lambda: [each["note"] for each in sheet(device.state)] == ["later"])


def test_without_commands_the_hub_says_what_stays_with_it(monitor, broker, hub):
    device = monitor(f'device = "ward"\n{broker.toml}commands = false')
    hub.desk.expect("status", source="ward/stdin", commands=False)
    device.feed(row())
    alert_id = hub.desk.expect("alert", event="end")["id"]
    assert "only on the hub" in hub.desk.command("acknowledge", id=alert_id)["warning"]
    assert hub.desk.seen("incident")[-1]["unshared"]
    assert "switched off" in hub.desk.command("pause", source="ward/stdin", seconds=9)["error"]
    device.stop()
    device.config.write_text(f'device = "ward"\n{broker.toml}')
    device.start()
    hub.desk.expect("incident", acknowledged=bool, unshared=False)


def test_a_renamed_room_is_no_problem(hub, device):
    device.stop()
    device.arguments.remove("--source")
    device.arguments.remove("-")
    device.config.write_text(device.config.read_text() + '[[source]]\nname = "new"\ninput = "-"')
    device.start()
    hub.desk.expect("status", source="ward/new")
    hub.desk.expect("heartbeat")
    assert hub.desk.seen("forgotten", source="ward/stdin")
    assert not hub.desk.seen("heartbeat", problems=lambda each: "valid" in str(each))


def test_only_the_device_says_whether_an_alert_is_open(hub, pretend, broker):
    pretend(alert(test=False), "lounge/alert")
    hub.desk.expect("incident")
    broker.subscribe("nothing").client.publish("escalation/old/availability", "offline")
    hub.desk.expect("status", state="offline")
    pretend.beat(going=["a-1"])
    hub.desk.expect("incident", unknown=False)
    for _ in range(2):  # As after a new card: it has no record of the alert.
        pretend.beat()
    assert hub.desk.expect("alert", event="end")["reason"] == "offline"
    pretend.beat(going=["a-1"])
    hub.desk.expect("incident", ended=None)


def test_a_dead_device_is_one_notice_for_all_its_rooms(hub, pretend, broker):
    pretend.beat(rooms="abc")
    hub.desk.expect("status", source="old/c")
    broker.subscribe("nothing").client.publish("escalation/old/availability", "offline")
    assert hub.desk.expect("notice")["rooms"] == ["old/a", "old/b", "old/c"]
    hub.desk.expect("heartbeat")
    assert len(hub.desk.seen("notice")) == 1


def test_a_device_with_many_rooms_is_shown_or_else_named(hub, pretend):
    pretend.beat(device="big", rooms=map(str, range(201)))
    hub.desk.expect("status", source="big/200")
    pretend.beat(device="huge", rooms=map(str, range(2001)))
    hub.desk.expect("heartbeat", problems=lambda each: "huge is ignored" in str(each))


def test_a_huge_reading_is_not_relayed(hub, pretend):
    pretend(to_builtins(reading(1.0)) | {"heads": {"x": "x" * 1_900_000}}, "lounge/reading")
    pretend(reading(2.0), "lounge/reading")
    assert hub.desk.expect("reading")["score"] == 2


def test_the_first_release_is_sent_only_what_it_knows_and_is_heard_out_first(hub, pretend, broker):
    sent = broker.subscribe("escalation/old/command")
    pretend(alert(test=False), "lounge/alert")
    pretend.beat(seq=7)
    wait_until(lambda: sent.messages)
    hub.desk.command("note", id="a-1", note="ours")
    theirs = hub.desk.seen("incident")[-1] | {"source": "lounge", "note": "theirs", "notes": []}
    assert not any(each["edits"] for each in sent.on("command"))
    synced = {"type": "synced", "since": 0, "seq": 7, "messages": [theirs], "applied": {}}
    pretend(synced, "synced")
    (edit,) = wait_until(lambda: sent.on("command")[-1]["edits"])
    assert (sorted(edit["note"].split()), edit["edits"]) == (["ours", "theirs"], 2)
    pretend.beat(seq=7)
    hub.desk.send("pause", source="old/lounge", seconds=9, by="Ann")
    wait_until(lambda: sent.on("command")[-1]["type"] == "pause")
    keys = {key for each in sent.on("command") for key in each}
    assert keys == {"type", "since", "edits", "source", "seconds"}


def test_only_an_offline_room_can_be_forgotten_and_it_stays_so(hub, device):
    assert "online" in hub.desk.command("forget", source="ward/stdin")["error"]
    device.kill()
    hub.desk.expect("status", state="offline")
    assert hub.desk.command("forget", source="ward/stdin")["ok"]
    hub.kill()
    assert hub.start().client().expect("hello")["sources"] == []


def test_a_wrong_clock_on_a_device_does_not_misdate_its_alert(hub, pretend):
    pretend(alert(test=False), "lounge/alert")
    assert hub.desk.expect("alert", source="old/lounge")["time"] > "2020"


def test_junk_and_another_devices_alerts_are_not_believed(hub, pretend):
    pretend.beat(device="other")
    pretend(alert(test=False), "lounge/alert")
    pretend(alert("end", test=False), "lounge/alert", device="other")
    for junk in [{"type": "reading"}, alert(test=False, time="2027-99-99T00:00:00.000Z"), {}]:
        pretend(junk, "lounge/reading")
    pretend(alert(id="last", test=False), "lounge/alert")
    hub.desk.expect("alert", id="last")
    assert not hub.desk.seen("alert", event="end")
    assert "not a valid message" in str(hub.health()["problems"])


def test_two_devices_with_one_id_are_reported(hub, pretend):
    pretend.beat("2")
    pretend.beat("1")
    hub.desk.expect("heartbeat", problems=lambda problems: "two devices" in str(problems))
