"""The topics and messages between devices and a hub. Neither trusts the other's to be sound."""

from typing import Annotated, Literal, NamedTuple
from urllib.parse import quote

import msgspec
from msgspec import Meta, Struct

from escalation_monitor import messages
from escalation_monitor.common import clock
from escalation_monitor.config.settings import Name
from escalation_monitor.messages import (
    Acknowledge,
    Alert,
    Command,
    CommandError,
    Count,
    Incident,
    Live,
    MarkValue,
    NoteText,
    Pause,
    Person,
    Reading,
    Resume,
    SetSensitivity,
    Status,
    Text,
    Time,
)

HEARTBEAT_S = 3


class Topics(NamedTuple):
    prefix: str
    device: str

    def of(self, kind: str, source: str | None = None) -> str:
        """Percent-encoding keeps a name's /, + and # from meaning anything to the broker."""
        room = [quote(source, safe="")] if source else []
        return "/".join([self.prefix, self.device, *room, kind])


class Edit(Struct, tag="incident"):
    """The part of an incident that operators change, at either end."""

    id: Text
    edits: Count
    acknowledged: Time | None
    acknowledged_by: Person
    note: NoteText
    mark: MarkValue


class Heartbeat(messages.Heartbeat, frozen=True, kw_only=True):
    protocol: Literal[1]
    run: Text
    commands: bool
    statuses: Annotated[list[Status], Meta(max_length=200)]
    open: list[Text]


class Sync(Command, frozen=True):
    """A hub asks for what it has missed, and hands over its operators' changes."""

    since: Count | None
    edits: list[Edit]


class Synced(Live, frozen=True, kw_only=True):
    since: Count | None
    seq: Count
    messages: list[Alert | Incident]
    applied: dict[str, Count]


DeviceMessage = Reading | Status | Alert | Incident | Heartbeat | Synced
DeviceCommand = Sync | Acknowledge | Pause | Resume | SetSensitivity


def decode(payload: bytes) -> DeviceMessage:
    """A device's message, or else CommandError."""
    message: DeviceMessage = messages.decode(payload, DeviceMessage)
    try:
        for each in [message, *getattr(message, "statuses", []), *getattr(message, "messages", [])]:
            clock.unix(each.time)
            clock.unix(getattr(each, "paused_until", None) or each.time)
            msgspec.convert(each.source, Name | None)
    except (ValueError, msgspec.ValidationError) as error:
        raise CommandError(f"not a valid message: {str(error)[:200]!r}") from error
    return message
