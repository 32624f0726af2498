"""One device, as a hub follows it.

Live messages are only the fast path. The hub also keeps a cursor into the device's history and
asks for what follows it, so a restart of the broker, the hub or the device loses no alert.
"""

import time
from collections.abc import Callable

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.fleet import wire
from escalation_monitor.history.journal import History
from escalation_monitor.history.trace import Trace
from escalation_monitor.incidents import edits
from escalation_monitor.incidents.board import Board
from escalation_monitor.incidents.lifecycle import GUESSED
from escalation_monitor.messages import (
    DEFAULT_SENSITIVITY,
    Action,
    Alert,
    Command,
    Incident,
    Reading,
    Status,
)

SILENT_S = 10
SKEW_S = 5
EDITS_PER_SYNC = 20
FIRST_RELEASE = "0.1.0"


class Memo(Struct, array_like=True):
    """What outlasts a restart of the hub."""

    rooms: list[str] = []
    cursor: int | None = 0
    unsent: dict[str, int] = {}
    """For each alert that was changed here, the count of edits that the device has yet to hear."""
    erasures: list[Action] = []
    version: str = ""
    commands: bool = True
    run: str = ""


class Member:
    def __init__(
        self, device: str, board: Board, history: History, send: Callable[[Command], None]
    ) -> None:
        self.device, self._board, self._history, self.send = device, board, history, send
        self._incidents = board.incidents
        self.memo = msgspec.convert(history.recall(f"member {device}", []), Memo)
        self.heard_at: float | None = None
        """None while it is offline."""
        self._beat: wire.Heartbeat | None = None
        self._former_run: str | None = None
        self._twinned_at = -float("inf")
        self._skew_s = 0.0
        self._unvouched: set[str] = set()
        self._problems: dict[str, str] = {}

    def take_heartbeat(self, beat: wire.Heartbeat) -> None:
        now, memo = time.monotonic(), self.memo
        if beat.run == self._former_run:
            self._twinned_at = now
        twinned = now - self._twinned_at < SILENT_S
        if beat.run != memo.run:
            self._former_run, memo.run = memo.run, beat.run
            first_seq = beat.seq if beat.first_seq is None else beat.first_seq
            if first_seq < (memo.cursor or 0) and not twinned:
                memo.cursor = 0  # Its history has been restored, or has lost its last writes.
        self._beat, self.heard_at = beat, now
        skew_s = time.time() - clock.unix(beat.time)
        self._skew_s = skew_s if abs(skew_s) > SKEW_S else 0
        memo.version, memo.commands = beat.version, beat.commands

        problems = {each.part: each.reason for each in beat.problems}
        if twinned:
            problems["id"] = "two devices have this id; give each its own `device`"
        self._set_problems(problems)
        self.set_rooms([status.source for status in beat.statuses])
        for status in beat.statuses:
            self.take(status)
        self._reopen(beat.open)
        self._end_unvouched(beat, up_to_date=memo.cursor == beat.seq and not twinned)
        if memo.cursor != beat.seq or (memo.commands and (memo.unsent or memo.erasures)):
            self.sync()

    def take(self, sent: Reading | Status | Alert | Incident) -> None:
        """A live message."""
        if isinstance(sent, Alert | Incident):
            # The sync will tell whether an ended alert that is new here is news.
            if isinstance(sent, Alert) or not sent.ended or self._incidents.find(sent.id):
                self._take_news(sent)
        elif sent.source in self.memo.rooms:
            message = replace(sent, source=self._name(sent.source), time=clock.stamp())
            if isinstance(message, Status):
                message = replace(
                    message, version=self.memo.version or FIRST_RELEASE, commands=self.memo.commands
                )
            self._board.publish(message)

    def take_synced(self, reply: wire.Synced) -> None:
        memo = self.memo
        if reply.since != (memo.cursor or 0):
            return  # It answers another hub, or an earlier question.
        with self._incidents.change():
            for alert_id, count in reply.applied.items():
                if memo.unsent.get(alert_id, count + 1) <= count:
                    del memo.unsent[alert_id]
                    if incident := self._incidents.find(alert_id):
                        self._incidents.revise(incident, unshared=False)
            memo.erasures = [each for each in memo.erasures if each.id not in reply.erased]
            for sent in reply.messages:
                self._take_news(sent, reply.traces.get(sent.id), old=self._is_old(sent, reply))
                if isinstance(sent, Incident) and self._history.was_erased(sent.id):
                    self._erase_again(sent)
            for action in reply.actions:
                self._take_action(action)
            advanced, memo.cursor = reply.seq != memo.cursor, reply.seq
            self._remember()
        if advanced and (memo.unsent or (self._beat and reply.seq < self._beat.seq)):
            self.sync()

    def share(self, incident: Incident) -> None:
        """For the transaction that stores an edit, so that a kill cannot part the two."""
        self.memo.unsent[incident.id] = incident.edits
        self._incidents.revise(incident, unshared=not self.memo.commands)
        self._remember()

    def erase(self, action: Action) -> None:
        with self._incidents.change():
            self._incidents.erase(action)
            self.memo.erasures.append(action)
            self._remember()
        self.sync()

    def sync(self) -> None:
        memo, changes, size = self.memo, [], 0
        # Release 0.1 takes a record whole, so first merge all that was changed at its end.
        caught_up = (
            self.heard_at is not None and self._beat and (memo.cursor or 0) >= self._beat.seq
        )
        ready = memo.commands and (memo.version or caught_up)
        for alert_id in list(memo.unsent)[:EDITS_PER_SYNC] if ready else ():
            if not (incident := self._incidents.find(alert_id)):
                del memo.unsent[alert_id]
            elif size < wire.PAGE_BYTES:
                changes.append(edits.Edit.of(incident))
                size += len(msgspec.json.encode(changes[-1]))
        erasures = [
            replace(
                each,
                source=each.source.partition("/")[2],
                time=clock.stamp(max(clock.unix(each.time) - self._skew_s, 0)),
            )
            for each in memo.erasures[:EDITS_PER_SYNC]
        ]
        self.send(wire.Sync(memo.cursor or 0, changes, erasures if memo.version else []))

    def set_rooms(self, rooms: list[str]) -> None:
        gone, self.memo.rooms = set(self.memo.rooms) - set(rooms), rooms
        for room in gone:
            self._board.rooms.forget(self._name(room))
        self._remember()

    def set_offline(self, reason: str) -> None:
        """Its open alerts stay open, and unknown, until it says what became of them."""
        self.heard_at = None
        self._set_problems({})
        for name in map(self._name, self.memo.rooms):
            room = self._board.rooms.get(name)
            last = (
                room.status
                if room
                else Status(
                    source=name,
                    t=0,
                    state="offline",
                    reason="",
                    sensitivity=DEFAULT_SENSITIVITY,
                    version=self.memo.version or FIRST_RELEASE,
                    commands=self.memo.commands,
                )
            )
            t = room.t if room else 0
            self._board.publish(
                replace(last, time="", t=t, state="offline", reason=reason, paused_until=None)
            )

    def complain(self, reason: str) -> None:
        """Shown until its next heartbeat."""
        self._set_problems(self._problems | {"messages": reason})

    def _take_news(
        self, sent: Alert | Incident, trace: Trace | None = None, *, old: bool = False
    ) -> None:
        known, source = self._incidents.find(sent.id), self._name(sent.source)
        if known and not known.source.startswith(f"{self.device}/"):
            return
        if isinstance(sent, Alert):
            if known or not old:
                self._board.publish(replace(sent, source=source, time=self._date(sent.time)))
            return
        record = Incident(
            source=source,
            id=sent.id,
            test=sent.test,
            started=self._date(sent.started),
            ended=sent.ended and self._date(max(sent.started, sent.ended)),
            alerted=sent.alerted and self._date(sent.alerted),
            **{key: getattr(sent, key) for key in ("reason", "level", "score", "quiet")},
        )
        theirs = edits.Edit.of(sent)
        theirs = theirs if self.memo.version else replace(theirs, notes=UNSET)
        with self._incidents.change():
            if old and not known:
                self._incidents.adopt(edits.merge(record, theirs), trace)
            else:
                self._incidents.follow(record, trace)
            merged = self._incidents.merge(theirs, seen=sent.id not in self.memo.unsent)
            if merged and edits.differs(merged, theirs):
                self.share(merged)

    def _erase_again(self, sent: Incident) -> None:
        """A backup has brought back to the device what was erased."""
        source, detail = self._name(sent.source), "one alert, which a backup had brought back"
        waiting = (each for each in self.memo.erasures if each.source == source)
        if not any(each.alert in (sent.id, None) for each in waiting):
            self.memo.erasures.append(
                Action(source=source, action="erase", detail=detail, alert=sent.id)
            )

    def _is_old(self, sent: Alert | Incident, reply: wire.Synced) -> bool:
        if reply.old is not UNSET:
            return sent.id in reply.old
        if self._beat and sent.id in self._beat.open:
            return False
        when = sent.time if isinstance(sent, Alert) else sent.ended
        return bool(when and time.time() - clock.unix(self._date(when)) > wire.OLD_S)

    def _take_action(self, action: Action) -> None:
        if self._history.has_action(action.id):
            return
        action = replace(action, source=self._name(action.source), time=self._date(action.time))
        if action.action != "erase":
            self._history.add_action(action)
            return
        if action.alert and (known := self._incidents.find(action.alert)):
            if known.source != action.source:
                return
        elif action.alert:
            # An id that is unknown here may not be this device's to bar.
            self._history.add_action(action)
            return
        # The device has erased the end of any alert that the hub still thinks open.
        vouched = self._beat.open if self._beat else []
        for incident in self._incidents.open(action.source):
            earlier = incident.started <= action.time and incident.id not in vouched
            if incident.id == action.alert or (earlier and not action.alert):
                self._incidents.end(incident, GUESSED)
        self._incidents.erase(action)

    def _reopen(self, ids: list[str]) -> None:
        """A row may be going on in a room that was forgotten, which ended its alert here."""
        for incident in filter(None, map(self._incidents.find, ids)):
            if incident.reason == GUESSED and incident.source.startswith(f"{self.device}/"):
                self._incidents.follow(
                    replace(incident, time=clock.stamp(), ended=None, reason=None)
                )

    def _end_unvouched(self, beat: wire.Heartbeat, *, up_to_date: bool) -> None:
        """End an alert that the device has no record of. It must say so in two heartbeats."""
        own = (x for x in self._incidents.open() if x.source.startswith(f"{self.device}/"))
        missing = [x for x in own if up_to_date and not x.test and x.id not in beat.open]
        for incident in missing:
            if incident.id in self._unvouched:
                self._incidents.end(incident, GUESSED)
        self._unvouched = {each.id for each in missing}

    def _date(self, stamp: str) -> str:
        """By the hub's clock. It may have waited for hours, on a device whose own is wrong."""
        return clock.stamp(min(max(clock.unix(stamp) + self._skew_s, 0), time.time()))

    def _name(self, room: str) -> str:
        return f"{self.device}/{room}"

    def _remember(self) -> None:
        self._history.remember(f"member {self.device}", msgspec.to_builtins(self.memo))

    def _set_problems(self, problems: dict[str, str]) -> None:
        for part, reason in (dict.fromkeys(self._problems, "") | problems).items():
            self._board.problems.set(self._name(part), reason)
        self._problems = problems
