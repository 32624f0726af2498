"""Carries out the commands that clients send."""

import asyncio
import secrets
import time
from typing import Literal, Protocol

from escalation_monitor.common import clock
from escalation_monitor.detection.model import Model
from escalation_monitor.history import review
from escalation_monitor.history.journal import History
from escalation_monitor.history.trace import Trace
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.lifecycle import is_answered
from escalation_monitor.incidents.rooms import TREND_S
from escalation_monitor.messages import (
    Acknowledge,
    Action,
    Alert,
    Command,
    CommandError,
    EditCommand,
    Erase,
    Forget,
    GetTrace,
    Incident,
    ListAlerts,
    Pause,
    RaiseTest,
    Result,
    Resume,
    Review,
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
    demo: bool = False

    def recover(self) -> None:
        """Settle what the last run left open. Called once the outputs are there to hear of it."""

    async def start(self) -> None:
        """Begin to listen."""

    def tick(self) -> bool:
        """Called once a second. False if it is stuck, and only a restart would help."""
        return True

    def stop(self) -> None:
        """Called while the outputs are still there."""

    async def obey(self, command: RoomCommand) -> Result:
        """Return once it is done, or raise an EscalationError."""

    def share(self, incident: Incident) -> str:
        """Pass on what a person has changed here. Gives a warning if that cannot be done."""
        return ""

    def model(self) -> Model:
        """The model to try recordings with. May block."""


def unique_prefix() -> str:
    """Keeps alert ids apart across rooms, restarts and devices."""
    return f"{secrets.token_hex(6)}-"


def action_of(command: Pause | Resume | SetSensitivity | Forget | Erase) -> Action:
    """The record of a command, for Review."""
    detail, alert = "", None
    match command:
        case Pause(seconds=seconds):
            detail = f"for {seconds / 60:.0f} min" if seconds >= 60 else f"for {seconds:.0f} s"
        case SetSensitivity():
            detail = f"to {command.sensitivity}"
        case Erase():
            detail, alert = "one alert" if command.id else "the room's history", command.id
    action = str(command.__struct_config__.tag)
    return Action(source=command.source, by=command.by, action=action, detail=detail, alert=alert)


class Controls:
    def __init__(self, board: Board, history: History, rooms: Rooms) -> None:
        self._board, self._history, self.rooms = board, history, rooms
        # However many viewers ask, they take one thread, and leave the CPU to the rooms.
        self._reviewing = asyncio.Lock()

    async def perform(self, command: Command) -> Result:
        """Raises an EscalationError, in words for the person who asked, if it cannot be done."""
        if isinstance(command, EditCommand):
            return self._edit(command)
        if isinstance(command, RoomCommand):
            self._verify(command)
            return await self.rooms.obey(command)
        match command:
            case RaiseTest():
                return Result(id=self._raise_test(command.source))
            case Trend():
                return Result(trends=self._trends(command))
            case GetTrace():
                start = clock.unix(self._board.incidents.named(command.id).started)
                trace = self._history.trace(command.id) or Trace(None, [])
                points = [(round(start + offset_s, 1), score) for offset_s, score in trace.points]
                return Result(trace=points, threshold=trace.threshold)
            case Review() | ListAlerts():
                async with self._reviewing:
                    await self._history.flushed()
                    return await asyncio.to_thread(self._review, command)
        return Result()

    def _edit(self, command: EditCommand) -> Result:
        incidents, ids, warning = self._board.incidents, [command.id], ""
        if isinstance(command, Acknowledge) and command.source and not command.id:
            self._board.rooms.named(command.source)
            in_room = (each for each in incidents.values() if each.source == command.source)
            ids = [each.id for each in in_room if not (is_answered(each) or each.quiet)]
        with incidents.change():
            for alert_id in ids:
                before = incidents.named(alert_id)
                if (edited := incidents.edit(alert_id, command)) != before:
                    warning = self.rooms.share(edited)
        return Result(warning=warning) if warning else Result()

    def _verify(self, command: RoomCommand) -> None:
        # A room that has been renamed or forgotten still has a history to erase.
        if not isinstance(command, Erase):
            self._board.rooms.named(command.source)
        elif command.id is None:
            known = command.source in self._board.rooms
            if not known and not self._history.has_room(command.source):
                raise CommandError(f"there is no room called {command.source!r}")
        elif self._board.incidents.named(command.id).source != command.source:
            raise CommandError(f"that alert is not one of {command.source}")

    def _raise_test(self, source: str | None) -> str:
        board = self._board
        t = board.rooms.named(source).t if source else 0
        source = source or next(iter(board.rooms), self.rooms.name)
        alert_id = f"{unique_prefix()}test"
        board.publish(
            Alert(
                source=source, id=alert_id, event="start", t=t, level="high", score=None, test=True
            )
        )
        incident = board.incidents[alert_id]
        asyncio.get_running_loop().call_later(TEST_S, board.incidents.end, incident, "test")
        return alert_id

    def _trends(self, command: Trend) -> dict[str, list[tuple[float, Score]]]:
        start, rooms = time.time() - command.seconds, self._board.rooms
        chosen = {command.source: rooms.named(command.source)} if command.source else rooms
        if command.seconds <= TREND_S:
            return {name: [p for p in room.trend if p[0] >= start] for name, room in chosen.items()}
        if len(chosen) > 1:
            raise CommandError(f"a trend of over {TREND_S} s needs a source")
        return {name: self._history.scores.peaks(name, start) for name in chosen}

    def _review(self, command: Review | ListAlerts) -> Result:
        if isinstance(command, Review):
            return Result(review=review.summarise(self._history.state_dir, command))
        return Result(incidents=review.list_alerts(self._history.state_dir, command))
