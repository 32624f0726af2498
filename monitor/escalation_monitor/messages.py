"""The protocol: every message that a monitor sends, and every command that it takes.

They are the same on the websocket, over MQTT and in ``--format jsonl``. docs/protocol.md explains
them, and docs/protocol.schema.json is generated from them. A message is never changed:
``msgspec.structs.replace`` makes an altered copy. ``UNSET`` marks a key that is left out.
"""

import secrets
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from escalation_monitor.common import clock
from escalation_monitor.errors import EscalationError

PROTOCOL = 1
SENSITIVITIES = range(1, 6)
DEFAULT_SENSITIVITY = 3
NAME_CHARS = 64
TEXT_CHARS = 255
NOTE_CHARS = 1_000
REASON_CHARS = 2_000
PAUSE_S = 86_400

Level = Literal["low", "medium", "high"]
LEVELS: tuple[Level, ...] = ("low", "medium", "high")
AlertEvent = Literal["start", "update", "end"]
NoticeEvent = Literal["reminder", "escalation", "acknowledged", "deaf", "recovered"]
DeliveryState = Literal["pending", "delivered", "retrying", "failed"]
FittingAction = Literal[
    "show", "apply", "undo", "clear", "calibrate", "cancel", "reset", "adopt", "keep"
]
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
UnixTime = Annotated[float, Meta(ge=0, le=2e11)]
Score = Annotated[float, Meta(ge=-10, le=10)] | None
Count = Annotated[int, Meta(ge=0, le=2**53)]
Sensitivity = Annotated[int, Meta(ge=min(SENSITIVITIES), le=max(SENSITIVITIES))]
Text = Annotated[str, Meta(max_length=TEXT_CHARS)]
Reason = Annotated[str, Meta(max_length=REASON_CHARS)]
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
    threshold: float | UnsetType | None = UNSET
    quiet: bool | UnsetType = UNSET
    quiet_until: Time | UnsetType | None = UNSET
    model: Text | UnsetType = UNSET
    version: Text | UnsetType = UNSET
    commands: bool | UnsetType = UNSET


CoreMessage = Reading | Alert | Status


# What only a running monitor sends.


class Live(Tagged, frozen=True, kw_only=True):
    source: str | None = None
    time: Time = field(default_factory=clock.stamp)


class Delivery(Struct, frozen=True):
    state: DeliveryState
    detail: str = ""


class WrittenNote(Struct, frozen=True, kw_only=True):
    """What one person wrote on an alert. Changing it makes another, with the same ``key``."""

    id: Text
    key: Text = ""
    by: Person = ""
    time: Time
    text: NoteText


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
    quiet: bool = False
    alerted: Time | None = None
    unknown: bool = False
    unshared: bool = False
    notes: Annotated[list[WrittenNote], Meta(max_length=200)] = []
    replaced_notes: list[Text] = []
    mark_edits: Count = 0
    replay: bool | UnsetType = UNSET


class Notice(Live, frozen=True, kw_only=True):
    """Something needs a person. ``id`` is that of the alert, if it is about one."""

    event: NoticeEvent
    text: str
    id: Text | None = None
    rooms: list[str] | UnsetType = UNSET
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
    user: str = ""
    demo: bool = False


class Forgotten(Live, frozen=True, kw_only=True):
    source: str


class Erased(Live, frozen=True, kw_only=True):
    """One alert is gone from the history or, without an ``id``, a room's ended alerts."""

    source: str
    id: Text | None


class Locked(Live, frozen=True):
    """A token is needed."""


class Action(Struct, frozen=True, kw_only=True):
    """Who did what to a room, and when. ``alert`` is the one erased, if it was only one."""

    id: Text = field(default_factory=lambda: secrets.token_hex(8))
    time: Time = field(default_factory=clock.stamp)
    source: str
    by: Person = ""
    action: Text
    detail: Reason = ""
    alert: Text | None = None


class Tally(Struct, kw_only=True):
    """One room's figures for a period, or all rooms'. Only the marks count quiet alerts too."""

    source: str | None
    alerts: int = 0
    high: int = 0
    unanswered: int = 0
    real: int = 0
    false: int = 0
    quiet: int = 0
    answer_s: float | None = None
    deaf_s: float = 0
    paused_s: float = 0


class Summary(Struct, kw_only=True):
    """A slot is a quarter of an hour: its Unix time, its alerts and its quiet alerts."""

    total: Tally
    rooms: list[Tally]
    slots: list[tuple[int, int, int]]
    actions: list[Action]


class MarkRefusal(Struct, kw_only=True):
    id: str
    reason: str


class MarksPreview(Struct, kw_only=True):
    """What applying the waiting marks would do."""

    false_alerts_stopped: int
    real_added: int
    withdrawn: int
    narrowed: int
    refused: list[MarkRefusal]
    reference_rows: int
    reference_lost: int
    summary: str


class CalibrationProgress(Struct, kw_only=True):
    heard_s: int
    wanted_s: int


