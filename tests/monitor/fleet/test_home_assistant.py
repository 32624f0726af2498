import json
import re

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jinja2 import Template

from escalation_monitor import messages
from escalation_monitor.fleet.home_assistant import discovery
from escalation_monitor.fleet.wire import Topics
from support.news import alert, reading, status

TOPICS = Topics("escalation", "ward")


def entities(source="lounge", **options):
    return {each["name"]: each for each in discovery(TOPICS, source, **options).values()}


def shown(name, message):
    template = Template(entities()[name]["value_template"])
    return template.render(value_json=msgspec.to_builtins(message)).strip()


@given(st.text(min_size=1))
def test_any_name_gives_topics_that_home_assistant_and_the_broker_accept(name):
    for topic, entity in discovery(TOPICS, name).items():
        assert re.fullmatch(r"homeassistant/\w+/ward/[\w-]+/config", topic, re.ASCII)
        if "state_topic" in entity:
            assert re.fullmatch(r"escalation/ward/[^/+#\0]+/\w+", entity["state_topic"])


def test_the_templates_read_our_messages():
    assert [shown("Deaf", status(each)) for each in ("listening", "fault")] == ["OFF", "ON"]
    assert [shown("Pause", status(each)) for each in ("listening", "paused")] == ["OFF", "ON"]
    values = [shown(name, reading(1.5)) for name in ("Level", "Score", "Sound level")]
    assert values == ["low", "1.5", "-30"]


@pytest.mark.parametrize(
    ("event", "test", "fired"),
    [
        ("start", False, "start"),
        ("end", False, "end"),
        ("start", True, "test"),
        ("end", True, None),
    ],
)
def test_a_test_alert_is_an_event_of_its_own(event, test, fired):
    payload = shown("Event", alert(event, test=test, time="2027-01-01T00:00:00.000Z"))
    assert json.loads(payload or "{}").get("event_type") == fired


@given(st.text(min_size=1, max_size=64))
@example('{{ 1 + 1 }} {% raw %} {# "\\')
def test_the_controls_send_commands_for_their_room_whatever_its_name(name):
    controls = entities(name)
    payloads = [controls["Pause"]["payload_on"], controls["Pause"]["payload_off"]]
    payloads += [Template(controls["Sensitivity"]["command_template"]).render(value=4.0)]
    payloads += [controls["Acknowledge"]["payload_press"]]
    assert list(map(messages.decode, payloads)) == [
        messages.Pause(source=name, seconds=3600),
        messages.Resume(source=name),
        messages.SetSensitivity(source=name, sensitivity=4),
        messages.Acknowledge(source=name, by="Home Assistant"),
    ]


def test_a_device_that_takes_no_commands_offers_none():
    assert not any("command_topic" in each for each in entities(commands=False).values())
