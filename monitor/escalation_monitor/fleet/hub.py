"""Every device's rooms on one board.

Live messages are only the fast path. The hub also keeps a cursor into each device's history and
asks for what follows it, so a restart of the broker, the hub or the device loses no alert.
"""

import re
import time
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import msgspec
from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.config.settings import Config
from escalation_monitor.detection.model import Model, load_model
from escalation_monitor.fleet import wire
from escalation_monitor.fleet.broker import Broker
from escalation_monitor.incidents.board import Board
from escalation_monitor.messages import (
    DEFAULT_SENSITIVITY,
    Alert,
    Command,
    CommandError,
    Forget,
    Incident,
    Reading,
    RoomCommand,
    Status,
)

SILENT_S = 10
ORPHAN_S = 30
SKEW_S = 5
ROOMS = 2_000
EDITS_PER_SYNC = 50


@dataclass
class Member:
    """What the hub knows of one device. The first three fields outlast a restart."""

    sources: list[str] = field(default_factory=list)
    cursor: int | None = None
    unsent: dict[str, int] = field(default_factory=dict)
    """For each alert that was changed here, the count of edits that the device has yet to hear."""
    heard_at: float | None = None
    """None while it is offline."""
    beat: wire.Heartbeat | None = None
    former_run: str = ""
    twinned_at: float = -float("inf")
    skew_s: float = 0
    problems: dict[str, str] = field(default_factory=dict)


