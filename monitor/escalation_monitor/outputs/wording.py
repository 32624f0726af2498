"""An alert or a notice in words, for a person who may read it much later."""

from typing import NamedTuple

from escalation_monitor.common import clock
from escalation_monitor.messages import Alert, News
from escalation_monitor.outputs.links import Links
from escalation_monitor.outputs.queue import is_call

TITLES = {
    "reminder": "high alert, not answered",
    "escalation": "high alert, not answered",
    "acknowledged": "alert taken",
    "deaf": "needs attention",
    "recovered": "trouble over",
}


class Words(NamedTuple):
    title: str
    text: str
    urgent: bool
    key: str
    """Of the link that answers the alert. Empty if there is nothing to answer, or no address."""


class Wording:
    def __init__(self, links: Links, *, hub: bool) -> None:
        self.links, self._hub = links, hub

    def of(self, message: News, contact: str) -> Words:
        room = self._room(message.source or "")
        if isinstance(message, Alert):
            title, text = f"{message.level} alert", _sentence(message, room)
        else:
            title = TITLES.get(message.event, message.event)
            # The backticks around a command are for a terminal. Those of a room's name stay.
            parts = message.text.split(message.source) if message.source else [message.text]
            text = room.join(part.replace("`", "") for part in parts)
            if message.rooms and not room:  # A hub has lost a whole device.
                room = message.rooms[0].partition("/")[0]
        title += " (TEST)" if getattr(message, "test", False) else ""
        urgent = is_call(message) and getattr(message, "level", "high") == "high"
        linked = is_call(message) and self.links.public_url
        key = self.links.key(message.id, contact) if linked and message.id else ""
        return Words(f"{room or 'Escalation Monitor'}: {title}", text, urgent, key)

    def _room(self, source: str) -> str:
        """A phone cuts a long title short, so the room comes before its device."""
        device, _, room = source.partition("/")
        return f"{room} ({device})" if self._hub and room else source


def _sentence(alert: Alert, room: str) -> str:
    where = f"in {room} at {clock.local(alert.time)}"
    if alert.test:
        return f"TEST: this is a test alert {where}. There is nothing to do."
    verb = {"start": "started", "update": "rose to high", "end": "ended"}[alert.event]
    level = "An" if alert.event == "update" else f"A {alert.level}"
    return f"{level} alert {verb} {where}."
