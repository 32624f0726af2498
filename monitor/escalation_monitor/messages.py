"""The protocol: every message that a monitor sends, and every command that it takes.

They are the same on the websocket, over MQTT and in ``--format jsonl``. docs/protocol.md explains
them, and docs/protocol.schema.json is generated from them. A message is never changed:
``msgspec.structs.replace`` makes an altered copy. ``UNSET`` marks a key that is left out.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from escalation_monitor.common import clock
from escalation_monitor.errors import EscalationError

PROTOCOL = 1
SENSITIVITIES = range(1, 6)
DEFAULT_SENSITIVITY = 3
NAME_CHARS = 64
NOTE_CHARS = 1_000
PAUSE_S = 86_400

Level = Literal["low", "medium", "high"]
LEVELS: tuple[Level, ...] = ("low", "medium", "high")
AlertEvent = Literal["start", "update", "end"]
NoticeEvent = Literal["reminder", "escalation", "deaf", "recovered"]
DeliveryState = Literal["pending", "delivered", "retrying", "failed"]
MarkValue = Literal["real", "false"] | None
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
    "offline",
]
WORKING: tuple[State, ...] = ("listening", "paused")

_DATE, _TIME = "(19[7-9]|[2-8][0-9]{2})[0-9](-[0-9]{2}){2}", r"[0-9]{2}(:[0-9]{2}){2}\.[0-9]{3}"
Time = Annotated[str, Meta(pattern=f"^{_DATE}T{_TIME}Z$", max_length=24)]
Score = Annotated[float, Meta(ge=-10, le=10)] | None
Count = Annotated[int, Meta(ge=0, le=2**53)]
Sensitivity = Annotated[int, Meta(ge=min(SENSITIVITIES), le=max(SENSITIVITIES))]
Text = Annotated[str, Meta(max_length=255)]
Reason = Annotated[str, Meta(max_length=2_000)]
NoteText = Annotated[str, Meta(max_length=NOTE_CHARS)]
Person = Annotated[str, Meta(max_length=NAME_CHARS)]
Ref = Text | Annotated[int, Meta(ge=-(2**53), le=2**53)] | None


class CommandError(EscalationError):
    """A client asked for something that cannot be done."""


class Tagged(Struct, frozen=True, tag=str.lower):
    @property
    def type(self) -> str:
        """The ``type`` key of its JSON."""
        return str(self.__struct_config__.tag)


# What a detector gives. A running monitor fills in the fields that have defaults.


class Reading(Tagged, frozen=True, kw_only=True, omit_defaults=True):
    """One second of a room. ``level`` and ``score`` are None when it cannot tell."""

    source: str
    t: float
    level: Level | None
    score: Score
    dbfs: float | None
    heads: dict[str, Any]
    time: Time = ""


class Alert(Tagged, frozen=True, kw_only=True, omit_defaults=True):
    """A row starts, rises or ends. An end has the peak level and score, and a ``reason``."""

    source: str
    t: float
    id: Text
    event: AlertEvent
    level: Annotated[Level, Meta(extra_json_schema={"enum": ["medium", "high"]})]
    score: Score
    reason: Text = ""
    time: Time = ""
    test: bool | UnsetType = UNSET
    seq: Count = 0
    replay: bool = False


class Status(Tagged, frozen=True, kw_only=True, omit_defaults=True):
    """Whether a room is heard, and if not, why."""

    source: str
    t: float
    state: State
    reason: Reason
    time: Time = ""
    sensitivity: Sensitivity | UnsetType = UNSET
    paused_until: Time | UnsetType | None = UNSET


CoreMessage = Reading | Alert | Status


# What only a running monitor sends.


class Live(Tagged, frozen=True, kw_only=True):
    source: str | None = None
    time: Time = field(default_factory=clock.stamp)


class Delivery(Struct, frozen=True):
    state: DeliveryState
    detail: str = ""


class Incident(Live, frozen=True, kw_only=True):
    """The whole record of one alert. It replaces any earlier one with the same ``id``."""

    source: str
    id: Text
    test: bool = False
    seq: Count = 0
    started: Time
    ended: Time | None = None
    reason: Text | None = None
    level: Annotated[Level, Meta(extra_json_schema={"enum": ["medium", "high"]})]
    score: Score
    acknowledged: Time | None = None
    acknowledged_by: Person = ""
    note: NoteText = ""
    mark: MarkValue = None
    edits: Count = 0
    reminders: Count = 0
    deliveries: dict[str, Delivery] = {}
    replay: bool | UnsetType = UNSET


class Notice(Live, frozen=True, kw_only=True):
    """Something needs a person. ``id`` is that of the alert, if it is about one."""

    event: NoticeEvent
    text: str
    id: Text | None = None
    seq: Count = 0
    replay: bool | UnsetType = UNSET


class Problem(Struct, frozen=True):
    """Trouble that is not one room's state, such as a full disk."""

    part: Text
    reason: Reason