class Hub:
    mode: Literal["device", "hub"] = "hub"

    def __init__(self, config: Config, board: Board) -> None:
        assert config.mqtt is not None
        self.name = config.device or "hub"
        self._settings, self._board = config.mqtt, board
        self._load_model = cache(lambda: load_model(config.model))
        self._members = {
            device: Member(*board.history.recall(f"member {device}", []))
            for device in board.history.recall("members", [])
        }
        self._vouched_at: dict[str, float] = {}
        for device in self._members:
            self._set_offline(device, "not heard from since the hub started")
        board.on_edit = self._pass_edit_on
        prefix = self._settings.prefix
        self._broker = Broker(
            self._settings,
            board,
            subscriptions=[
                *(f"{prefix}/+/{kind}" for kind in ("availability", "heartbeat", "synced")),
                *(f"{prefix}/+/+/{kind}" for kind in ("reading", "status", "alert", "incident")),
            ],
            on_message=self._receive,
        )

    async def start(self) -> None:
        """The broker's thread is already at work."""

    def model(self) -> Model:
        return self._load_model()

    def tick(self) -> bool:
        now = time.monotonic()
        for device, member in self._members.items():
            if member.heard_at is not None and not self._broker.connected:
                self._set_offline(device, "not heard from since the hub lost the broker")
            elif member.heard_at is not None and now - member.heard_at > SILENT_S:
                self._set_offline(device, "the device has gone silent")
        # A restart of the broker must not end an alert, but a dead device's cannot stay open.
        opened = self._board.open_incidents()
        self._vouched_at = {each.id: self._vouched_at.get(each.id, now) for each in opened}
        for incident in opened:
            if now - self._vouched_at[incident.id] > ORPHAN_S:
                self._board.end_alert(incident, "offline")
        return True

    def stop(self) -> None:
        """Open alerts stay open: their devices are still listening."""

    def obey(self, command: RoomCommand) -> None:
        device, _, source = command.source.partition("/")
        member = self._members[device]
        if isinstance(command, Forget):
            if member.heard_at is not None:
                raise CommandError("its device is online; remove the source there")
            self._set_sources(device, [each for each in member.sources if each != source])
        elif member.heard_at is None or member.beat is None:
            raise CommandError("its device is offline")
        elif not member.beat.commands:
            raise CommandError("its device has mqtt.commands switched off")
        else:
            self._command(device, replace(command, source=source, ref=None))

    def _receive(self, topic: str, payload: bytes) -> None:
        device = topic.removeprefix(f"{self._settings.prefix}/").partition("/")[0]
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", device):
            return
        member = self._members.get(device)
        if topic.endswith("/availability"):
            if member and payload == b"offline":
                self._set_offline(device, "the device has left the broker")
            return
        try:
            message = wire.decode(payload)
        except CommandError as error:
            if member:
                self._set_problems(device, member.problems | {"messages": str(error)})
            return
        if isinstance(message, wire.Heartbeat):
            self._take_heartbeat(device, message)
        elif member is None or member.heard_at is None:
            return  # Its next heartbeat starts a sync.
        elif isinstance(message, wire.Synced):
            self._take_synced(device, message)
        else:
            self._take(device, message)

    def _take_heartbeat(self, device: str, beat: wire.Heartbeat) -> None:
        now = time.monotonic()
        sources = [status.source for status in beat.statuses]
        member = self._members.get(device) or Member()
        if len(self._board.rooms) - len(member.sources) + len(sources) > ROOMS:
            self._board.set_problem("hub", f"{device} is ignored: the limit is {ROOMS} rooms")
            return
        if not sources:
            return
        self._members[device] = member
        if member.beat and member.beat.run != beat.run:
            if beat.run == member.former_run:
                member.twinned_at = now
            member.former_run = member.beat.run
        member.beat, member.heard_at = beat, now
        skew_s = time.time() - clock.unix(beat.time)
        member.skew_s = skew_s if abs(skew_s) > SKEW_S else 0

        problems = {each.part: each.reason for each in beat.problems}
        if now - member.twinned_at < SILENT_S:
            problems["id"] = "two devices have this id; give each its own `device`"
        self._set_problems(device, problems)
        if sources != member.sources:
            self._set_sources(device, sources)
        for status in beat.statuses:
            self._take(device, status)
        self._vouched_at |= dict.fromkeys(beat.open, now)
        if member.cursor != beat.seq or member.unsent:
            self._sync(device)

    def _take(self, device: str, sent: Reading | Status | Alert | Incident) -> None:
        board, member = self._board, self._members[device]
        if isinstance(sent, Alert | Incident):
            known = board.find(sent.id)
            if known and not known.source.startswith(f"{device}/"):
                return
        if isinstance(sent, Incident):
            board.merge(sent)
            return
        message = replace(sent, source=f"{device}/{sent.source}", time=clock.stamp())
        if isinstance(sent, Alert):
            # It may have waited for hours, on a device whose clock is wrong.
            happened = clock.unix(sent.time) + member.skew_s
            board.publish(replace(message, time=clock.stamp(min(max(happened, 0), time.time()))))
        elif sent.source in member.sources:
            board.publish(message)

    def _take_synced(self, device: str, reply: wire.Synced) -> None:
        member = self._members[device]
        if reply.since != member.cursor:
            return  # It answers another hub, or an earlier question.
        for message in reply.messages:
            self._take(device, message)
        member.cursor = reply.seq
        member.unsent = {
            alert_id: edits
            for alert_id, edits in member.unsent.items()
            if edits > reply.applied.get(alert_id, -1)
        }
        self._remember(device)
        if member.beat and member.cursor < member.beat.seq and reply.messages:
            self._sync(device)

    def _pass_edit_on(self, incident: Incident) -> None:
        device = incident.source.partition("/")[0]
        if member := self._members.get(device):
            member.unsent[incident.id] = incident.edits
            self._remember(device)
            self._board.history.commit()
            self._sync(device)

    def _sync(self, device: str) -> None:
        member = self._members[device]
        edits = []
        for alert_id in list(member.unsent)[:EDITS_PER_SYNC]:
            if incident := self._board.find(alert_id):
                edits.append(msgspec.convert(incident, wire.Edit, from_attributes=True))
            else:
                del member.unsent[alert_id]
        self._command(device, wire.Sync(member.cursor, edits))

    def _command(self, device: str, command: Command) -> None:
        self._broker.publish(wire.Topics(self._settings.prefix, device).of("command"), command)

    def _remember(self, device: str) -> None:
        member = self._members[device]
        kept = [member.sources, member.cursor, member.unsent]
        self._board.history.remember(f"member {device}", kept)

    def _set_sources(self, device: str, sources: list[str]) -> None:
        member = self._members[device]
        for source in set(member.sources) - set(sources):
            self._board.forget(f"{device}/{source}")
        member.sources = sources
        self._remember(device)
        if not sources:
            del self._members[device]
        self._board.history.remember("members", list(self._members))
        self._board.history.commit()

    def _set_problems(self, device: str, problems: dict[str, str]) -> None:
        member = self._members[device]
        for part, reason in (dict.fromkeys(member.problems, "") | problems).items():
            self._board.set_problem(f"{device}/{part}", reason)
        member.problems = problems

    def _set_offline(self, device: str, reason: str) -> None:
        member = self._members[device]
        member.heard_at = None
        self._set_problems(device, {})
        for source in member.sources:
            name = f"{device}/{source}"
            room = self._board.rooms.get(name)
            status = Status(source=name, t=room.t if room else 0, state="offline", reason=reason)
            sensitivity = room.status.sensitivity if room else DEFAULT_SENSITIVITY
            self._board.publish(replace(status, sensitivity=sensitivity, paused_until=None))
