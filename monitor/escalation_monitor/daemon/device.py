"""The rooms that this machine hears for itself."""

import asyncio
import re
import secrets
import socket
import time
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from escalation_monitor import sources
from escalation_monitor.common import clock
from escalation_monitor.config.settings import Config, SourceSettings
from escalation_monitor.daemon.listener import Listener, start_reading
from escalation_monitor.detection.model import Model, load_model
from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import (
    Alert,
    CommandError,
    CoreMessage,
    Forget,
    Pause,
    Resume,
    RoomCommand,
    SetSensitivity,
    State,
    Status,
)

STUCK_S = 3.5
DROP_SHOWN_S = 10


class Device:
    mode: Literal["device", "hub"] = "device"

    def __init__(self, config: Config, board: Board) -> None:
        self._board, self._config = board, config
        self._loop = asyncio.get_running_loop()
        self.name = config.device or self._own_id()
        self._models: dict[str, Model] = {}
        self._listeners = {
            room.name: Listener(room, Path(config.state_dir), self._report)
            for room in config.source
        }
        self._resumes: dict[str, tuple[float, str]] = {}
        self._statuses: dict[str, Status] = {}
        self._dropped_at: dict[str, float] = {}
        self._stopped = False
        for incident in board.open_incidents():
            board.end_alert(incident, "stopped", board.history.last_alive)
        for room in config.source:
            self._restore(room)
            self._set_state(room.name, "starting", "")

    async def start(self) -> None:
        for rooms in sources.group(self._config.source):
            start_reading([self._listeners[room.name] for room in rooms])
        for name in dict.fromkeys(room.model for room in self._config.source):
            self._models[name] = await asyncio.to_thread(load_model, name)
        for listener in self._listeners.values():
            listener.start(self._models[listener.settings.model])

    def model(self) -> Model:
        if not self._models:
            raise CommandError("the model is still loading; try again in a moment")
        return self._models.get(self._config.model) or next(iter(self._models.values()))

    def tick(self) -> bool:
        now = time.monotonic()
        advancing = not any(each.failing for each in self._listeners.values())
        for name, listener in self._listeners.items():
            if name in self._resumes and now >= self._resumes[name][0]:
                self.obey(Resume(name))
            if now - listener.advanced_at > STUCK_S:
                advancing = False
                self._set_state(name, "fault", "scoring is stuck, or starved of CPU")
                listener.reset()
            self._board.set_problem(f"{name}: site", listener.site_problem)
            self._report_drops(name, listener.dropped_s, now)
        return advancing

    def stop(self) -> None:
        self._stopped = True
        for name in self._listeners:
            self._set_state(name, "stopped", "the monitor was shut down")

    def obey(self, command: RoomCommand) -> None:
        name = command.source
        listener = self._listeners[name]
        match command:
            case Pause():
                self._pause(name, command.seconds)
                self._set_state(name, "paused", "")
            case Resume():
                if self._resumes.pop(name, None):
                    listener.paused = False
                    listener.reset()
                    self._set_state(name, "starting", "")
            case SetSensitivity():
                listener.sensitivity = command.sensitivity
                self._publish_status(self._statuses[name])
            case Forget():
                raise CommandError("only a hub can forget a room; edit the configuration")
        memo = {
            "configured": listener.settings.sensitivity,
            "sensitivity": listener.sensitivity,
            "paused": [time.time(), self._resumes.get(name, (0,))[0] - time.monotonic()],
        }
        self._board.history.remember(f"room {name}", memo)
        self._board.history.commit()

    def _own_id(self) -> str:
        host = re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().split(".")[0])[:48]
        made = f"{host}-{secrets.token_hex(3)}"
        name: str = self._board.history.recall("device", made)
        self._board.history.remember("device", name)
        self._board.history.commit()
        return name

    def _restore(self, room: SourceSettings) -> None:
        """Take up what an operator chose before a restart, unless the file has changed since."""
        if memo := self._board.history.recall(f"room {room.name}", None):
            if memo["configured"] == room.sensitivity:
                self._listeners[room.name].sensitivity = memo["sensitivity"]
            since, seconds = memo["paused"]
            # A clock that has gone back cannot say how much is left, and listening is safer.
            if 0 <= (passed := time.time() - since) < seconds:
                self._pause(room.name, seconds - passed)

    def _pause(self, name: str, seconds: float) -> None:
        self._listeners[name].paused = True
        self._resumes[name] = (time.monotonic() + seconds, clock.stamp(time.time() + seconds))

    def _report(self, messages: list[CoreMessage], evidence: bytes | None) -> None:
        self._loop.call_soon_threadsafe(self._take, messages, evidence)

    def _take(self, messages: list[CoreMessage], evidence: bytes | None) -> None:
        for message in [] if self._stopped else messages:
            if isinstance(message, Status):
                self._publish_status(message)
            elif message.source not in self._resumes:
                if isinstance(message, Alert) and evidence:
                    self._board.history.put_evidence(message.id, evidence)
                self._board.publish(message)

    def _set_state(self, name: str, state: State, reason: str) -> None:
        t = self._board.rooms[name].t if name in self._board.rooms else 0
        self._publish_status(Status(source=name, t=t, state=state, reason=reason))

    def _publish_status(self, status: Status) -> None:
        name = status.source
        self._statuses[name] = status
        until = self._resumes[name][1] if name in self._resumes else None
        if until and not self._stopped:
            status = replace(status, state="paused", reason="")
        if status.state != "listening":
            for incident in self._board.open_incidents(name):
                if not incident.test or self._stopped:
                    self._board.end_alert(incident, status.state)
        sensitivity = self._listeners[name].sensitivity
        self._board.publish(replace(status, sensitivity=sensitivity, paused_until=until))

    def _report_drops(self, name: str, dropped_s: float, now: float) -> None:
        room = self._board.rooms[name]
        if dropped_s > room.dropped_s:
            room.dropped_s, self._dropped_at[name] = dropped_s, now
        recent = now - self._dropped_at.get(name, -float("inf")) < DROP_SHOWN_S
        reason = f"the machine is too busy: {dropped_s:.1f} s of audio dropped since the start"
        self._board.set_problem(f"{name}: audio", reason if recent else "")
