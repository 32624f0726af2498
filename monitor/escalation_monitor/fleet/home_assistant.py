"""The retained MQTT messages by which Home Assistant discovers a room."""

import hashlib
from typing import Any

from escalation_monitor.fleet.wire import Topics
from escalation_monitor.messages import WORKING

DISCOVERY_PREFIX = "homeassistant"
SILENT_S = 10


def discovery(topics: Topics, source: str) -> dict[str, dict[str, Any]]:
    """Each entity's configuration, by topic."""
    # Its ids allow few characters, and two names must never give the same one.
    room = hashlib.sha256(source.encode()).hexdigest()[:12]

    def reading(key: str) -> dict[str, Any]:
        return {
            "state_topic": topics.of("reading", source),
            "value_template": f"{{{{ value_json.{key} }}}}",
            "expire_after": SILENT_S,
        }

    status = topics.of("status", source)
    entities = {
        ("binary_sensor", "alert"): {
            "state_topic": topics.of("active", source),
            "device_class": "sound",
        },
        ("binary_sensor", "deaf"): {
            "state_topic": status,
            "value_template": f"{{{{ 'OFF' if value_json.state in {list(WORKING)} else 'ON' }}}}",
            "device_class": "problem",
        },
        ("sensor", "state"): {"state_topic": status, "value_template": "{{ value_json.state }}"},
        ("sensor", "level"): reading("level"),
        # A new value each second would swell its database, so this one is opt-in.
        ("sensor", "score"): reading("score")
        | {"state_class": "measurement", "enabled_by_default": False},
    }
    identity = f"escalation-{topics.device}-{room}"
    return {
        f"{DISCOVERY_PREFIX}/{component}/{topics.device}/{room}-{name}/config": {
            "name": name.capitalize(),
            "unique_id": f"{identity}-{name}",
            "availability_topic": topics.of("availability"),
            "device": {"identifiers": [identity], "name": source, "model": "Escalation Monitor"},
            **entity,
        }
        for (component, name), entity in entities.items()
    }
