"""The current incidents. Every change is stored first, and then told to clients and outputs."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from msgspec.structs import replace

from escalation_monitor.common import clock
from escalation_monitor.history.journal import History
from escalation_monitor.history.trace import Trace
from escalation_monitor.incidents import edits, lifecycle
from escalation_monitor.incidents.bus import Bus
from escalation_monitor.incidents.outbox import Outbox
from escalation_monitor.incidents.rooms import RoomStates
from escalation_monitor.incidents.traces import Traces
from escalation_monitor.messages import (
    Action,
    Alert,
    CommandError,
    Delivery,
    DeliveryState,
    EditCommand,
    Erased,
    Incident,
    Message,
    News,
    Notice,
    Reading,
    Status,
)

LATEST = 200
UNANSWERED = 500
STALE_S = 3_600
"""This long after an alert has ended, nobody is on the way to it."""


class Incidents(Mapping[str, Incident]):
    """By id, oldest first: the latest, the latest unanswered, and all that are open."""

    def __init__(self, history: History, bus: Bus, rooms: RoomStates, outbox: Outbox) -> None:
        self._history, self._bus, self._rooms, self._outbox = history, bus, rooms, outbox
        self._traces = Traces(history)
        self._current = {each.id: each for each in history.current_incidents(LATEST, UNANSWERED)}
        self._open = {each.id: each for each in self._current.values() if not each.ended}
        self._untold: deque[Callable[[], object]] = deque()
        self._depth = self._prunes = 0
        self._patient = self._telling = False

    def __getitem__(self, alert_id: str) -> Incident:
        return self._current[alert_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._current)

    def __len__(self) -> int:
        return len(self._current)

    def find(self, alert_id: str) -> Incident | None:
        return self._current.get(alert_id) or self._history.incident(alert_id)

    def named(self, alert_id: str) -> Incident:
        if (incident := self.find(alert_id)) is None:
            raise CommandError(f"there is no alert {alert_id!r}")
        return incident

    def open(self, source: str | None = None) -> list[Incident]:
        return [each for each in self._open.values() if source in (None, each.source)]

    @contextmanager
    def change(self, *, patient: bool = True) -> Iterator[None]:
        """All that the block writes is one transaction, and nobody hears of it before that.

        Without ``patient`` they hear at once: it is for what a kill may undo without harm.
        """
        self._depth += 1
        self._patient |= patient
        changes = self._history.changes
        try:
            yield
        finally:
            self._depth -= 1
            if not self._depth:
                if self._history.changes != changes:
                    self._history.commit(patient=self._patient)
                self._patient = False
                self._tell_all()

    def afterwards(self, call: Callable[[], object]) -> None:
        """Inside ``change``: call this once it has been stored and told."""
        self._untold.append(call)

    def tick(self) -> None:
        """Let go of what the history has pruned."""
        if self._prunes != self._history.upkeep.prunes and not self._history.problem:
            self._prunes = self._history.upkeep.prunes
            kept = self._history.has_incidents(self._current) | self._open.keys()
            self._current = {key: each for key, each in self._current.items() if key in kept}

    # What the rooms report.

    def take_alert(self, alert: Alert, *, quiet: bool = False) -> None:
        """Ignores what it already knows, since MQTT delivers at least once."""
        before = self.find(alert.id)
        if before or not self._history.was_erased(alert.id):
            self._put(before, *lifecycle.advance(before, alert, quiet=quiet))

    def take_reading(self, reading: Reading) -> None:
        self._traces.extend((x for x in self.open(reading.source) if not x.test), reading)

    def take_status(self, status: Status) -> None:
        """While a room is not heard, nobody knows whether its row goes on."""
        for incident in self.open(status.source):
            if not incident.test:
                self.revise(incident, unknown=status.state != "listening")

    def end(self, incident: Incident, reason: str) -> None:
        """End an alert whose detector cannot, with the peak that was heard."""
        trace = self._history.trace(incident.id) or Trace(None, [])
        points = [(0.0, incident.score), *(point for point in trace.points if point[0] >= 0)]
        last_heard = clock.stamp(clock.unix(incident.started) + points[-1][0])
        ended = replace(incident, reason=reason, score=lifecycle.highest(*(x for _, x in points)))
        when = last_heard if incident.unknown else clock.stamp()
        alert = lifecycle.alert_of(ended, "end", when, self._t(incident.source))
        self.take_alert(alert, quiet=incident.quiet)

    def follow(self, record: Incident, trace: Trace | None = None) -> None:
        """Take a device's word for what happened, and announce whatever was missed."""
        before = self.find(record.id)
        if before or not self._history.was_erased(record.id):
            self._put(before, *lifecycle.follow(before, record, self._t(record.source)), trace)

    def adopt(self, record: Incident, trace: Trace | None = None) -> None:
        """Store an incident of the past, and call nobody to it."""
        if not self._history.was_erased(record.id):
            self._put(record, record, [], trace, force=True)

    # What people and outputs do.

    def edit(self, alert_id: str, command: EditCommand) -> Incident:
        before = self.named(alert_id)
        return self._put(before, edits.apply(before, command, clock.stamp()), [])

    def merge(self, theirs: edits.Edit, *, seen: bool = False) -> Incident | None:
        """Take in the changes made at the other end, hub or device."""
        before = self.find(theirs.id)
        return self._put(before, edits.merge(before, theirs, seen=seen), []) if before else None

    def revise(self, incident: Incident, **changes: Any) -> None:
        with self.change(patient=False):
            self._store(incident, replace(incident, **changes), [])

    def record_delivery(
        self, alert_id: str, output: str, state: DeliveryState, detail: str
    ) -> None:
        if incident := self.find(alert_id):
            self.revise(
                incident, deliveries=incident.deliveries | {output: Delivery(state, detail)}
            )

    def notify(self, notice: Notice) -> None:
        with self.change():
            incident = self.find(notice.id) if notice.id else None
            if (pending := self._announce(notice, incident)) and incident:
                self.revise(incident, deliveries=incident.deliveries | pending)

    def erase(self, action: Action) -> set[str]:
        """Erase one alert, or a room's history up to the action's time. Gives the alerts' ids."""
        history = self._history
        if action.alert and action.alert in self._open:
            raise CommandError("the alert is still open; erase it once it has ended")
        with self.change():
            ids = {action.alert} if action.alert else history.ended_ids(action.source, action.time)
            history.erase_alerts(ids)
            if not action.alert:
                history.erase_room(action.source, action.time)
                if room := self._rooms.get(action.source):
                    room.trend.clear()
            history.add_action(action)
            for alert_id in ids:
                self._current.pop(alert_id, None)
            self._tell(Erased(source=action.source, id=action.alert))
        return ids

    def _put(
        self,
        before: Incident | None,
        incident: Incident,
        news: list[Alert],
        trace: Trace | None = None,
        *,
        force: bool = False,
    ) -> Incident:
        with self.change():
            if trace:
                self._history.put_trace(incident.id, trace)
            elif not (before or incident.test) and incident.source in self._rooms:
                self._traces.begin(incident, self._rooms[incident.source])
            incident = self._store(None if force else before, incident, news)
            if before and lifecycle.is_answered(incident) and not lifecycle.is_answered(before):
                self._announce_taken(incident)
        return incident

    def _store(self, before: Incident | None, incident: Incident, news: list[Alert]) -> Incident:
        if incident == before:
            return incident
        for alert in news:
            pending = self._announce(alert, incident)
            incident = replace(incident, deliveries=incident.deliveries | pending)
        incident = self._history.put_incident(replace(incident, time=clock.stamp()))
        if incident.ended:
            self._open.pop(incident.id, None)
            self._traces.close(incident.id)
        else:
            self._open[incident.id] = incident
        if not before or not incident.ended or incident.id in self._current:
            self._current[incident.id] = incident
        if not before:
            self._trim()
        self._tell(incident)
        return incident

    def _announce(self, message: News, incident: Incident | None) -> dict[str, Delivery]:
        """Gives the deliveries that its incident should now show."""
        message = (
            self._history.add_event(replace(message, replay=False))
            if isinstance(message, Alert)
            else self._history.add_event(message)
        )
        names = self._outbox.add(message, incident.deliveries if incident else ())
        self._tell(message)
        self._untold += (partial(self._outbox.deliver, name, message) for name in names)
        tracked = message.event in ("start", "update", "escalation")
        return dict.fromkeys(names if tracked else (), Delivery("pending"))

    def _announce_taken(self, incident: Incident) -> None:
        stale = incident.ended and time.time() - clock.unix(incident.ended) > STALE_S
        if incident.deliveries and not stale:
            text = (
                f"{incident.acknowledged_by or 'Someone'} has taken the "
                f"{'TEST ' * incident.test}alert in {incident.source} "
                f"of {clock.local(incident.alerted or incident.started)}."
            )
            self.notify(
                Notice(source=incident.source, event="acknowledged", text=text, id=incident.id)
            )

    def _trim(self) -> None:
        older = [each for each in [*self._current.values()][:-LATEST] if each.ended]
        waiting = [each for each in older if lifecycle.awaits_answer(each)]
        for incident in (
            *waiting[:-UNANSWERED],
            *(x for x in older if not lifecycle.awaits_answer(x)),
        ):
            del self._current[incident.id]

    def _tell(self, message: Message) -> None:
        self._untold.append(partial(self._bus.send, message))

    def _tell_all(self) -> None:
        if self._telling:  # A subscriber has made a change, which must wait for its turn.
            return
        self._telling = True
        try:
            while self._untold:
                self._untold.popleft()()
        finally:
            self._telling = False

    def _t(self, source: str) -> float:
        return self._rooms[source].t if source in self._rooms else 0
