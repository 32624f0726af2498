"""Discovery and control against a real Home Assistant. docs/outputs.md says how to run it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.broker import Broker
from support.news import row
from support.programs import wait_until
from support.voices import hum, shriek

TESTS = Path(__file__).parents[2]
EXAMPLE = re.search(r"```yaml\n(.*?)```", (TESTS.parent / "docs/outputs.md").read_text(), re.S)[1]
ODD_NAME = '{{ Bay }} "1/2"'


class HomeAssistant:
    def __init__(self, process):
        self.process = process

    def ask(self, call=None):
        print(json.dumps(call), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def call(self, entity, service, **data):
        self.ask([entity.partition(".")[0], service, {"entity_id": entity, **data}])

    def shows(self, entity, state):
        wait_until(lambda: self.ask().get(entity) == state)


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


@pytest.fixture
def hass(tmp_path, broker):
    command = [os.environ["HASS_PYTHON"], "-I", TESTS / "support/home_assistant.py"]
    command += [tmp_path, str(broker.port), EXAMPLE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stderr=log, **pipes) as process,
    ):
        yield HomeAssistant(process)
    print(complaints := (tmp_path / "log").read_text())
    assert not re.search(
        r"(ERROR|WARNING):homeassistant\.(components|helpers\.template)", complaints
    )


def test_discovery_and_control(monitor, broker, hass):
    rooms = "".join(f"[[source]]\nname = '{name}'\ninput = '-'\n" for name in ("Lounge", ODD_NAME))
    daemon = monitor(f"{rooms}{broker.toml}home_assistant = true")
    client = daemon.client()
    hass.shows("binary_sensor.lounge_alert", "off")
    hass.shows("number.bay_1_2_sensitivity", "3")
    hass.call("number.bay_1_2_sensitivity", "set_value", value=5)
    client.expect("status", source=ODD_NAME, sensitivity=5)
    hass.shows("number.bay_1_2_sensitivity", "5")

    client.command("test", source="Lounge")
    wait_until(lambda: hass.ask()["event.lounge_event"] != "unknown")
    assert hass.ask()["notifications"] == []

    daemon.feed(hum(3))
    hass.shows("sensor.lounge_level", "low")
    assert -60 < int(hass.ask()["sensor.lounge_sound_level"]) < 0
    daemon.feed(shriek(5))
    hass.shows("binary_sensor.lounge_alert", "on")
    hass.shows("notifications", ["A row in the lounge"])
    hass.call("button.lounge_acknowledge", "press")
    client.expect("incident", source="Lounge", test=False, acknowledged_by="Home Assistant")

    hass.call("switch.lounge_pause", "turn_on")
    hass.shows("switch.lounge_pause", "on")
    hass.shows("binary_sensor.lounge_alert", "off")
    hass.call("switch.lounge_pause", "turn_off")
    hass.shows("switch.lounge_pause", "off")
    daemon.feed(row())
    hass.shows("notifications", ["A row in the lounge"] * 2)

    daemon.kill()
    hass.shows("binary_sensor.lounge_alert", "unavailable")
    daemon.start()
    hass.shows("binary_sensor.lounge_alert", "off")
    assert len(hass.ask()["notifications"]) == 2
