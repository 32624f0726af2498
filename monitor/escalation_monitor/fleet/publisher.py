"""A device on an MQTT broker: publishes its board, and answers a hub."""

import secrets
import time
from contextlib import suppress

from escalation_monitor.config.settings import MqttSettings
from escalation_monitor.fleet import home_assistant, wire
from escalation_monitor.fleet.broker import Broker
from escalation_monitor.incidents import controls
from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import (
    Alert,
    CommandError,
    Heartbeat,
    Incident,
    Message,
    News,
    Notice,
    Numbered,
    Reading,
    Status,
    decode,
)


class Mqtt:
    name = "mqtt"

    def __init__(self, settings: MqttSettings, board: Board, rooms: controls.Rooms) -> None:
        self._settings, self._board, self._rooms = settings, board, rooms
        self._topics = topics = wire.Topics(settings.prefix, rooms.name)
        self._run = secrets.token_hex(4)
        self._beat_at = 0.0
        self._broker = Broker(
            settings,
            board,
            subscriptions=[topics.of("command")],
            availability=topics.of("availability"),
            on_connect=self._introduce,
            on_message=self._obey,
        )
        board.subscribers.append(self._follow)

    def wants(self, message: News) -> bool:
        return True

    def send(self, message: News) -> None:
        self._broker.deliver(self._topics.of(message.type, message.source), message)

    async def close(self) -> None:
        await self._broker.close()

    def _introduce(self) -> None:
        """Bring the retained topics up to date, and clear those that no longer apply."""
        self._beat()
        retained: dict[str, object] = {}
        for name, room in self._board.rooms.items():
            if self._settings.home_assistant:
                retained |= home_assistant.discovery(self._topics, name)
            retained[self._topics.of("status", name)] = room.status
            retained[self._topics.of("active", name)] = self._active(name)
        history = self._board.history
        for topic, payload in (
            dict.fromkeys(history.recall("retained", []), b"") | retained
        ).items():
            self._broker.publish(topic, payload, retain=True)
        history.remember("retained", list(retained))

    def _follow(self, message: Message) -> None:
        kind, source = message.type, message.source
        if isinstance(message, Reading | Status | Incident):
            self._broker.publish(self._topics.of(kind, source), message, retain=kind == "status")
        elif isinstance(message, Alert) and source in self._board.rooms:
            self._broker.publish(
                self._topics.of("active", source), self._active(message.source), retain=True
            )
        elif (
            isinstance(message, Heartbeat)
            and time.monotonic() - self._beat_at > wire.HEARTBEAT_S - 0.5
        ):
            self._beat()

    def _active(self, source: str) -> bytes:
        real = any(not each.test for each in self._board.open_incidents(source))
        return b"ON" if real else b"OFF"

    def _beat(self) -> None:
        board = self._board
        self._beat_at = time.monotonic()
        beat = wire.Heartbeat(
            seq=board.history.seq,
            problems=board.heartbeat().problems,
            protocol=1,
            run=self._run,
            commands=self._settings.commands,
            statuses=[room.status for room in board.rooms.values()],
            open=[each.id for each in board.open_incidents()],
        )
        self._broker.publish(self._topics.of("heartbeat"), beat)

    def _obey(self, _topic: str, payload: bytes) -> None:
        with suppress(CommandError):
            command = decode(payload, wire.DeviceCommand)
            if isinstance(command, wire.Sync):
                self._sync(command)
            elif self._settings.commands:
                controls.perform(command, self._board, self._rooms)

    def _sync(self, request: wire.Sync) -> None:
        board = self._board
        for edit in request.edits if self._settings.commands else []:
            board.merge(edit)
        messages: list[Numbered]
        if request.since is None:
            messages, seq = [*board.open_alerts(), *board.open_incidents()], board.history.seq
        else:
            messages = board.history.since(request.since)
            seq = messages[-1].seq if messages else board.history.seq
        reply = wire.Synced(
            since=request.since,
            seq=seq,
            messages=[each for each in messages if not isinstance(each, Notice)],
            applied={edit.id: edit.edits for edit in request.edits},
        )
        self._broker.publish(self._topics.of("synced"), reply)
