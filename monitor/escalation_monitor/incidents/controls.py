"""The commands that clients send, and what they do to the board."""

import asyncio
import time
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Meta, Struct

from escalation_monitor.common import clock
from escalation_monitor.config.settings import NAME_CHARS, Sensitivity
from escalation_monitor.detection.alarm import DEFAULT_SENSITIVITY
from escalation_monitor.detection.detector import Message
from escalation_monitor.detection.model import Model
from escalation_monitor.incidents.board import TREND_S, Board, CommandError, envelope, unique_prefix

NOTE_CHARS = 1_000
PAUSE_S = 86_400
TEST_S = 3

Text = Annotated[str, Meta(max_length=255)]
NoteText = Annotated[str, Meta(max_length=NOTE_CHARS)]
Person = Annotated[str, Meta(max_length=NAME_CHARS)]
Verdict = Literal["real", "false"] | None


class Referenced(Struct, kw_only=True):
    ref: Text | Annotated[int, Meta(ge=-(2**53), le=2**53)] | None = None


class Command(Referenced, tag=str.lower, forbid_unknown_fields=True):
    pass


class Auth(Command):
    token: str


class Acknowledge(Command):
    id: Text
    by: Person = ""


class Note(Command):
    id: Text
    note: NoteText


class Mark(Command):
    id: Text
    mark: Verdict


class Test(Command):
    source: Text | None = None


class Pause(Command):
    source: Text
    seconds: Annotated[float, Meta(ge=1, le=PAUSE_S)]


class Resume(Command):
    source: Text


class SetSensitivity(Command, tag="sensitivity"):
    source: Text
    sensitivity: Sensitivity


class Forget(Command):
    source: Text


class Trend(Command):
    seconds: Annotated[float, Meta(ge=1, le=604_800)]
    source: Text | None = None


class Try(Command):
    name: Text
    bytes: Annotated[int, Meta(ge=0)]
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY


RoomCommand = Pause | Resume | SetSensitivity | Forget
ClientCommand = Auth | Acknowledge | Note | Mark | Test | Trend | Try | RoomCommand


class Rooms(Protocol):
    """What fills the board: a device's own sources, or a hub's devices."""

    mode: str
    name: str

    async def start(self) -> None: ...

    def tick(self) -> bool:
        """Called once a second. False if it is stuck, and only a restart would help."""

    def stop(self) -> None: ...

    def obey(self, command: RoomCommand) -> None: ...

    def model(self) -> Model:
        """The model to try recordings with. May block."""


def decode(text: str | bytes, kind: Any = ClientCommand) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CommandError(f"not a valid message: {str(error)[:200]!r}") from error


def perform(command: Command, board: Board, rooms: Rooms) -> Message:
    """Carry out a command, and give the keys that its result adds."""
    match command:
        case Acknowledge():
            board.edit(command.id, acknowledged=clock.stamp(), acknowledged_by=command.by)
        case Note():
            board.edit(command.id, note=command.note)
        case Mark():
            board.edit(command.id, mark=command.mark)
        case Test():
            return {"id": _raise_test(board, command.source, rooms.name)}
        case Trend():
            return {"trends": _trends(board, command)}
        case Pause() | Resume() | SetSensitivity() | Forget():
            board.room(command.source)
            rooms.obey(command)
    return {}


def _raise_test(board: Board, source: str | None, own_name: str) -> str:
    t = board.room(source).t if source else 0
    source = source or next(iter(board.rooms), own_name)
    alert_id = f"{unique_prefix()}test"
    alert = envelope("alert", source, id=alert_id, event="start", t=t, level="high", score=None)
    board.publish(alert | {"test": True})
    incident = board.incidents[alert_id]
    asyncio.get_running_loop().call_later(TEST_S, board.end_alert, incident, "test")
    return alert_id


def _trends(board: Board, command: Trend) -> Message:
    start = time.time() - command.seconds
    rooms = {command.source: board.room(command.source)} if command.source else board.rooms
    if command.seconds <= TREND_S:
        return {name: [p for p in room.trend if p[0] >= start] for name, room in rooms.items()}
    if len(rooms) > 1:
        raise CommandError(f"a trend of over {TREND_S} s needs a source")
    return {name: board.history.peaks(name, start) for name in rooms}
