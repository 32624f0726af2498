"""The topics and messages between devices and a hub. Neither trusts the other's to be sound."""

from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

from msgspec import Meta, Struct

from escalation_monitor.common import clock
from escalation_monitor.config.settings import Name, Sensitivity
from escalation_monitor.incidents import controls
from escalation_monitor.incidents.controls import Text

PROTOCOL = 1
HEARTBEAT_S = 3

Time = Annotated[str, Meta(pattern=r"\A(19[7-9]|[2-8]\d\d)\d-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z\Z")]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Score = Annotated[float, Meta(ge=-10, le=10)] | None
Reason = Annotated[str, Meta(max_length=2_000)]
State = Literal[
    "starting",
    "listening",
    "paused",
    "no-signal",
    "unavailable",
    "overloaded",
    "fault",
    "finished",
    "stopped",
]


class Topics(NamedTuple):
    prefix: str
    device: str

    def of(self, kind: str, source: str | None = None) -> str:
        """Percent-encoding keeps a name's /, + and # from meaning anything to the broker."""
        room = [quote(source, safe="")] if source else []
        return "/".join([self.prefix, self.device, *room, kind])


class Timed(Struct, tag=str.lower, omit_defaults=True):
    time: Time

    def __post_init__(self) -> None:
        clock.unix(self.time)


class Reading(Timed):
    source: Name
    t: float
    level: Literal["low", "medium", "high"] | None
    score: Score
    dbfs: float | None
    heads: dict[str, Any]


class Status(Timed):
    source: Name
    t: float
    state: State
    reason: Reason
    sensitivity: Sensitivity
    paused_until: Time | None

    def __post_init__(self) -> None:
        clock.unix(self.paused_until or self.time)


class Alert(Timed):
    source: Name
    id: Text
    event: Literal["start", "update", "end"]
    t: float
    level: Literal["medium", "high"]
    score: Score
    test: bool
    reason: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.event == "end") != (self.reason is not None):
            raise ValueError("an end, and only an end, has a reason")


class Incident(Struct, tag="incident"):
    """The part of an incident that operators change, at either end."""

    id: Text
    edits: Count
    acknowledged: Time | None
    acknowledged_by: controls.Person
    note: controls.NoteText
    mark: controls.Verdict


class Problem(Struct):
    part: Text
    reason: Reason


class Heartbeat(Timed):
    protocol: Literal[1]
    run: Text
    seq: Count
    commands: bool
    problems: Annotated[list[Problem], Meta(max_length=200)]
    statuses: Annotated[list[Status], Meta(max_length=200)]
    open: list[Text]


class Sync(controls.Command):
    """A hub asks for what it has missed, and hands over its operators' changes."""

    since: Count | None
    edits: list[Incident]


class Synced(Timed):
    since: Count | None
    seq: Count
    messages: list[Alert | Incident]
    applied: dict[str, Count]


DeviceMessage = Reading | Status | Alert | Incident | Heartbeat | Synced
DeviceCommand = (
    Sync | controls.Acknowledge | controls.Pause | controls.Resume | controls.SetSensitivity
)
