"""The topics and messages between devices and a hub. Neither trusts the other's to be sound.

Release 0.1 ignores keys that it does not know, except in commands, so a hub leaves the newer ones
out for a device whose heartbeat has no ``version``.
"""

from typing import Annotated, Literal, NamedTuple
from urllib.parse import quote

import msgspec
from msgspec import UNSET, Meta, UnsetType, field

from escalation_monitor import messages
from escalation_monitor.common import clock
from escalation_monitor.config.settings import Name
from escalation_monitor.history.trace import Trace
from escalation_monitor.incidents.edits import Edit
from escalation_monitor.messages import (
    Acknowledge,
    Action,
    Alert,
    Check,
    Command,
    CommandError,
    Count,
    Fit,
    Incident,
    Live,
    Pause,
    Reading,
    Result,
    Resume,
    SetSensitivity,
    Status,
    Text,
)

HEARTBEAT_S = 3
PROBLEMS = 200
READING_BYTES = 4_096
PAGE_BYTES = 400_000
OLD_S = 86_400
"""A hub that first hears of an alert this long after it records it, and calls nobody."""


class Topics(NamedTuple):
    prefix: str
    device: str

    def of(self, kind: str, source: str | None = None) -> str:
        """Percent-encoding keeps a name's /, + and # from meaning anything to the broker."""
        room = [quote(source, safe="")] if source else []
        return "/".join([self.prefix, self.device, *room, kind])


class Heartbeat(messages.Heartbeat, frozen=True, kw_only=True):
    """``run`` and ``first_seq`` change at each start. ``open`` lists the alerts not yet ended."""

    protocol: Literal[1]
    run: Text
    commands: bool
    statuses: list[Status]
    open: list[Text]
    version: Text = ""
    first_seq: Count | None = None


class Sync(Command, frozen=True):
    """A hub asks for what it has missed, and hands over its operators' changes."""

    since: Count | None
    edits: list[Edit]
    erasures: list[Action] = field(default_factory=list)


class Synced(Live, frozen=True, kw_only=True):
    """What follows ``since``, up to ``seq``; and which edits and erasures have been made."""

    since: Count | None
    seq: Count
    messages: list[Alert | Incident]
    applied: dict[str, Count]
    erased: list[Text] = field(default_factory=list)
    actions: Annotated[list[Action], Meta(max_length=1_000)] = field(default_factory=list)
    traces: dict[str, Trace] = field(default_factory=dict)
    old: list[Text] | UnsetType = UNSET


DeviceMessage = Reading | Status | Alert | Incident | Heartbeat | Synced | Result
DeviceCommand = Sync | Acknowledge | Pause | Resume | SetSensitivity | Fit | Check


def decode(payload: bytes) -> DeviceMessage:
    """A device's message, or else CommandError."""
    message: DeviceMessage = messages.decode(payload, DeviceMessage)
    try:
        if isinstance(message, Reading) and len(payload) > READING_BYTES:
            raise ValueError(
                f"a reading has {len(payload):,} bytes; the limit is {READING_BYTES:,}"
            )
        if isinstance(message, Heartbeat) and len(message.problems) > PROBLEMS:
            raise ValueError(f"a heartbeat has over {PROBLEMS} problems")
        _verify(message)
    except (ValueError, msgspec.ValidationError) as error:
        raise CommandError(f"not a valid message: {str(error)[:200]!r}") from error
    return message


def verify_edits(request: Sync) -> None:
    try:
        for each in (*request.edits, *request.erasures):
            _verify(each)
    except (ValueError, msgspec.ValidationError) as error:
        raise CommandError(f"not a valid message: {str(error)[:200]!r}") from error


_TIMES = ("time", "started", "ended", "alerted", "acknowledged", "paused_until", "quiet_until")


def _verify(message: msgspec.Struct) -> None:
    """What the types cannot say."""
    for name in ("statuses", "messages", "actions", "notes"):
        for each in getattr(message, name, None) or ():
            _verify(each)
    for name in _TIMES:
        if (value := getattr(message, name, None)) not in (None, UNSET):
            clock.unix(value)
    msgspec.convert(getattr(message, "source", None), Name | None)
    if isinstance(message, Alert) and (message.event == "end") != bool(message.reason):
        raise ValueError("an end, and only an end, has a reason")
    if isinstance(message, Alert | Incident) and message.level == "low":
        raise ValueError("an alert is medium or high")
    if isinstance(message, Status) and (message.state == "offline" or not message.sensitivity):
        raise ValueError("a device's status has a sensitivity, and is never offline")
