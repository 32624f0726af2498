import json
import signal

import pytest
from msgspec import to_builtins

from support.broker import Broker
from support.daemon import Daemon
from support.news import alert, row, status
from support.programs import wait_until
from support.voices import shriek
from support.webhook import Receiver

IMPATIENT = "from escalation_monitor.fleet import hub; hub.SILENT_S = hub.ORPHAN_S = 4.5"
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
    """Publishes as a device whose clock is decades behind."""
    publisher = broker.subscribe("nothing").client

    def publish(message, topic, device="old"):
        payload = json.dumps({"time": LONG_AGO} | to_builtins(message))
        publisher.publish(f"escalation/{device}/{topic}", payload, qos=1).wait_for_publish()

    def beat(run="1", device="old"):
        fields = {"protocol": 1, "run": run, "seq": 0, "commands": True, "problems": [], "open": []}
        statuses = [status("listening", time=LONG_AGO)]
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
    broker.stop()
    hub.desk.expect("status", state="offline")
    assert hub.health()["problems"][0]["part"] == "broker"
    assert "offline" in hub.desk.command("resume", source="ward/stdin")["error"]
    hub.desk.command("acknowledge", id=alert_id, by="desk")
    hub.kill()
    hub.start()
    broker.start()
    device.client(since=0).expect("incident", acknowledged_by="desk")


def test_a_dead_device_is_announced_its_alert_ends_and_its_return_is_told(hub, device, receiver):
    device.feed(shriek(3))
    hub.desk.expect("alert", event="start")
    device.process.send_signal(signal.SIGSTOP)
    hub.desk.expect("alert", event="end", reason="offline")
    wait_until(lambda: "deaf" in [each["event"] for each in receiver.messages])
    device.process.send_signal(signal.SIGCONT)
    device.feed(shriek(2))
    hub.desk.expect("notice", event="recovered", source="ward/stdin")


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
