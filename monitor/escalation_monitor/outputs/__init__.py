"""The ways in which alerts reach people and other systems.

A new output is a module with a class like ``courier.Output``, a table in the settings, and a
line in ``_contacts``. Each is imported only when it is configured, to keep a device small.
"""

import asyncio
from collections import Counter

from escalation_monitor.config.settings import Config
from escalation_monitor.errors import ConfigError
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Rooms
from escalation_monitor.outputs.courier import Courier, Output

CLOSE_S = 0.7


def verify(config: Config) -> None:
    names = Counter([*(each.name for each in _contacts(config)), *["mqtt"] * bool(config.mqtt)])
    for name, count in names.items():
        if count > 1:
            raise ConfigError(f"{count} outputs are called {name!r}; give each its own name")
    if config.mqtt:
        from escalation_monitor.fleet import broker

        broker.verify(config.mqtt)


def _contacts(config: Config) -> list[Output]:
    contacts: list[Output] = []
    if config.webhook:
        from escalation_monitor.outputs.webhook import Webhook

        contacts += [Webhook(each, n) for n, each in enumerate(config.webhook, 1)]
    if config.apprise:
        from escalation_monitor.outputs.apprise import Apprise

        contacts += [Apprise(each, n) for n, each in enumerate(config.apprise, 1)]
    return contacts


class Outputs:
    def __init__(self, config: Config, board: Board, rooms: Rooms) -> None:
        outputs = _contacts(config)
        self._mqtt = None
        # To a hub the broker is where rooms come from.
        if config.mqtt and rooms.mode == "device":
            from escalation_monitor.fleet.publisher import Mqtt

            self._mqtt = Mqtt(config.mqtt, board, rooms)
            outputs.append(self._mqtt)
        self._couriers = [Courier(output, board) for output in outputs]

    async def close(self) -> None:
        """Give the last messages a moment. What is left waits in the history for the next start."""
        await asyncio.gather(*(courier.close(CLOSE_S) for courier in self._couriers))
        if self._mqtt is not None:
            await self._mqtt.close()