class FittingState(Struct, kw_only=True):
    """What a room has learnt, and what waits."""

    shift: float
    applied_false: int
    applied_real: int
    waiting: int
    can_undo: bool
    preview: MarksPreview | None = None
    calibrating: CalibrationProgress | None = None
    outcome: str = ""
    problem: str = ""
    orphans: list[str] = []
    changed: str | None = None
    changed_by: str = ""
    change: str = ""


class Hearing(Struct, kw_only=True):
    """How well a microphone hears. ``dbfs`` and ``speech`` are of the latest second."""

    dbfs: float | None
    speech: bool
    speech_s: int
    speech_dbfs: float | None
    over_noise_db: float | None
    bandwidth_hz: int | None
    clipped: bool
    usable: bool
    faults: list[Literal["signal", "speech", "level", "noise", "bandwidth", "clipping"]]
    advice: str


class Result(Live, frozen=True, kw_only=True):
    """The answer to one command, with whatever that command returns."""

    ref: Ref = None
    ok: bool = True
    error: str | None = None
    id: str | UnsetType = UNSET
    seconds: float | UnsetType = UNSET
    trends: dict[str, list[tuple[float, Score]]] | UnsetType = UNSET
    warning: str | UnsetType = UNSET
    review: Summary | UnsetType = UNSET
    incidents: list[Incident] | UnsetType = UNSET
    trace: list[tuple[float, Score]] | UnsetType = UNSET
    threshold: float | UnsetType | None = UNSET
    path: str | UnsetType = UNSET
    fitting: FittingState | UnsetType = UNSET
    hearing: Hearing | UnsetType | None = UNSET


class Trial(Live, frozen=True, kw_only=True):
    ref: Ref
    messages: list[CoreMessage]


News = Alert | Notice
"""What outputs deliver."""
Numbered = Alert | Notice | Incident
"""What has a ``seq``, and is replayed to a client that missed it."""
Message = (
    CoreMessage
    | Incident
    | Notice
    | Heartbeat
    | Hello
    | Forgotten
    | Erased
    | Locked
    | Result
    | Trial
)


# What clients send.


class Referenced(Struct, frozen=True, kw_only=True):
    ref: Ref = None


class Command(
    Referenced, frozen=True, tag=str.lower, forbid_unknown_fields=True, omit_defaults=True
):
    pass


class Signed(Command, frozen=True, kw_only=True):
    """A command that changes something, with the name of whoever gave it."""

    by: Person = ""


class Auth(Command, frozen=True):
    token: str


class Acknowledge(Signed, frozen=True):
    """One alert or, with ``source`` in place of ``id``, all that are unanswered in a room."""

    id: Text = ""
    source: Text = ""


class Note(Signed, frozen=True):
    id: Text
    note: NoteText
    key: Text = ""


class Mark(Signed, frozen=True):
    id: Text
    mark: MarkValue


class RaiseTest(Signed, frozen=True, tag="test"):
    source: Text | None = None


class Pause(Signed, frozen=True):
    source: Text
    seconds: Annotated[float, Meta(ge=1, le=PAUSE_S)]


class Resume(Signed, frozen=True):
    source: Text


class SetSensitivity(Signed, frozen=True, tag="sensitivity"):
    source: Text
    sensitivity: Sensitivity


class Fit(Signed, frozen=True, tag="fitting"):
    source: Text
    action: FittingAction = "show"
    seconds: Annotated[int, Meta(ge=1, le=604_800)] = 3_600
    false_alerts_per_day: Annotated[float, Meta(gt=0, le=500)] = 4
    orphan: Text = ""


class Check(Command, frozen=True):
    source: Text


class Forget(Signed, frozen=True):
    source: Text


class Erase(Signed, frozen=True):
    source: Text
    id: Text | None = None


class Trend(Command, frozen=True):
    seconds: Annotated[float, Meta(ge=1, le=604_800)]
    source: Text | None = None


class Selection(Command, frozen=True):
    """A period in Unix seconds, and some rooms or else all. Test alerts are never selected."""

    since: UnixTime
    until: UnixTime
    sources: Annotated[list[Text], Meta(max_length=2_000)] = []


class Review(Selection, frozen=True):
    pass


class ListAlerts(Selection, frozen=True, tag="alerts"):
    only: Literal["all", "unanswered", "quiet", "real", "false"] = "all"
    before: Text | None = None


class Export(Selection, frozen=True):
    pass


class GetTrace(Command, frozen=True, tag="trace"):
    id: Text


class Try(Command, frozen=True):
    name: Text
    bytes: Count
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY


EditCommand = Acknowledge | Note | Mark
RoomCommand = Pause | Resume | SetSensitivity | Fit | Check | Forget | Erase
ViewCommand = Auth | Trend | Review | ListAlerts | GetTrace | Export
"""Those that need no more than the ``view`` role."""
ClientCommand = ViewCommand | EditCommand | RoomCommand | RaiseTest | Try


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
