"""A device on an MQTT broker: publishes its board, and answers a hub."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from escalation_monitor.common.version import VERSION
from escalation_monitor.config.settings import MqttSettings
from escalation_monitor.errors import EscalationError
from escalation_monitor.fleet import home_assistant, wire
from escalation_monitor.fleet.broker import Broker
from escalation_monitor.history.journal import PAGE, History
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.controls import Controls
from escalation_monitor.messages import (
    Action,
    Alert,
    Command,
    CommandError,
    Heartbeat,
    Incident,
    Message,
    News,
    Notice,
    Numbered,
    Reading,
    Result,
    Status,
    decode,
)

COMMANDS_AT_ONCE = 50


class Mqtt:
    name = "mqtt"

    def __init__(
        self,
        settings: MqttSettings,
        board: Board,
        history: History,
        controls: Controls,
        connect: Callable[..., Broker] = Broker,
    ) -> None:
        self._settings, self._board, self._history = settings, board, history
        self._controls = controls
        self._topics = topics = wire.Topics(settings.prefix, controls.rooms.name)
        self._run = secrets.token_hex(4)
        self._beat_at = 0.0
        self._commands: set[asyncio.Task[None]] = set()
        self._broker = connect(
            settings,
            board.problems,
            subscriptions=[topics.of("command")],
            availability=topics.of("availability"),
            on_connect=self._introduce,
            on_message=self._receive,
        )
        board.bus.subscribe(self._follow)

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
                retained |= home_assistant.discovery(
                    self._topics, name, commands=self._settings.commands
                )
            retained[self._topics.of("status", name)] = room.status
            retained[self._topics.of("active", name)] = self._active(name)
        stale = dict.fromkeys(self._history.recall("retained", []), b"")
        for topic, payload in (stale | retained).items():
            self._broker.publish(topic, payload, retain=True)
        self._history.remember("retained", list(retained))

    def _follow(self, message: Message) -> None:
        if isinstance(message, Reading | Status | Incident):
            topic = self._topics.of(message.type, message.source)
            self._broker.publish(topic, message, retain=isinstance(message, Status))
        elif isinstance(message, Alert) and message.source in self._board.rooms:
            topic = self._topics.of("active", message.source)
            self._broker.publish(topic, self._active(message.source), retain=True)
        elif isinstance(message, Heartbeat) and time.monotonic() >= self._beat_at:
            self._beat()

    def _active(self, source: str) -> bytes:
        real = any(not (each.test or each.quiet) for each in self._board.incidents.open(source))
        return b"ON" if real else b"OFF"

    def _beat(self) -> None:
        self._beat_at = time.monotonic() + wire.HEARTBEAT_S - 0.5
        beat = wire.Heartbeat(
            seq=self._history.seq,
            problems=self._board.problems.listed()[: wire.PROBLEMS],
            protocol=1,
            run=self._run,
            commands=self._settings.commands,
            statuses=[room.status for room in self._board.rooms.values()],
            open=[each.id for each in self._board.incidents.open()],
            version=VERSION,
            first_seq=self._history.first_seq,
        )
        self._broker.publish(self._topics.of("heartbeat"), beat)

    def _receive(self, _topic: str, payload: bytes) -> None:
        with suppress(CommandError):
            command = decode(payload, wire.DeviceCommand)
            if isinstance(command, wire.Sync):
                wire.verify_edits(command)
                self._broker.publish(self._topics.of("synced"), self._sync(command))
            elif len(self._commands) < COMMANDS_AT_ONCE:
                self._commands.add(task := asyncio.create_task(self._obey(command)))
                task.add_done_callback(self._commands.discard)

    async def _obey(self, command: Command) -> None:
        try:
            if not self._settings.commands:
                raise CommandError("its device has mqtt.commands switched off")
            result = await self._controls.perform(command)
        except EscalationError as error:
            result = Result(ok=False, error=str(error))
        if command.ref is not None:
            self._broker.publish(self._topics.of("result"), replace(result, ref=command.ref))

    def _sync(self, request: wire.Sync) -> wire.Synced:
        incidents, applied, erased = self._board.incidents, {}, []
        with incidents.change():
            for edit in request.edits if self._settings.commands else ():
                ours = incidents.find(edit.id)
                incidents.merge(edit, seen=bool(ours and (request.since or 0) >= ours.seq))
                applied[edit.id] = edit.edits
            for action in request.erasures if self._settings.commands else ():
                with suppress(CommandError):  # An alert that is still open must wait.
                    if not self._history.has_action(action.id):
                        incidents.erase(action)
                    erased.append(action.id)
        reply = wire.Synced(
            since=request.since, seq=self._history.seq, messages=[], applied=applied, erased=erased
        )
        if request.since is None:  # A hub of release 0.1 begins with the open alerts alone.
            opened = incidents.open()
            return replace(reply, messages=[*self._history.alert_messages(opened), *opened])
        return self._fill(reply, request.since)

    def _fill(self, reply: wire.Synced, since: int) -> wire.Synced:
        """Add as much of what follows ``since`` as one message may hold."""
        history = self._history
        entries: list[tuple[int, Numbered | Action]] = [(x.seq, x) for x in history.since(since)]
        entries += history.actions_since(since)
        seq, size = reply.seq, 0
        for seq, entry in sorted(entries, key=lambda each: each[0])[:PAGE]:  # noqa: B007
            trace = history.trace(entry.id) if isinstance(entry, Incident) and entry.ended else None
            if isinstance(entry, Action):
                reply.actions.append(entry)
            elif not isinstance(entry, Notice):
                reply.messages.append(entry)
                reply.traces.update({entry.id: trace} if trace else {})
            if (size := size + len(msgspec.json.encode([entry, trace]))) > wire.PAGE_BYTES:
                break
        old = history.ended_long_ago({each.id for each in reply.messages}, wire.OLD_S)
        return replace(reply, seq=seq, old=old)
