"""The rooms that this machine hears for itself."""

import asyncio
import re
import secrets
import socket
from functools import partial
from typing import Literal

from escalation_monitor import sources
from escalation_monitor.config.settings import Config
from escalation_monitor.daemon.listener import Listener
from escalation_monitor.daemon.room import OwnRoom
from escalation_monitor.daemon.streams import start_reading
from escalation_monitor.detection.model import Model, load_model
from escalation_monitor.errors import EscalationError
from escalation_monitor.fitting.room import RoomFitter
from escalation_monitor.fitting.store import erase_marks
from escalation_monitor.history.journal import History
from escalation_monitor.history.reading import marked_alerts
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Rooms, action_of
from escalation_monitor.messages import (
    Action,
    Check,
    CommandError,
    CoreMessage,
    Erase,
    Erased,
    Fit,
    Forget,
    Message,
    Pause,
    Result,
    Resume,
    RoomCommand,
    SetSensitivity,
)

LOADING = "the model is still loading; try again in a moment"


class Device(Rooms):
    mode: Literal["device", "hub"] = "device"

    def __init__(self, config: Config, board: Board, history: History) -> None:
        self._config, self._board, self._history = config, board, history
        self.name = config.device or self._own_id()
        self._models: dict[str, Model] = {}
        self._fitting = asyncio.Lock()
        # Until `recover` ends them, nobody knows what became of the last run's alerts.
        for incident in board.incidents.open():
            board.incidents.revise(incident, unknown=True)
        self.rooms = {
            each.name: OwnRoom(Listener(each, partial(self._report, each.name)), board, history)
            for each in config.source
        }
        history.gaps.end_all_but(self.rooms)
        board.bus.subscribe(self._erase_marks)

    def recover(self) -> None:
        """End the alerts that the last run left open."""
        for incident in self._board.incidents.open():
            self._board.incidents.end(incident, "stopped")

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        for group in sources.group(self._config.source):
            start_reading([self.rooms[each.name].listener for each in group])
        for name in dict.fromkeys(each.model for each in self._config.source):
            self._models[name] = await asyncio.to_thread(load_model, name)
        configured = [*self.rooms, *self._config.left_out]
        for name, room in self.rooms.items():
            model = self._models[room.listener.settings.model]
            room.listener.start(model, RoomFitter(self._history.state_dir, name, model, configured))

    def model(self) -> Model:
        if not self._models:
            raise CommandError(LOADING)
        return self._models.get(self._config.model) or next(iter(self._models.values()))

    def tick(self) -> bool:
        advancing = [room.tick() for room in self.rooms.values()]
        return all(advancing)

    def stop(self) -> None:
        with self._board.incidents.change():
            for incident in self._board.incidents.open():
                self._board.incidents.end(incident, "stopped")
        for room in self.rooms.values():
            room.stop()

    async def obey(self, command: RoomCommand) -> Result:
        match command:
            case Forget():
                raise CommandError("only a hub can forget a room; edit the configuration")
            case Erase():
                self._board.incidents.erase(action_of(command))
                return Result()
            case Check():
                return Result(hearing=self.rooms[command.source].listener.check())
            case Fit():
                return await self._fit(self.rooms[command.source], command)
            case Resume() if not self._board.rooms[command.source].status.paused_until:
                return Result()
        room = self.rooms[command.source]
        self._history.add_action(action_of(command))
        match command:
            case Pause():
                room.pause(command.seconds)
            case Resume():
                room.resume()
            case SetSensitivity():
                room.set_sensitivity(command.sensitivity)
        self._history.commit(patient=True)
        return Result()

    async def _fit(self, room: OwnRoom, command: Fit) -> Result:
        if (fitter := room.listener.fitter) is None:
            raise CommandError(LOADING)
        async with self._fitting:
            await self._history.flushed()
            try:
                state = await asyncio.to_thread(
                    fitter.perform,
                    command.action,
                    marks=await asyncio.to_thread(marked_alerts, self._history.state_dir),
                    sensitivity=room.listener.sensitivity,
                    by=command.by,
                    seconds=command.seconds,
                    per_day=command.false_alerts_per_day,
                    orphan=command.orphan,
                )
            except OSError as error:
                raise CommandError(f"the fitting cannot be saved: {error.strerror}") from error
        if command.action == "calibrate":
            detail = f"began to calibrate, for {command.seconds / 60:.0f} min"
            self._history.add_action(
                Action(source=room.name, by=command.by, action="fitting", detail=detail)
            )
        room.follow_fitting()
        return Result(fitting=state)

    def _erase_marks(self, message: Message) -> None:
        """The points that a fitting took from an alert go with that alert."""
        if isinstance(message, Erased):
            try:
                ids = [message.id] if message.id else None
                erase_marks(self._history.state_dir, message.source, ids)
                self._board.problems.set("erasure", "")
            except (OSError, EscalationError) as error:
                reason = f"the fitting of {message.source} still holds erased points: {error}"
                self._board.problems.set("erasure", reason)

    def _own_id(self) -> str:
        host = re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().split(".")[0])[:48]
        name: str = self._history.recall("device", f"{host}-{secrets.token_hex(3)}")
        self._history.remember("device", name)
        self._history.commit(patient=True)
        return name

    def _report(self, name: str, messages: list[CoreMessage], evidence: bytes | None) -> None:
        self._loop.call_soon_threadsafe(self.rooms[name].take, messages, evidence)
