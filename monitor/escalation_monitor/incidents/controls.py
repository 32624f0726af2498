"""The commands that clients send, and what they do to the board."""

import asyncio
import time
from typing import Literal, Protocol

from escalation_monitor.common import clock
from escalation_monitor.detection.model import Model
from escalation_monitor.incidents.board import TREND_S, Board, unique_prefix
from escalation_monitor.messages import (
    Acknowledge,
    Alert,
    Command,
    CommandError,
    Forget,
    Mark,
    Note,
    Pause,
    RaiseTest,
    Result,
    Resume,
    RoomCommand,
    Score,
    SetSensitivity,
    Trend,
)

TEST_S = 3


class Rooms(Protocol):
    """What fills the board: a device's own sources, or a hub's devices."""

    mode: Literal["device", "hub"]
    name: str

    async def start(self) -> None: ...

    def tick(self) -> bool:
        """Called once a second. False if it is stuck, and only a restart would help."""

    def stop(self) -> None: ...

    def obey(self, command: RoomCommand) -> None: ...

    def model(self) -> Model:
        """The model to try recordings with. May block."""


def perform(command: Command, board: Board, rooms: Rooms) -> Result:
    """Carry out a command, or raise CommandError."""
    match command:
        case Acknowledge():
            board.edit(command.id, acknowledged=clock.stamp(), acknowledged_by=command.by)
        case Note():
            board.edit(command.id, note=command.note)
        case Mark():
            board.edit(command.id, mark=command.mark)
        case RaiseTest():
            return Result(id=_raise_test(board, command.source, rooms.name))
        case Trend():
            return Result(trends=_trends(board, command))
        case Pause() | Resume() | SetSensitivity() | Forget():
            board.room(command.source)
            rooms.obey(command)
    return Result()


def _raise_test(board: Board, source: str | None, own_name: str) -> str:
    t = board.room(source).t if source else 0
    source = source or next(iter(board.rooms), own_name)
    alert_id = f"{unique_prefix()}test"
    board.publish(
        Alert(source=source, id=alert_id, event="start", t=t, level="high", score=None, test=True)
    )
    incident = board.incidents[alert_id]
    asyncio.get_running_loop().call_later(TEST_S, board.end_alert, incident, "test")
    return alert_id


def _trends(board: Board, command: Trend) -> dict[str, list[tuple[float, Score]]]:
    start = time.time() - command.seconds
    rooms = {command.source: board.room(command.source)} if command.source else board.rooms
    if command.seconds <= TREND_S:
        return {name: [p for p in room.trend if p[0] >= start] for name, room in rooms.items()}
    if len(rooms) > 1:
        raise CommandError(f"a trend of over {TREND_S} s needs a source")
    return {name: board.history.peaks(name, start) for name in rooms}