class Heartbeat(Live, frozen=True, kw_only=True):
    seq: Count
    problems: list[Problem]


class Limits(Struct, frozen=True, kw_only=True):
    upload_bytes: int
    upload_s: int
    message_bytes: int
    note_chars: int = NOTE_CHARS
    pause_s: int = PAUSE_S


class Hello(Live, frozen=True, kw_only=True):
    protocol: Literal[1] = 1
    version: str
    mode: Literal["device", "hub"]
    name: str
    role: Literal["view", "operate"]
    sources: list[str]
    outputs: list[str]
    incidents: list[Incident]
    limits: Limits


class Forgotten(Live, frozen=True, kw_only=True):
    source: str


class Locked(Live, frozen=True):
    """A token is needed."""


class Result(Live, frozen=True, kw_only=True):
    """The answer to one command, with whatever that command returns."""

    ref: Ref = None
    ok: bool = True
    error: str | None = None
    id: str | UnsetType = UNSET
    seconds: float | UnsetType = UNSET
    trends: dict[str, list[tuple[float, Score]]] | UnsetType = UNSET


class Trial(Live, frozen=True, kw_only=True):
    ref: Ref
    messages: list[CoreMessage]


News = Alert | Notice
"""What outputs deliver."""
Numbered = Alert | Notice | Incident
"""What has a ``seq``, and is replayed to a client that missed it."""
Message = CoreMessage | Incident | Notice | Heartbeat | Hello | Forgotten | Locked | Result | Trial


# What clients send.


class Referenced(Struct, frozen=True, kw_only=True):
    ref: Ref = None


class Command(Referenced, frozen=True, tag=str.lower, forbid_unknown_fields=True):
    pass


class Auth(Command, frozen=True):
    token: str


class Acknowledge(Command, frozen=True):
    id: Text
    by: Person = ""


class Note(Command, frozen=True):
    id: Text
    note: NoteText


class Mark(Command, frozen=True):
    id: Text
    mark: MarkValue


class RaiseTest(Command, frozen=True, tag="test"):
    source: Text | None = None


class Pause(Command, frozen=True):
    source: Text
    seconds: Annotated[float, Meta(ge=1, le=PAUSE_S)]


class Resume(Command, frozen=True):
    source: Text


class SetSensitivity(Command, frozen=True, tag="sensitivity"):
    source: Text
    sensitivity: Sensitivity


class Forget(Command, frozen=True):
    source: Text


class Trend(Command, frozen=True):
    seconds: Annotated[float, Meta(ge=1, le=604_800)]
    source: Text | None = None


class Try(Command, frozen=True):
    name: Text
    bytes: Annotated[int, Meta(ge=0)]
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY


RoomCommand = Pause | Resume | SetSensitivity | Forget
ClientCommand = Auth | Acknowledge | Note | Mark | RaiseTest | Trend | Try | RoomCommand


def decode(text: str | bytes, kind: Any = ClientCommand) -> Any:
    """JSON from outside as a ``kind``, or else CommandError."""
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CommandError(f"not a valid message: {str(error)[:200]!r}") from error


def schema() -> dict[str, Any]:
    """The JSON Schema of the protocol. A message's definition is named by its ``type``."""
    unions: dict[str, Any] = {
        "serverMessage": Message,
        "clientMessage": ClientCommand,
        "coreMessage": CoreMessage,
    }
    roots, parts = msgspec.json.schema_components(unions.values())
    text = msgspec.json.encode(dict(zip(unions, roots, strict=True)) | parts).decode()
    for kind in (*Message.__args__, *ClientCommand.__args__):
        tag = kind.__struct_config__.tag
        text = text.replace(f'/{kind.__name__}"', f'/{tag}"')
        text = text.replace(f'"{kind.__name__}":{{', f'"{tag}":{{')
    definitions = msgspec.json.decode(text)
    for name in unions:
        del definitions[name]["discriminator"]
    definitions["serverMessage"]["required"] = ["type", "source", "time"]
    for kind in (each for each in Message.__args__ if issubclass(each, Live)):
        # A default makes a key optional to a decoder, but the monitor always sends it.
        definitions[kind.__struct_config__.tag]["required"] = ["type"] + [
            each.name for each in msgspec.structs.fields(kind) if each.default is not UNSET
        ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Escalation Monitor's websocket messages, protocol {PROTOCOL}",
        "anyOf": [{"$ref": f"#/$defs/{name}"} for name in ("serverMessage", "clientMessage")],
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(msgspec.json.format(msgspec.json.encode(schema())).decode())
