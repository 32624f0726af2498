import json

import pytest

from escalation_monitor.fleet.home_assistant import discovery
from escalation_monitor.fleet.wire import Topics
from support.broker import Broker
from support.news import row
from support.programs import wait_until
from support.voices import hum

ROOM = 'device = "ward"\n[[source]]\nname = "a/+#"\ninput = "-"\n'


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


def test_a_room_is_published_and_the_will_tells_of_a_crash(monitor, broker):
    heard = broker.subscribe()
    daemon = monitor(ROOM + broker.toml)
    wait_until(lambda: heard.on("/active"))
    daemon.feed(row())
    wait_until(lambda: "end" in [each["event"] for each in heard.on("ward/a%2F%2B%23/alert")])
    daemon.kill()
    wait_until(lambda: heard.on("escalation/ward/availability") == ["online", "offline"])
    assert heard.on("/reading")[0]["level"] == "low"
    assert (heard.on("/active")[1], heard.on("/active")[-1]) == ("ON", "OFF")


def test_the_will_of_an_earlier_connection_does_not_stand(monitor, broker):
    heard, topic = broker.subscribe("escalation/ward/availability"), "escalation/ward/availability"
    monitor(ROOM + broker.toml)
    wait_until(lambda: heard.messages)
    heard.client.publish(topic, "offline", qos=1, retain=True)
    wait_until(lambda: heard.on(topic) == ["online", "offline", "online"])
    late = broker.subscribe(topic)
    assert wait_until(lambda: late.on(topic)) == ["online"]


def test_discovery_is_retained_and_withdrawn_with_its_room(monitor, broker):
    heard = broker.subscribe("homeassistant/#")
    daemon = monitor(ROOM + broker.toml + "home_assistant = true")
    count = len(discovery(Topics("escalation", "ward"), "b", commands=True))
    wait_until(lambda: len(heard.messages) == count)
    daemon.stop()
    daemon.config.write_text(daemon.config.read_text().replace("a/+#", "b"))
    daemon.start()
    wait_until(lambda: len(heard.messages) == 3 * count)
    late = broker.subscribe("homeassistant/#")
    wait_until(lambda: len(late.messages) == count)
    assert {each["device"]["name"] for each in late.on("/config")} == {"b"}


def test_a_broker_that_is_down_at_boot_stops_nothing_and_gets_the_alert_later(monitor, broker):
    broker.stop()
    daemon = monitor(ROOM + broker.toml)
    client = daemon.client()
    daemon.feed(row())
    client.expect("alert", event="end")
    client.expect("heartbeat", problems=lambda problems: "refused" in str(problems))
    broker.start()
    client.expect("incident", deliveries={"mqtt": {"state": "delivered", "detail": ""}})


@pytest.mark.parametrize(("setting", "state"), [("true", "paused"), ("false", "listening")])
def test_commands_from_the_broker_can_be_switched_off(monitor, broker, setting, state):
    heard = broker.subscribe()
    daemon = monitor(ROOM + broker.toml + f"commands = {setting}")
    wait_until(lambda: heard.on("/status"))
    pause = {"type": "pause", "source": "a/+#", "seconds": 99}
    for command in ["junk", pause, {"type": "sync", "since": None, "edits": []}]:
        heard.client.publish("escalation/ward/command", json.dumps(command))
    wait_until(lambda: heard.on("/synced"))
    daemon.feed(hum(1))
    daemon.client().expect("status", state=state)
