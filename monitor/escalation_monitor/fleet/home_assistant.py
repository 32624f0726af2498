"""The retained MQTT messages by which Home Assistant discovers a room."""

import hashlib
import json
from typing import Any

from escalation_monitor.fleet.wire import Topics
from escalation_monitor.messages import SENSITIVITIES, WORKING

DISCOVERY_PREFIX = "homeassistant"
SILENT_S = 10
PAUSE_S = 3_600
# A test has its own type, so that it sets off no automation that is meant for a row.
EVENT = """\
{% set alert = value_json %}
{% if not (alert.get('test') and alert.event == 'end') %}
{{ {'event_type': 'test' if alert.get('test') else alert.event, 'level': alert.level,
    'id': alert.id, 'time': alert.time} | tojson }}
{% endif %}"""

Entities = dict[tuple[str, str], dict[str, Any]]
"""Each entity's settings, by its component and name."""


def discovery(topics: Topics, source: str, *, commands: bool = True) -> dict[str, dict[str, Any]]:
    """Each entity's configuration, by topic. A device that takes no commands offers none."""
    # Its ids allow few characters, and two names must never give the same one.
    room = hashlib.sha256(source.encode()).hexdigest()[:12]
    identity = f"escalation-{topics.device}-{room}"
    entities = _sensors(topics, source) | (_controls(topics, source) if commands else {})
    return {
        f"{DISCOVERY_PREFIX}/{component}/{topics.device}/{room}-{name}/config": {
            "name": name.capitalize().replace("-", " "),
            "unique_id": f"{identity}-{name}",
            "availability_topic": topics.of("availability"),
            "device": {"identifiers": [identity], "name": source, "model": "Escalation Monitor"},
            **entity,
        }
        for (component, name), entity in entities.items()
    }


def _sensors(topics: Topics, source: str) -> Entities:
    def reading(value: str) -> dict[str, Any]:
        return _state(topics.of("reading", source), value) | {"expire_after": SILENT_S}

    status = topics.of("status", source)
    return {
        ("binary_sensor", "alert"): {
            "state_topic": topics.of("active", source),
            "device_class": "sound",
        },
        ("binary_sensor", "deaf"): {
            **_state(status, f"'OFF' if value_json.state in {list(WORKING)} else 'ON'"),
            "device_class": "problem",
        },
        ("sensor", "state"): _state(status, "value_json.state"),
        ("sensor", "level"): reading("value_json.level"),
        # Each change is a row in its database, so one is rounded and the other is opt-in.
        ("sensor", "sound-level"): {
            **reading("none if value_json.dbfs is none else value_json.dbfs | round | int"),
            "unit_of_measurement": "dBFS",
            "state_class": "measurement",
        },
        ("sensor", "score"): {
            **reading("value_json.score"),
            "state_class": "measurement",
            "enabled_by_default": False,
        },
        ("event", "event"): {
            "state_topic": topics.of("alert", source),
            "value_template": EVENT,
            "event_types": ["start", "update", "end", "test"],
        },
    }


def _controls(topics: Topics, source: str) -> Entities:
    def command(kind: str, **fields: object) -> str:
        return json.dumps({"type": kind, "source": source, **fields})

    status, to_device = topics.of("status", source), {"command_topic": topics.of("command")}
    # This one is a template, in which a brace in the room's name could start code.
    name = json.dumps(source).replace("{", r"\u007b")
    sensitivity = '{"type": "sensitivity", "sensitivity": {{ value | int }}, "source": '
    return {
        ("switch", "pause"): {
            **to_device,
            **_state(status, "'ON' if value_json.state == 'paused' else 'OFF'"),
            "payload_on": command("pause", seconds=PAUSE_S),
            "payload_off": command("resume"),
            "state_on": "ON",
            "state_off": "OFF",
        },
        ("number", "sensitivity"): {
            **to_device,
            **_state(status, "value_json.sensitivity"),
            "command_template": sensitivity + name + "}",
            "min": min(SENSITIVITIES),
            "max": max(SENSITIVITIES),
            "entity_category": "config",
        },
        ("button", "acknowledge"): {
            **to_device,
            "payload_press": command("acknowledge", by="Home Assistant"),
        },
    }


def _state(topic: str, value: str) -> dict[str, Any]:
    return {"state_topic": topic, "value_template": f"{{{{ {value} }}}}"}
