"""Home Assistant's core with only MQTT and automations, so that it contacts nothing but the broker.

Run it with Home Assistant's Python, a folder, the broker's port and an automation in YAML. A line
of input is a service call as JSON, or null. The answer is a line that holds all the states.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components import persistent_notification
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import parse_yaml


async def main(folder, port, automation):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    # MQTT asks for these only to take uploaded certificates, and they would look for the network.
    hass.config.components.update({"http", "file_upload"})
    config = {"automation": [parse_yaml(automation)]}
    Path(folder, "configuration.yaml").write_text(json.dumps(config))
    for name in ("homeassistant", "persistent_notification", "automation"):
        assert await async_setup_component(hass, name, config), name
    await hass.async_start()
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    broker = {"broker": "127.0.0.1", "port": int(port)}
    broker["other_settings"] = {"set_client_cert": False, "set_ca_cert": "off"}
    await hass.config_entries.flow.async_configure(flow["flow_id"], broker)

    notifications = []
    persistent_notification.async_register_callback(
        hass, lambda _, added: notifications.extend(each["message"] for each in added.values())
    )
    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line):
            await hass.services.async_call(*call, blocking=True)
        states = {each.entity_id: each.state for each in hass.states.async_all()}
        print(json.dumps(states | {"notifications": notifications}), flush=True)
    await hass.async_stop()


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(*sys.argv[1:]))
