"""Every device's rooms on one board, and the operators' commands on their way to the devices."""

import asyncio
import re
import secrets
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Literal

from msgspec.structs import replace

from escalation_monitor.config.settings import Config
from escalation_monitor.detection.model import Model, load_model
from escalation_monitor.fleet import wire
from escalation_monitor.fleet.broker import Broker
from escalation_monitor.fleet.member import SILENT_S, Member
from escalation_monitor.history.journal import History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Rooms, action_of
from escalation_monitor.incidents.lifecycle import GUESSED
from escalation_monitor.messages import (
    Check,
    CommandError,
    Erase,
    Fit,
    Forget,
    Incident,
    Pause,
    Result,
    Resume,
    RoomCommand,
    SetSensitivity,
    Status,
)

ROOMS = 2_000
ANSWER_S, FITTING_S = 5, 30
POLL_S = 0.05
NO_COMMANDS = "its device has mqtt.commands switched off"
NO_ANSWER = "its device did not answer, so this may not have been done"
TOO_OLD = "its device needs upgrading for this"


class Hub(Rooms):
    mode: Literal["device", "hub"] = "hub"

    def __init__(
        self,
        config: Config,
        board: Board,
        history: History,
        connect: Callable[..., Broker] = Broker,
    ) -> None:
        assert config.mqtt is not None
        self.name = config.device or "hub"
        self._prefix, self._board, self._history = config.mqtt.prefix, board, history
        self._load_model = cache(lambda: load_model(config.model))
        self._members = {each: self._member(each) for each in history.recall("members", [])}
        self._answers: dict[tuple[str, object], asyncio.Future[Result]] = {}
        self._refused_at, self._connected = -float("inf"), False
        self._remember()
        for member in self._members.values():
            member.set_offline("not heard from since the hub started")
        kinds = ("availability", "heartbeat", "synced", "result")
        self._broker = connect(
            config.mqtt,
            board.problems,
            subscriptions=[
                *(f"{self._prefix}/+/{kind}" for kind in kinds),
                *(f"{self._prefix}/+/+/{x}" for x in ("reading", "status", "alert", "incident")),
            ],
            on_message=self._receive,
        )

    def recover(self) -> None:
        """The devices' alerts stay open. Only a test has nobody left to end it."""
        for incident in self._board.incidents.open():
            if incident.test:
                self._board.incidents.end(incident, "test")

    def model(self) -> Model:
        return self._load_model()

    def tick(self) -> bool:
        now = time.monotonic()
        # A broker that is shut down first sends every device's will, which is no fault of theirs.
        lost, self._connected = (
            self._connected and not self._broker.connected,
            self._broker.connected,
        )
        for member in self._members.values():
            if lost or (member.heard_at is not None and not self._connected):
                member.set_offline("not heard from since the hub lost the broker")
            elif member.heard_at is not None and now - member.heard_at > SILENT_S:
                member.set_offline("the device has gone silent")
        if now - self._refused_at > SILENT_S:
            self._board.problems.set("hub", "")
        return True

    def share(self, incident: Incident) -> str:
        if not (member := self._members.get(incident.source.partition("/")[0])):
            return ""
        member.share(incident)
        self._board.incidents.afterwards(member.sync)
        return "" if member.memo.commands else f"only on the hub: {NO_COMMANDS}"

    async def obey(self, command: RoomCommand) -> Result:
        member = self._members.get(command.source.partition("/")[0])
        if isinstance(command, Erase):
            return self._erase(member, command)
        assert member is not None
        if isinstance(command, Forget):
            return self._forget(member, command)
        if member.heard_at is None:
            raise CommandError("its device is offline")
        if not member.memo.commands:
            raise CommandError(NO_COMMANDS)
        ask = self._ask if member.memo.version else self._ask_first_release
        try:
            async with asyncio.timeout(FITTING_S if isinstance(command, Fit) else ANSWER_S):
                result = await ask(member, command)
        except TimeoutError:
            raise CommandError(NO_ANSWER) from None
        if not isinstance(command, Fit | Check):
            # Clients of a hub wait for the status after the result, though it has come before.
            asyncio.get_running_loop().call_later(POLL_S, self._repeat_status, command.source)
        return result

    async def _ask(self, member: Member, command: RoomCommand) -> Result:
        key = (member.device, ref := secrets.token_hex(8))
        self._answers[key] = asyncio.get_running_loop().create_future()
        try:
            member.send(replace(command, source=command.source.partition("/")[2], ref=ref))
            result = await self._answers[key]
        finally:
            del self._answers[key]
        if not result.ok:
            raise CommandError(result.error)
        return Result(fitting=result.fitting, hearing=result.hearing)

    async def _ask_first_release(self, member: Member, command: RoomCommand) -> Result:
        """It gives no answer and keeps no record, so watch its status and record it here."""
        if not isinstance(command, Pause | Resume | SetSensitivity):
            raise CommandError(TOO_OLD)
        room = self._board.rooms[command.source]
        before = room.status
        member.send(replace(command, source=command.source.partition("/")[2], ref=None, by=""))
        while not _shows(command, before, room.status):
            await asyncio.sleep(POLL_S)
        self._history.add_action(action_of(command))
        return Result()

    def _repeat_status(self, source: str) -> None:
        if room := self._board.rooms.get(source):
            self._board.bus.send(room.status)

    def _erase(self, member: Member | None, command: Erase) -> Result:
        if member is None:
            self._board.incidents.erase(action_of(command))
            return Result(warning="only on the hub: it no longer knows the device")
        if not member.memo.commands:
            raise CommandError(f"{NO_COMMANDS}; erase it there, and the hub will follow")
        member.erase(action_of(command))
        if not member.memo.version:
            return Result(warning="its device will erase its own copy once it is upgraded")
        if member.heard_at is None:
            return Result(warning="its device will erase its own copy once it is back")
        return Result()

    def _forget(self, member: Member, command: Forget) -> Result:
        if member.heard_at is not None:
            raise CommandError("its device is online; remove the source there")
        incidents, room = self._board.incidents, command.source.partition("/")[2]
        with incidents.change():
            for incident in incidents.open(command.source):
                incidents.end(incident, GUESSED)
            member.set_rooms([each for each in member.memo.rooms if each != room])
            self._history.add_action(action_of(command))
            if not member.memo.rooms:
                del self._members[member.device]
                self._remember()
        return Result()

    def _receive(self, topic: str, payload: bytes) -> None:
        self._connected = True  # A connection may come and go between two ticks.
        device = topic.removeprefix(f"{self._prefix}/").partition("/")[0]
        # An empty payload only clears a retained topic, as when a room is renamed.
        if not payload or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", device):
            return
        member = self._members.get(device)
        if topic.endswith("/availability"):
            if member and payload == b"offline":
                member.set_offline("the device has left the broker")
            return
        try:
            message = wire.decode(payload)
        except CommandError as error:
            if member and member.heard_at is not None:
                member.complain(str(error))
            else:
                self._refuse(device, str(error))
            return
        if isinstance(message, wire.Heartbeat):
            self._take_heartbeat(device, message)
        elif member is None or member.heard_at is None:
            return  # Its next heartbeat starts a sync.
        elif isinstance(message, wire.Synced):
            member.take_synced(message)
        elif not isinstance(message, Result):
            member.take(message)
        elif (answer := self._answers.get((device, message.ref))) and not answer.done():
            answer.set_result(message)

    def _take_heartbeat(self, device: str, beat: wire.Heartbeat) -> None:
        member = self._members.get(device) or self._member(device)
        if len(self._board.rooms) - len(member.memo.rooms) + len(beat.statuses) > ROOMS:
            self._refuse(device, f"the limit is {ROOMS:,} rooms")
        elif beat.statuses:
            if device not in self._members:
                self._members[device] = member
                self._remember()
            member.take_heartbeat(beat)

    def _refuse(self, device: str, reason: str) -> None:
        self._refused_at = time.monotonic()
        self._board.problems.set("hub", f"{device} is ignored: {reason}")

    def _member(self, device: str) -> Member:
        return Member(device, self._board, self._history, partial(self._send, device))

    def _send(self, device: str, command: object) -> None:
        self._broker.publish(wire.Topics(self._prefix, device).of("command"), command)

    def _remember(self) -> None:
        self._history.remember("members", list(self._members))


def _shows(command: Pause | Resume | SetSensitivity, before: Status, status: Status) -> bool:
    if isinstance(command, Pause):
        return status.state == "paused" and status.paused_until != before.paused_until
    if isinstance(command, Resume):
        return status.state not in ("paused", "offline")
    return status.state != "offline" and status.sensitivity == command.sensitivity
